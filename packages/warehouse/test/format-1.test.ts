import { join } from "node:path";
import { type Schema, t } from "@segmentstream/schema";
import { describe, expect, onTestFinished, test } from "vitest";
import { scratchFolder } from "../../core/test/support.js";
import { Api } from "../src/adapters/bigquery/jobs/api.js";
import { loadLibraries } from "../src/adapters/bigquery/libraries.js";
import { settingsOf } from "../src/adapters/bigquery/options.js";
import { Session } from "../src/adapters/bigquery/session.js";
import { fieldsOf } from "../src/adapters/bigquery/sql/types.js";
import { bigquery } from "../src/bigquery.js";
import { duckdb } from "../src/duckdb.js";
import type { Dialect, Warehouse, WarehouseHandle, WorkName } from "../src/index.js";
import { openLocalEngine } from "../src/local/local-engine.js";
import { metadataColumns, textColumns } from "../src/metadata/tables.js";
import { postgres } from "../src/postgres.js";
import { useStandIn } from "./bigquery/support/stand-in.js";
import { postgresTest } from "./postgres/server.js";

const OLD_LEDGER: Schema = {
  sequence: t.int64(),
  committed_at: t.timestamp(),
  ...textColumns("commit_id run_id pipeline asset table_schema table_name shape"),
  anew: t.boolean(),
  ...textColumns("scope fingerprint partition_key"),
  row_count: t.int64(),
  ...textColumns("version inputs"),
};

const { cursor_value: _, ...OLD_DEAD_LETTERS } = metadataColumns().dead_letters;
const OLD_LETTER =
  "(table_schema, table_name, id, raw, reason, origin, superseded) values ('bronze', 'merged', 'l1', 'x', '', '', false)";

const schema = { id: t.int32() };
const AT = "2024-04-01T00:00:00.000Z";
const LISBON = 'partitioned by "at" in Europe/Lisbon';
const WAITING = { holder: "a test", waitMs: 0 };

/** Each is a table's schema and name, then its layout, `anew`, fingerprint, key and inputs. Work has no layout. */
const OLD_ROWS: [string, string, string | null, boolean, string, string, string][] = [
  ["bronze", "days", "", true, "void", "", ""],
  ["bronze", "days", LISBON, true, "d1 loaded day by day", "2024-03-31", "!unfinished"],
  ["bronze", "days", LISBON, false, "d2 loaded day by day", "2024-03-31", "a=-1,b=?,$p=x"],
  ["bronze", "merged", "", true, 'm merged on "a b","id"', "", 'follows {"schema":"bronze","name":"days"}'],
  ["task of shop", "fit", null, false, "t", "one", "days=2,!unfinished"],
  ["letters of bronze", "merged", null, false, "l", "", ""],
];

const oldRows = ({ cast, literal }: Dialect): string =>
  OLD_ROWS.map(([tier, name, layout, anew, fingerprint, key, inputs], index) => {
    const shape = JSON.stringify(layout === null ? { schema: {}, layout: "" } : { schema, layout });
    const values = [index + 1, new Date(AT), `c${index}`, "run", "shop", name, tier, name, shape, anew];
    return `select ${[...values, "", fingerprint, key, 7, "9", inputs].map(
      (value, at) =>
        `${cast(literal(value), Object.values(OLD_LEDGER)[at] as never)} as ${Object.keys(OLD_LEDGER)[at]}`,
    )}`;
  }).join(" union all ");

const entry = (commitId: string, more: object) => ({
  ...{ key: "", scope: "", commitId, rows: 7, version: "9", inputs: {}, params: {}, finished: true, migratedFrom: 1 },
  ...more,
});

const WORK: WorkName[] = [
  { kind: "task", pipeline: "shop", asset: "fit" },
  { kind: "dead_letters", pipeline: "shop", asset: "merged" },
];

async function expectWhole(handle: WarehouseHandle): Promise<void> {
  const days = { schema: "bronze", name: "days" };
  // The clocks went forward that day.
  const interval = { start: Date.parse("2024-03-31T00:00Z"), end: Date.parse("2024-03-31T23:00Z") };
  expect((await handle.history(days)).find(({ commitId }) => commitId === "c2")).toMatchObject({ interval });
  expect(await handle.ledger()).toMatchObject([
    {
      ...{ table: days, pipeline: "shop", asset: "days", partitioning: { column: "at", timezone: "Europe/Lisbon" } },
      entries: [
        entry("c2", {
          key: "2024-03-31",
          ...{ fingerprint: { digest: "d2", writeMode: "days" }, inputs: { a: "-1", b: "?" }, params: { p: "x" } },
        }),
      ],
    },
    {
      entries: [
        entry("c3", { fingerprint: { digest: "m", writeMode: "merge", mergeKey: ["a b", "id"] }, follows: days }),
      ],
    },
  ]);
  expect(await Promise.all(WORK.map(async (work) => (await handle.work([work]))[0]?.entries))).toMatchObject([
    [entry("c4", { key: "one", fingerprint: { digest: "t" }, inputs: { days: "2" }, finished: false })],
    [entry("c5", { fingerprint: { digest: "l" } })],
  ]);
  expect(await handle.deadLetters({ schema: "bronze", name: "merged" })).toMatchObject([
    { id: "l1", raw: "x", cursor: null, superseded: false },
  ]);
  expect((await handle.history(days)).map(({ commitId, committedAt }) => [commitId, committedAt])).toEqual(
    ["c0", "c1", "c2"].map((id) => [id, Date.parse(AT)]),
  );
}

async function opened(warehouse: Warehouse, access: "read" | "write"): Promise<WarehouseHandle> {
  const handle = await warehouse.open({ ...WAITING, access, stateDir: scratchFolder() });
  onTestFinished(() => handle.close());
  return handle;
}

async function columnsOfLedger(warehouse: Warehouse, handle: WarehouseHandle): Promise<string[]> {
  const ledger = warehouse.dialect.table({ schema: "_segmentstream", name: "ledger" });
  return (await handle.columnsOf(`select * from ${ledger}`)).map(({ name }) => name).sort();
}

async function isReadThenMigrated(warehouse: Warehouse): Promise<void> {
  const reader = await opened(warehouse, "read");
  await expectWhole(reader);
  expect(await columnsOfLedger(warehouse, reader)).toEqual(Object.keys(OLD_LEDGER).sort());
  await reader.close();

  const writers = await Promise.all([1, 2].map(() => opened(warehouse, "write")));
  await Promise.all(
    writers.map(async (writer, index) =>
      (await writer.lease([`name ${index}`], { ...WAITING, waitMs: 60_000 })).release(),
    ),
  );
  for (const writer of writers) await expectWhole(writer);
  expect(await columnsOfLedger(warehouse, writers[0] as never)).toEqual(Object.keys(metadataColumns().ledger).sort());
}

function standardDefinition(dialect: Dialect): string {
  const empty = (columns: Schema) =>
    `select ${Object.entries(columns).map(([name, type]) => `${dialect.cast("null", type)} as ${name}`)} where false`;
  return `create schema bronze; create table bronze.days (id int); create table bronze.merged (id int);
    create schema _segmentstream; create table _segmentstream.format as select 1 as version;
    create table _segmentstream.ledger as ${oldRows(dialect)};
    create table _segmentstream.state as ${empty(metadataColumns().state)};
    create table _segmentstream.dead_letters as ${empty({ ...OLD_DEAD_LETTERS, ...(dialect.name === "postgres" && { sequence: t.int64() }) })};
    insert into _segmentstream.dead_letters ${OLD_LETTER}`;
}

describe("a ledger of format 1 is read as it is, and migrated once by whoever writes first", () => {
  test("on DuckDB", async () => {
    const file = join(scratchFolder(), "old.duckdb");
    const [engine, warehouse] = [await openLocalEngine(), duckdb(file)];
    await engine.run(`attach '${file}' as old; use old; ${standardDefinition(warehouse.dialect)}`);
    await engine.close();
    await isReadThenMigrated(warehouse);
  });

  postgresTest()("on Postgres, where its readers can read the work too", async ({ database }) => {
    const warehouse = postgres(database.url);
    await database.sql(`${standardDefinition(warehouse.dialect)}; grant select on _segmentstream.ledger to public;
      create table _segmentstream.leases (table_key text primary key, token text, holder text, expires_at timestamptz)`);
    await isReadThenMigrated(warehouse);
    expect(await database.sql("select has_table_privilege('public', '_segmentstream.work', 'select') as may")).toEqual([
      { may: true },
    ]);
  });

  describe("on BigQuery's stand-in", () => {
    const standIn = useStandIn();
    async function oldWarehouse(): Promise<Warehouse> {
      const session = new Session(new Api(await loadLibraries(), settingsOf(standIn().options)));
      const { catalog, dialect, metadata } = session;
      for (const dataset of ["bronze", metadata.schema]) await catalog.ensureDataset(dataset);
      const create = (tier: string, name: string, columns: Schema) =>
        catalog.create(
          { schema: tier, name },
          { schema: { fields: fieldsOf(columns) }, labels: { segmentstream_format: "1" } },
        );
      for (const name of ["days", "merged"]) await create("bronze", name, schema);
      await create(metadata.schema, "leases", { ...textColumns("table_key token holder"), expires_at: t.timestamp() });
      await create(metadata.schema, "ledger", OLD_LEDGER);
      await create(metadata.schema, "dead_letters", { ...OLD_DEAD_LETTERS, sequence: t.int64() });
      await session.run(`insert into ${metadata.sql("dead_letters")} ${OLD_LETTER}`);
      await session.run(`insert into ${metadata.sql("ledger")} (${Object.keys(OLD_LEDGER)}) ${oldRows(dialect)}`);
      return bigquery(standIn().options);
    }

    test("by one job", { timeout: 60_000 }, async () => isReadThenMigrated(await oldWarehouse()));

    test("also after an attempt that failed", { timeout: 60_000 }, async () => {
      const warehouse = await oldWarehouse();
      standIn().inject(({ body }) => body.configuration?.query?.destinationTable?.tableId === "ledger", {
        fails: "stopped",
      });
      await expect((await opened(warehouse, "write")).lease(["name"], WAITING)).rejects.toMatchObject({
        code: "warehouse_failed",
      });
      expect(standIn().storage.get("stand-in._segmentstream.ledger").labels).toEqual({ segmentstream_format: "2" });
      await isReadThenMigrated(warehouse);
    });
  });
});

import { join } from "node:path";
import { t } from "@segmentstream/schema";
import { duckdb } from "@segmentstream/warehouse/duckdb";
import { describe, expect, it } from "vitest";
import { type Batch, pipeline, type TablesContext, type TablesReader } from "../../src/index.js";
import { runModel } from "../../src/testing.js";
import { onEveryWarehouse } from "../every-warehouse.js";
import { failedRun, inMemory, onDisk, states, statuses, stepError } from "../support.js";
import { ID, rowsOf, type Tables, wholeTables } from "./support.js";

const origin = (): Tables => ({ "public.orders": [{ id: 1, buyer: 7 }], "public.buyers": [{ id: 7, name: "a" }] });
const shopOf = (reader: TablesReader, overrides?: object) =>
  pipeline("shop")
    .sources(reader, overrides as never)
    .model("named", (m) => m.sql("select orders.id, name from orders join buyers on buyer = buyers.id"));

onEveryWarehouse((test) => {
  test("each table is an asset, and a new one is picked up", async ({ place }) => {
    const tables = origin();
    const shop = shopOf(wholeTables(tables));
    const { steps } = await shop.run(place);
    expect(steps).toMatchObject([
      {
        id: "the shop",
        rows: 2,
        tables: [
          { asset: "orders", rows: 1 },
          { asset: "buyers", rows: 1 },
        ],
      },
      { id: "named" },
    ]);
    expect(await rowsOf(shop, "named", place)).toEqual([{ id: 1n, name: "a" }]);
    tables["public.notes"] = [{ id: 3 }];
    expect(await states(shop, place)).toEqual({ orders: "fresh", buyers: "fresh", notes: "missing", named: "fresh" });
    await shop.run({ ...place, partitions: "stale" });
    expect(await rowsOf(shop, "notes", place)).toEqual([{ id: 3n }]);
  });

  test("a table that fails its check keeps all the others as they were", async ({ place }) => {
    const tables = origin();
    const shop = shopOf(wholeTables(tables)).check("one_each", (c) => c.on("buyers").unique("id"));
    await shop.run(place);
    tables["public.orders"]?.push({ id: 2, buyer: 7, added: true });
    tables["public.buyers"]?.push({ id: 7, name: "b" });
    const { steps } = await failedRun(shop.run(place));
    expect(steps[0]?.error).toMatchObject({ code: "check_failed", subject: { asset: "buyers" } });
    expect(steps[0]?.tables?.map(({ checks }) => checks.length)).toEqual([0, 1]);
    expect(await rowsOf(shop, "orders", place)).toEqual([{ id: 1n, buyer: 7n }]);
  });
});

describe("names", () => {
  const tables = { ...origin(), "audit.orders": [{ id: 9 }] };

  it("clash until one is renamed", async () => {
    const place = inMemory();
    await expect(shopOf(wholeTables(tables)).run(place)).rejects.toMatchObject({
      problems: [{ code: "duplicate_name", remedy: expect.stringContaining('s.name("audit_orders")') }],
    });
    const shop = pipeline().sources(wholeTables(tables), { "audit.orders": (s) => s.name("audit_orders") });
    await shop.run(place);
    expect(await rowsOf(shop, "audit_orders", place)).toEqual([{ id: 9n }]);
  });

  it("clash with another asset too", async () => {
    const shop = pipeline()
      .source("orders", (s) => s.schema(ID).rows(() => []))
      .sources(wholeTables(origin()));
    await expect(shop.run(inMemory())).rejects.toMatchObject({ problems: [{ code: "duplicate_name" }] });
  });

  it("of an override must match a table", async () => {
    const shop = pipeline().sources(wholeTables(origin()), { order: (s) => s.deadLetters() });
    await expect(shop.run(inMemory())).rejects.toThrow('Did you mean "orders"');
  });
});

describe("a selection of one table", () => {
  it("loads the others with it, unless they are excluded", async () => {
    const [reader, place] = [wholeTables(origin()), inMemory()];
    await shopOf(reader).run({ ...place, select: ["buyers"] });
    await shopOf(reader).run({ ...place, select: ["buyers"], exclude: ["orders"] });
    expect(reader.opened).toEqual([["public.orders", "public.buyers"], ["public.buyers"]]);
  });

  it("refreshes only that one", async () => {
    const [tables, place] = [origin(), inMemory()];
    const shop = shopOf(wholeTables(tables), { "*": (s: { append(): unknown }) => s.append() });
    await shop.run(place);
    await shop.run({ ...place, select: ["buyers"], fullRefresh: true, yes: true });
    expect([(await rowsOf(shop, "orders", place)).length, (await rowsOf(shop, "buyers", place)).length]).toEqual([
      2, 1,
    ]);
  });
});

it("validates offline once the tables are known, and an origin that is down fails only its own step", async () => {
  const { place } = onDisk();
  const reader = wholeTables(origin(), {
    "public.orders": { ...ID, buyer: t.int64() },
    "public.buyers": { ...ID, name: t.string() },
  });
  await shopOf(reader).resolve(place);
  const fail = () => Promise.reject(new Error("It is down."));
  const down = { ...reader, tables: fail, open: () => ({ [Symbol.asyncIterator]: () => ({ next: fail }) }) };
  expect(shopOf(down).validate(place)).toEqual([]);
  expect(
    shopOf(down)
      .model("bad", (m) => m.sql("select nme from buyers"))
      .validate(place),
  ).toMatchObject([{ code: "unknown_column" }]);
  const other = shopOf(down).source("other", (s) => s.rows(() => [{ id: 1 }]));
  expect(statuses(await failedRun(other.run(place)))).toEqual({
    "the shop": "failed",
    named: "skipped",
    other: "succeeded",
  });
});

it("fails its step while it cannot list its tables, though it can read those that it knows", async () => {
  const [{ place }, tables] = [onDisk(), origin()];
  const reader = wholeTables(tables);
  await shopOf(reader).run(place);
  const failing = (times: number) => {
    let left = times;
    return shopOf({
      ...reader,
      tables: (context) => (left-- > 0 ? Promise.reject(new Error("No list.")) : reader.tables(context)),
    });
  };
  expect((await stepError(failing(99).run(place))).message).toContain("No list.");
  await failing(1).run(place);
  tables["public.notes"] = [{ id: 3 }];
  expect((await stepError(failing(1).run(place))).message).toContain("public.notes");
});

it("commits each batch with its states, and goes on from there after a failure", async () => {
  const [place, acknowledged] = [inMemory(), [] as number[]];
  let failsAt = 3;
  const reader: TablesReader = {
    name: "the log",
    describe: () => null,
    tables: async () => ["a", "b"].map((id) => ({ id, name: id, key: ["id"], incremental: true })),
    about: () => ({ describe: () => null }),
    async *open({ tables }): AsyncGenerator<Batch> {
      for (let id = Number(tables.get("a")?.state ?? 0) + 1; id <= 4; id++) {
        if (id === failsAt) throw new Error("Lost.");
        const pieces = [{ data: { rows: [{ id }] }, checkpoint: () => id }];
        const committed = async () => void acknowledged.push(id);
        yield { tables: new Map([...tables.keys()].map((name) => [name, pieces])), hasMore: id < 4, committed };
      }
    },
  };
  const built = pipeline().sources(reader, { b: (s) => s.retry({ attempts: 2, backoff: "1ms" }) });
  expect((await failedRun(built.run(place))).steps).toMatchObject([{ attempts: 2, rows: 4 }]);
  expect(await states(built, place)).toEqual({ a: "stale", b: "stale" });
  failsAt = 0;
  await built.run({ ...place, partitions: "stale" });
  expect([acknowledged, (await rowsOf(built, "b", place)).length]).toEqual([[1, 2, 3, 4], 4]);
  expect(await states(built, place)).toEqual({ a: "fresh", b: "fresh" });
});

it("refuses what only a step of its own can do", async () => {
  const shop = pipeline().sources(wholeTables(origin()), { orders: (s) => s.each("buyer", [7]) });
  await expect(shop.run(inMemory())).rejects.toThrow("cannot have each()");
});

it("names the table of a misfit", async () => {
  const shop = pipeline().sources(wholeTables(origin()), { buyers: (s) => s.schema({ name: t.int64() }) });
  expect((await stepError(shop.run(inMemory()))).message).toMatch(/^Source "buyers"/);
});

it("reruns all its tables", async () => {
  const [reader, place] = [wholeTables(origin()), inMemory()];
  const { runId } = await failedRun(
    shopOf(reader, { buyers: (s: { schema(columns: object): unknown }) => s.schema({ name: t.int64() }) }).run(place),
  );
  await shopOf(reader).rerun(runId, place);
  expect(await rowsOf(shopOf(reader), "named", place)).toEqual([{ id: 1n, name: "a" }]);
});

it("is previewed and promoted", async () => {
  const [tables, { place }] = [origin(), onDisk()];
  const shop = shopOf(wholeTables(tables));
  await shop.run(place);
  tables["public.buyers"] = [{ id: 7, name: "b" }];
  await shop.createPreview("next", { ...place, select: ["orders"] });
  expect(await rowsOf(shop, "named", place)).toEqual([{ id: 1n, name: "a" }]);
  await shop.promote("next", place);
  expect(await rowsOf(shop, "named", place)).toEqual([{ id: 1n, name: "b" }]);
});

it("gives its tables to discover and to a model's test", async () => {
  const [shop, place] = [shopOf(wholeTables(origin())), inMemory()];
  await shop.run(place);
  expect((await shop.discover("buyers", place)).schema).toEqual({ ...ID, name: t.string() });
  const inputs = { orders: [{ id: 2, buyer: 1 }], buyers: [{ id: 1, name: "z" }] };
  expect(await runModel(shop, "named", { inputs })).toEqual([{ id: 2n, name: "z" }]);
});

it("does not append twice in the rerun of a step that failed after its commit", async () => {
  const [reader, place] = [wholeTables(origin()), inMemory()];
  const shop = (each: TablesReader) => pipeline().sources(each, { buyers: (s) => s.append() });
  async function* open(context: TablesContext): AsyncGenerator<Batch> {
    yield* reader.open(context);
    throw new Error("Lost.");
  }
  const { runId } = await failedRun(shop({ ...reader, open }).run(place));
  await shop(reader).rerun(runId, place);
  expect(await rowsOf(shop(reader), "buyers", place)).toEqual([{ id: 7n, name: "a" }]);
});

it("prunes only a table that its origin is known to have lost", async () => {
  const [tables, { place }, elsewhere] = [origin(), onDisk(), inMemory().stateDir];
  const reader = wholeTables(tables);
  const here = { stateDir: elsewhere, warehouse: duckdb(join(place.stateDir, "warehouse.duckdb")) };
  await shopOf(reader).resolve(here);
  tables["public.notes"] = [{ id: 3 }];
  await shopOf(reader).run(place);
  const down = { ...reader, tables: () => Promise.reject(new Error("It is down.")) };
  await expect(shopOf(down).prune(here)).rejects.toThrow("It is down.");
  expect((await shopOf(reader).prune(here)).tables).toEqual([]);
  delete tables["public.notes"];
  expect((await shopOf(reader).prune(here)).tables).toMatchObject([{ asset: "notes" }]);
});

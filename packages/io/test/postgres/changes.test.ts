import { pipeline, type Schema, t, type Warehouse } from "@segmentstream/core";
import { postgres } from "@segmentstream/warehouse/postgres";
import { describe, expect, vi } from "vitest";
import { type FromPostgresOptions, fromPostgres } from "../../src/postgres.js";
import { folder } from "../files/support.js";
import { bigText, CREATE_TABLE, dice, randomTransaction } from "./random-changes.js";
import { type Database, failureOf, LOGICAL, postgresTest, project, type Source, session, wayTo } from "./support.js";

const test = postgresTest(LOGICAL);

const COLUMNS = { id: t.int32().notNull(), n: t.int32(), big: t.string() };
const THREE_ROWS = `${CREATE_TABLE}; insert into a select id, 0, ${bigText("id")} from generate_series(1, 3) as id`;

interface Following extends Partial<Extract<FromPostgresOptions, { changes: true }>> {
  readonly schema?: Schema;
  readonly url?: string;
  readonly on?: ReturnType<typeof project>;
  readonly deadLetters?: boolean;
}

function follow(
  database: Database,
  { schema = COLUMNS, url = database.url, on = project(), deadLetters, ...options }: Following = {},
) {
  const reader = fromPostgres(url, { table: "a", changes: true, ...options });
  const copy = on((s) => {
    const merging = s.schema(schema as typeof COLUMNS).mergeOn("id");
    return (deadLetters ? merging.deadLetters() : merging).load(reader);
  });
  /** Changes the source, and expects a run to catch up: by its changes, or else for this reason. */
  async function catchesUp(sql: string, reason?: string): Promise<void> {
    await database.sql(sql);
    copy.logs.length = 0;
    expect(await copy.load(), sql).toEqual(await database.sql(`select ${Object.keys(schema)} from a order by id`));
    expect(copy.logs.filter((line) => line.startsWith("Copying all"))).toEqual(
      reason ? [expect.stringContaining(reason)] : [],
    );
  }
  return { ...copy, reader, catchesUp };
}

const SLOTS = "from pg_replication_slots where database = current_database()";
const madeIn = ({ sql }: Database) =>
  sql(`select pubname as name from pg_publication union all select slot_name ${SLOTS}`);
const confirmedIn = async ({ sql }: Database) =>
  Number((await sql(`select confirmed_flush_lsn - '0/0' as at ${SLOTS}`))[0]?.at);

describe("following", () => {
  test("a preview is refused, and neither makes nor moves a slot", async ({ database }) => {
    await database.sql(THREE_ROWS);
    const copy = follow(database);
    const preview = () => failureOf(copy.built.createPreview("p", { stateDir: copy.stateDir, select: ["rows"] }));
    expect(await preview()).toMatchObject({ code: "unsupported" });
    expect(await madeIn(database)).toEqual([]);
    await copy.run();
    await database.sql("update a set n = 1");
    const confirmed = await confirmedIn(database);
    expect(await preview()).toMatchObject({ code: "unsupported" });
    expect(await confirmedIn(database)).toBe(confirmed);
    await copy.catchesUp("select");
  });

  test("bytes are a key, and local times, intervals and large bytes arrive exactly", async ({ database }) => {
    const schema = { id: t.bytes(), at: t.localTimestamp(), time: t.time(), span: t.interval(), big: t.bytes() };
    const { load } = follow(database, { schema });
    await database.sql(`create table a (id bytea primary key, at timestamp, time time, span interval, big bytea);
      alter table a alter big set storage external;
      insert into a values ('\\xff00', null, null, '1 day', decode(repeat('00fe', 9000), 'hex')), ('', null, null, null, null)`);
    await load();
    await database.sql(`delete from a where id = '';
      update a set at = '2024-03-31 02:30:00.5', time = '23:59:59.999999', span = '-1 mon 24 hours'`);
    const big = new Uint8Array(Buffer.from("00fe".repeat(9000), "hex"));
    expect(await load()).toEqual([
      { id: Uint8Array.of(255, 0), at: "2024-03-31T02:30:00.500000", time: "23:59:59.999999", span: "P-1MT24H", big },
    ]);
  });

  test.for(["default", "full"])(
    "every kind of change arrives, with the replica identity %s",
    async (identity, { database }) => {
      // On the same server, whose open transactions a new slot waits for.
      const warehouse: Warehouse | undefined = identity === "full" ? postgres(database.url) : undefined;
      const { catchesUp } = follow(database, { on: project(warehouse) });
      await catchesUp(`${THREE_ROWS}; alter table a replica identity ${identity}`);
      await catchesUp(
        "insert into a values (4, 4, E'\\uFEFFé\\n'); update a set n = 1 where id = 1; delete from a where id = 2",
      );
      await catchesUp(
        "update a set id = 9 where id = 1; update a set id = 1 where id = 3; update a set id = 3 where id = 9",
      );
      await catchesUp("alter table a add other int; update a set big = null, other = 1 where id = 3");
      await catchesUp("update a set n = 2; truncate a; insert into a values (7, 7, '')");
      await catchesUp("truncate a");
    },
  );

  test("a key that no index keeps is proved distinct, unless two of its spellings may be one value", async ({
    database,
  }) => {
    await database.sql(`create table a as select id, id::text as text, to_json(id) as json from generate_series(1, 3) as id;
      alter table a replica identity full`);
    const reader = fromPostgres(database.url, { table: "a", changes: true });
    const vouched: unknown[] = [];
    async function* watched(context: Parameters<typeof reader.open>[0]) {
      for await (const piece of reader.open(context)) {
        vouched.push(piece.distinct);
        yield piece;
      }
    }
    const keys: Schema[] = [{ id: t.int32(), json: t.string() }, { text: t.int32() }];
    for (const key of keys) {
      const merging = (s: Source) => s.schema(key as typeof COLUMNS).mergeOn(...(Object.keys(key) as ["id"]));
      expect(await project()((s) => merging(s).load({ ...reader, open: watched })).load()).toHaveLength(3);
    }
    expect(vouched).toEqual([true, false]);
  });

  test("seeded changes arrive, also those made while the snapshot is taken", async ({ database }) => {
    const [roll, writer] = [dice(3), await session(database)];
    const changes = (count: number) => Array.from({ length: count }, () => randomTransaction(roll)).join(";");
    const { run, catchesUp } = follow(database, { commitRows: 25 });
    await database.sql(`${CREATE_TABLE}; ${changes(50)}`);
    let isLoaded = false;
    const first = run().finally(() => {
      isLoaded = true;
    });
    while (!isLoaded) await writer.query(changes(1));
    await first;
    for (let round = 0; round < 3; round++) await catchesUp(changes(30));
  });

  test("a run stops at the present, with each large value as it was then", async ({ database }) => {
    const on = project();
    const { reader, catchesUp } = follow(database, { on, commitRows: 1 });
    await catchesUp(THREE_ROWS);
    await database.sql("begin; update a set n = 1 where id = 1; commit; update a set n = 1, id = 5 where id = 2");
    const then = await database.sql("table a order by id");
    async function* busy(context: Parameters<typeof reader.open>[0]) {
      for await (const piece of reader.open(context)) {
        await database.sql("update a set big = 'later'");
        yield piece;
      }
    }
    expect(
      await on((s) =>
        s
          .schema(COLUMNS)
          .mergeOn("id")
          .load({ ...reader, open: busy }),
      ).load(),
    ).toEqual(then);
    await catchesUp("");
  });

  test("a large value that is read again from the source does not follow another row's key", async ({ database }) => {
    const { catchesUp } = follow(database, { commitRows: 1 });
    await catchesUp(THREE_ROWS);
    await catchesUp(`begin; update a set n = 1 where id > 1; update a set n = 1 where id = 1; commit;
      begin; update a set id = 8 where id = 1; commit; insert into a values (1, 0, ${bigText(99)})`);
  });

  test("a row is not read again while its transaction waits for a standby", async ({ database }) => {
    const { run, rows, catchesUp } = follow(database, { commitRows: 1 });
    await catchesUp(THREE_ROWS);
    const admin = await session(database);
    const waitFor = async (names: string) => {
      await admin.query(`alter system set synchronous_standby_names = '${names}'`);
      await admin.query("select pg_reload_conf(), pg_sleep(0.1)");
    };
    const happens = (condition: string) =>
      expect
        .poll(() => database.sql(`select from pg_stat_activity where ${condition}`), { timeout: 10_000 })
        .toHaveLength(1);
    await waitFor("absent");
    const work: Promise<unknown>[] = [database.sql("update a set id = id + 10")];
    try {
      await happens("wait_event = 'SyncRep'");
      work.push(run());
      await happens("query like 'select from pg_locks%'");
    } finally {
      await waitFor("");
    }
    await Promise.all(work);
    expect(await rows()).toEqual(await database.sql("table a order by id"));
  });

  test("a table that is rewritten just as its snapshot begins is not taken for empty", async ({ database }) => {
    const way = await wayTo(database.url);
    const rewrites = ["alter table a add other float default random()"];
    way.before = (bytes) =>
      bytes.includes("transaction snapshot") ? database.sql(rewrites.splice(0).join()) : undefined;
    await follow(database, { url: way.url }).catchesUp(THREE_ROWS);
    expect(rewrites).toEqual([]);
  });

  test("a truncate inside a transaction of several pieces drops those too", async ({ database }) => {
    const { catchesUp } = follow(database, { commitRows: 2 });
    await catchesUp(THREE_ROWS);
    await catchesUp(
      "insert into a select generate_series(10, 30); truncate a; insert into a select generate_series(25, 40)",
    );
  });

  test.for([
    [{ commitRows: 4 }, [4, 13, 15]],
    [{ commitEvery: "0ms" }, [2, 4, 13, 15]],
    [{}, [15]],
  ] as const)("with %j a commit holds whole transactions", async ([options, counts], { database }) => {
    const { built, stateDir, catchesUp } = follow(database, options);
    await catchesUp(CREATE_TABLE);
    const inserts = ["1, 2", "3, 4", "5, 13", "14, 15"].map(
      (range) => `begin; insert into a select generate_series(${range}); commit`,
    );
    await database.sql(inserts.join(";"));
    await built.run({ stateDir });
    const ledger = "select distinct row_count::int as count from _segmentstream.ledger where row_count > 0 order by 1";
    expect((await built.query(ledger, { stateDir })).rows.map(({ count }) => count)).toEqual(counts);
  });

  test("a partitioned table is followed, and copied again once a partition is emptied", async ({ database }) => {
    const { catchesUp } = follow(database);
    await catchesUp(`create table a (id int primary key, n int, big text) partition by range (id);
      create table low partition of a for values from (0) to (10); insert into a values (1), (2)`);
    await catchesUp(`create table high (big text, n int, id int primary key); alter table a attach partition high default;
      update a set id = 20, n = 5 where id = 1`);
    await catchesUp("truncate high", "a partition was truncated");
  });

  test("a partitioned table with no primary key is copied whole, so that a new partition takes updates", async ({
    database,
  }) => {
    const { catchesUp } = follow(database);
    const why = "A new partition of public.a would have no replica identity";
    await catchesUp(`create table a (id int primary key, n int, big text) partition by range (id);
      create table low partition of a for values from (0) to (10); insert into a values (1), (2)`);
    await catchesUp(
      "alter table a drop constraint a_pkey, replica identity full; alter table low replica identity full",
      why,
    );
    expect(await madeIn(database)).toEqual([]);
    await database.sql("create table high partition of a default; insert into a values (20)");
    await catchesUp("update a set n = 5; delete from a where id = 1", why);
  });

  test("a check sees the change that mends a row, however many come between", async ({ database }) => {
    await database.sql(THREE_ROWS);
    const reader = fromPostgres(database.url, { table: "a", changes: true, commitRows: 1 });
    const place = { stateDir: folder() };
    const built = pipeline()
      .source("a", (s) => s.schema(COLUMNS).mergeOn("id").load(reader))
      .check("small", (c) => c.on("a").accepted("n", [0, 1]));
    await built.run(place);
    await database.sql("update a set n = 7 where id = 1");
    expect((await failureOf(built.run(place))).code).toBe("check_failed");
    await database.sql("update a set n = 1");
    await built.run(place);
    expect((await built.read("a", place)).map(({ n }) => n)).toEqual([1, 1, 1]);
  });

  test("an enum's renamed label brings a new copy, at any depth, and an added one does not", async ({ database }) => {
    await database.sql(`create type mood as enum ('a'); create domain feeling as mood; create domain feelings as feeling[];
      create type pair as (n int, mood mood); create table a (id int primary key, plain mood, deep feelings, pair pair);
      insert into a values (1, 'a', '{a}', '(1,a)')`);
    const copies = ["plain", "deep", "pair"].map((name) =>
      follow(database, { schema: { id: COLUMNS.id, [name]: t.string() }, slot: `segmentstream_enum_${name}` }),
    );
    const allCatchUp = async (changes: string[], reason?: string) => {
      for (const sql of changes) await database.sql(sql);
      await Promise.all(copies.map(({ catchesUp }) => catchesUp("", reason)));
    };
    const using = (label: string) => [
      `alter type mood add value '${label}' before 'a'`,
      `insert into a values (ascii('${label}'), '${label}', '{${label}}', '(1,${label})')`,
    ];
    await allCatchUp([]);
    await allCatchUp(using("b"));
    await allCatchUp(["alter type mood rename value 'b' to 'x'"], "enum was renamed");
    await allCatchUp([...using("c"), "alter type mood rename value 'c' to 'y'"], "enum was renamed");
    await allCatchUp(["update a set id = 2 where id = 1"]);
  });

  test("a misfit becomes a dead letter, and the large value that came with it is not lost", async ({ database }) => {
    const on = project();
    const narrow = follow(database, { on, schema: { ...COLUMNS, n: t.int8() }, deadLetters: true });
    await narrow.catchesUp(THREE_ROWS);
    await database.sql(`update a set n = 300, big = ${bigText(9)} where id = 1; update a set n = 400 where id = 2`);
    expect((await narrow.load()).map(({ n }) => n)).toEqual([0, 0, 0]);
    await database.sql("update a set n = 1 where id = 1");
    await narrow.run();
    const wide = follow(database, { on, deadLetters: true });
    await wide.replay();
    await wide.catchesUp("");
    expect(await wide.deadLetters()).toEqual([]);
  });
});

describe("rows that change with no change being sent", () => {
  const PARTITIONED = `create type mood as enum ('a');
    create table a (id int primary key, n int, big text, mood mood) partition by range (id);
    create table low partition of a for values from (0) to (10); create table spare partition of a for values from (90) to (99);
    insert into a values (1, 1), (2, 2)`;
  const filled = (name: string, id: number) =>
    `create table ${name} (like a including all); insert into ${name} values (${id}, 0, ${bigText(id)}), (${id + 1}, 0, '')`;
  const attach = (name: string, id: number) =>
    `alter table a attach partition ${name} for values from (${id}) to (${id + 10})`;
  const REMOVED = "a partition was truncated, rewritten or removed";

  test("an attached partition is copied, alone, for a user who may read only its table", async ({ database }) => {
    await database.sql(`${PARTITIONED}; create role reader login replication; grant select on a to reader`);
    const { catchesUp, failure, run, logs } = follow(database, { url: database.url.replace("tester", "reader") });
    await catchesUp((await failure()).remedy.split("run: ")[1] as string);
    await database.sql(`${filled("mid", 10)}; ${attach("mid", 10)}`);
    logs.length = 0;
    expect([(await run()).steps[0]?.rows, logs[0]]).toEqual([2, "Copying 1 new partition of public.a."]);
    await catchesUp(`${filled("high", 20)}; ${attach("high", 20)}; update a set id = 5 where id = 20;
      update a set id = 20 where id = 10; delete from a where id = 21`);
    await catchesUp(`create table nested partition of a for values from (30) to (50) partition by hash (id);
      ${filled("leaf", 30)}; alter table nested attach partition leaf for values with (modulus 1, remainder 0)`);
    expect((await run()).steps[0]?.rows).toBe(0);
  });

  test.for([
    "alter table a detach partition low",
    "drop table low",
    `alter table a detach partition low; update low set n = 7; ${attach("low", 0)}`,
    "alter table a alter n type int using n * 100",
    "truncate low; insert into a values (3)",
    "insert into a values (90); truncate spare",
    "insert into a values (90); drop table spare",
    "create table brief partition of a default; insert into a values (50); drop table brief",
    "create table brief partition of a default; commit; insert into a values (50); truncate brief",
  ])("a partitioned table is copied again after %s", async (sql, { database }) => {
    const { catchesUp } = follow(database);
    await catchesUp(PARTITIONED);
    await catchesUp(sql, REMOVED);
    await catchesUp("");
  });

  test("a truncation does not remove a partition that was attached after it", async ({ database }) => {
    const { catchesUp } = follow(database);
    await catchesUp(`${PARTITIONED}; truncate a`);
    await catchesUp(`truncate a; ${filled("mid", 10)}; ${attach("mid", 10)}`);
  });

  test("rows that move from a default partition to a new one stay, and changes made during its copy follow", async ({
    database,
  }) => {
    const way = await wayTo(database.url);
    const { catchesUp } = follow(database, { url: way.url });
    await catchesUp(`${PARTITIONED}; create table rest partition of a default; insert into a values (10), (11)`);
    const meanwhile = new Map([
      ["START_REPLICATION", "insert into a values (3)"],
      ["copy (", "update a set id = 12 where id = 1"],
    ]);
    way.before = (bytes) => {
      const [moment, sql] = [...meanwhile].find(([text]) => bytes.includes(text)) ?? [];
      return meanwhile.delete(moment as string) ? database.sql(sql as string) : undefined;
    };
    await catchesUp(`create table mid (like a including all); insert into mid table rest; delete from rest;
      ${attach("mid", 10)}`);
    expect(meanwhile.size).toBe(0);
  });

  test("a partition that was empty is missed once it has had rows", async ({ database }) => {
    const { catchesUp } = follow(database);
    await catchesUp(PARTITIONED);
    await catchesUp("insert into a values (90)");
    await catchesUp("drop table spare", REMOVED);
  });

  test("a table is copied again once a declared column is rewritten", async ({ database }) => {
    const { catchesUp } = follow(database);
    await catchesUp(THREE_ROWS);
    await catchesUp("alter table a alter n type int using n + 100", "it was rewritten");
    await catchesUp("alter table a add other float default random()");
    await catchesUp("alter table a alter n set default 1");
  });

  test.for([THREE_ROWS, PARTITIONED])("upkeep that changes no row brings no copy: %#", async (create, { database }) => {
    const { catchesUp, run } = follow(database);
    await catchesUp(create);
    await database.sql("alter table a alter n set statistics 10; update a set n = 5 where id = 1");
    await catchesUp("vacuum full");
    await catchesUp("cluster");
    await database.sql("drop table if exists spare");
    expect((await run()).steps[0]?.rows).toBe(0);
  });

  test("a position in the first format is followed, and still tells a truncated partition", async ({ database }) => {
    const on = project();
    const { reader, catchesUp } = follow(database, { on });
    await database.sql(PARTITIONED);
    async function* earlier(context: Parameters<typeof reader.open>[0]) {
      const found = await database.sql(
        "select oid || ' ' || relfilenode as file from pg_class where relispartition and relkind = 'r'",
      );
      const partitions = found.map(({ file }) => file as string);
      for await (const piece of reader.open(context)) {
        const checkpoint = () => {
          const { storage: _, ...state } = Object(piece.checkpoint?.());
          return { ...state, format: 1, partitions };
        };
        yield { ...piece, checkpoint };
      }
    }
    const release = on((s) =>
      s
        .schema(COLUMNS)
        .mergeOn("id")
        .load({ ...reader, open: earlier }),
    );
    await release.run();
    await catchesUp(`update a set n = 3; ${filled("mid", 10)}; ${attach("mid", 10)}`);
    await release.run();
    await catchesUp("truncate low", REMOVED);
  });
});

describe("the slot", () => {
  test("is acknowledged after the warehouse commits, never before, and also when idle", async ({ database }) => {
    const { built, catchesUp } = follow(database);
    await catchesUp(THREE_ROWS);
    const before = await confirmedIn(database);
    await database.sql("insert into a values (4)");
    const checked = built.check("few", (c) => c.on("rows" as never).rowCount({ max: 3 }));
    expect(await failureOf(checked.run({ stateDir: folder() }))).toMatchObject({ code: "check_failed" });
    expect(await confirmedIn(database)).toBe(before);
    await catchesUp("");
    const [other] = await database.sql(
      "create table other as select 1; select pg_current_wal_insert_lsn() - '0/0' as at",
    );
    await catchesUp("");
    expect(await confirmedIn(database)).toBeGreaterThan(Number(other?.at));
  });

  test("stays connected through a commit that outlasts the server's patience", async ({ database }) => {
    const on = project();
    const url = `${database.url}?options=-c%20wal_sender_timeout%3D1500`;
    const { reader, catchesUp } = follow(database, { on, url, commitRows: 4000 });
    await catchesUp(THREE_ROWS);
    await database.sql(`begin; insert into a select id, 0, repeat('a', 1000) from generate_series(10, 4010) as id; commit;
      insert into a select id, 0, repeat('a', 1000) from generate_series(5000, 12000) as id`);
    async function* slow(context: Parameters<typeof reader.open>[0]) {
      let seconds = 2;
      for await (const piece of reader.open(context)) {
        await database.sql(`select pg_sleep(${seconds})`);
        seconds = 0;
        yield piece;
      }
    }
    expect(
      (
        await on((s) =>
          s
            .schema(COLUMNS)
            .mergeOn("id")
            .load({ ...reader, open: slow }),
        ).run()
      ).steps[0]?.rows,
    ).toBe(11_002);
  });

  test("is made anew, with a new copy, whenever its changes would leave a gap", async ({ database }) => {
    const on = project();
    const { catchesUp, logs, run } = follow(database, { on });
    await catchesUp(THREE_ROWS);
    const [drop, name] = /select pg_drop_replication_slot\('(\w+)'.*/.exec(logs.join("\n")) ?? [];
    await database.sql(drop as string);
    expect(await madeIn(database)).toEqual([]);
    await catchesUp("delete from a where id = 1", "its slot is gone");
    await database.sql("delete from a where id = 2");
    await follow(database).run();
    await catchesUp("", "gone ahead");
    await catchesUp("alter table a alter n type smallint using n + 1", "not what they were");
    await catchesUp(`drop table a; ${THREE_ROWS}`, "not what they were");
    await database.sql("begin; alter table a rename n to m; update a set m = 5; alter table a rename m to n; commit");
    expect(await failureOf(run())).toMatchObject({ code: "changes_unusable" });
    await run({ fullRefresh: true });
    await catchesUp("update a set n = 6 where id = 1");
    const wider = follow(database, { on, schema: { ...COLUMNS, more: t.int32() } });
    await wider.catchesUp("alter table a add more int default 7", "not what they were");
    expect(await madeIn(database)).toEqual([{ name }, { name }]);
  });

  test("is not taken from a reader that has it", async ({ database }) => {
    const { catchesUp, failure } = follow(database, { slot: "segmentstream_held" });
    await catchesUp(THREE_ROWS);
    const holder = await session(database, { replication: "database" });
    holder
      .query(
        "START_REPLICATION SLOT segmentstream_held LOGICAL 0/0 (proto_version '1', publication_names 'segmentstream_held')",
      )
      .catch(() => {});
    await expect.poll(() => database.sql(`select ${SLOTS} and active`)).toHaveLength(1);
    vi.useFakeTimers({ toFake: ["Date"] });
    const fastForward = setInterval(() => vi.setSystemTime(Date.now() + 2000), 20);
    const found = await failure().finally(() => clearInterval(fastForward));
    vi.useRealTimers();
    expect(found.code).toBe("slot_in_use");
  });
});

describe("faults", () => {
  const TABLE = "create table a (id int not null, n int, big text)";
  const KEYED = `${TABLE}; alter table a add primary key`;

  test("a table that cannot be followed is explained, and nothing is left on the source", async ({ database }) => {
    const cases = [
      [TABLE, "no_replica_identity"],
      [`${KEYED} (id); alter table a replica identity nothing`, "no_replica_identity"],
      [`${KEYED} (id) deferrable`, "no_replica_identity"],
      [`${KEYED} (id, n)`, "no_replica_identity"],
      [`${KEYED} (n) include (id); create unique index on a (id)`, "no_replica_identity"],
      [`${KEYED} (id); alter table a set unlogged`, "unsupported"],
      [`${KEYED} (id); create table b () inherits (a)`, "unsupported"],
      ["create table a (id int primary key, n int generated always as (id) stored, big text)", "unsupported"],
      ["create view a as select 1 as id, 1 as n, '' as big", "unsupported"],
      [
        "create table a (id int unique, n int, big text); alter table a replica identity full; insert into a values (null)",
        "null_key",
      ],
      [`${TABLE}; alter table a replica identity full; insert into a values (1), (2), (1)`, "duplicate_key"],
      [
        "create table a (id numeric, n int, big text); alter table a replica identity full; insert into a values (null), (1), (1.0)",
        "duplicate_key",
      ],
      [`${KEYED} (id); alter table a alter n type bigint; insert into a values (1, 3e9)`, "invalid_value"],
    ] as const;
    const { failure } = follow(database, { schema: { ...COLUMNS, id: t.int32() } });
    for (const [sql, code] of cases) {
      await database.sql(`drop schema public cascade; create schema public; ${sql}`);
      expect([(await failure()).code, await madeIn(database)], sql).toEqual([code, []]);
    }
  });

  test("a deferrable key, and a server with no free slot, are named as the cause", async ({ database }) => {
    const { failure } = follow(database);
    await database.sql(`${KEYED} (id) deferrable`);
    expect((await failure()).message).toContain("is deferrable");
    await database.sql(`alter table a replica identity full; select pg_create_physical_replication_slot('filler_' || n)
      from generate_series((select count(*) + 1 from pg_replication_slots), ${LOGICAL.max_replication_slots}) as n`);
    const { remedy } = await failure();
    await database.sql(
      "select pg_drop_replication_slot(slot_name) from pg_replication_slots where slot_type = 'physical'",
    );
    expect([remedy, await madeIn(database)]).toEqual([expect.stringContaining("Raise max_replication_slots"), []]);
  });

  test("the first copy does not replace a table that the pipeline did not make", async ({ database }) => {
    await database.sql(`${THREE_ROWS}; create schema bronze; create table bronze.rows as select 9 as id`);
    expect((await follow(database, { on: project(postgres(database.url)) }).failure()).code).toBe("name_taken");
    expect(await database.sql("table bronze.rows")).toEqual([{ id: 9 }]);
  });

  test("a user is told each right that it lacks, and needs to own nothing", async ({ database }) => {
    await database.sql(
      `${THREE_ROWS}; create role follower login; grant select on a to follower; alter table a enable row level security`,
    );
    const { failure, catchesUp } = follow(database, { url: database.url.replace("tester", "follower") });
    expect(await failure()).toMatchObject({
      code: "access_denied",
      message: expect.stringContaining("row-level security"),
    });
    await database.sql("alter table a disable row level security");
    expect((await failure()).remedy).toContain("alter role NAME replication");
    await database.sql("alter role follower replication");
    await catchesUp((await failure()).remedy.split("run: ")[1] as string);
    await catchesUp("update a set n = 1");
  });

  test("a server that goes away loses no change, and a rerun completes", async ({ database }) => {
    const way = await wayTo(database.url);
    const { catchesUp, failure, rows } = follow(database, { url: way.url, commitRows: 20 });
    const insert = (from: number) =>
      `insert into a select id, 0, ${bigText("id")} from generate_series(${from}, ${from + 199}) as id`;
    await database.sql(`${CREATE_TABLE}; ${insert(0)}`);
    for (const next of [insert(200), ""]) {
      way.budget = 300_000;
      expect((await failure()).code).toBe("postgres_failed");
      if (!next) expect(await rows()).toHaveLength(200);
      way.budget = Number.POSITIVE_INFINITY;
      await catchesUp("");
      await database.sql(next);
    }
  });
});

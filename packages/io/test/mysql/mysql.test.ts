import { join } from "node:path";
import { inspect } from "node:util";
import { type TablesReader, t } from "@segmentstream/core";
import { typeName } from "@segmentstream/schema";
import { describe, expect, onTestFinished, vi } from "vitest";
import { Session } from "../../src/mysql/session.js";
import { addressOf } from "../../src/mysql/url.js";
import { fromMysqlDatabase, secret } from "../../src/mysql.js";
import { folder } from "../files/support.js";
import { watching } from "../postgres/database/support.js";
import { wayTo } from "../postgres/support.js";
import { tablesProject } from "../tables-project.js";
import { mysqlTest } from "./server.js";

const test = mysqlTest();

const tablesOf = (reader: TablesReader) =>
  reader.tables({ params: {}, stateDir: folder(), signal: new AbortController().signal });

/** Fills a table of `id` and `text`. */
const many = (table: string, doublings: number) =>
  [
    `create table ${table} (id int primary key, text varchar(200))`,
    `insert into ${table} values (0, repeat('x', 200))`,
    ...Array.from({ length: doublings }, (_, n) => `insert into ${table} select id + ${2 ** n}, text from ${table}`),
  ].join(";");

describe("values", () => {
  const WIDE = `${"9".repeat(35)}.${"1".repeat(30)}`;
  const CASES: [mysql: string, sql: string, type: string, value: unknown][] = [
    ["tinyint(1)", "2", "int8", 2],
    ["tinyint unsigned", "255", "int16", 255],
    ["smallint unsigned", "65535", "int32", 65_535],
    ["mediumint unsigned", "16777215", "int32", 16_777_215],
    ["int unsigned", "4294967295", "int64", 4_294_967_295n],
    ["int(8) zerofill", "42", "int64", 42n],
    ["bigint", "-9223372036854775808", "int64", -(2n ** 63n)],
    ["bigint", "9007199254740993", "int64", 9_007_199_254_740_993n],
    ["bigint unsigned", "18446744073709551615", "decimal(20, 0)", "18446744073709551615"],
    ["decimal(38, 10)", `-${"9".repeat(28)}.0000000001`, "decimal(38, 10)", `-${"9".repeat(28)}.0000000001`],
    ["decimal(6, 3) zerofill", "1", "decimal(6, 3)", "1.000"],
    ["decimal(65, 30)", WIDE, "string", WIDE],
    ["float", "0.1", "float64", 0.1],
    ["float", "16777216", "float64", 16_777_216],
    ["float", "1.2345678", "float64", 1.2345678],
    ["float(7, 4)", "123.4567", "float64", 123.4567],
    ["double", "-1.2345678901234568e-300", "float64", -1.2345678901234568e-300],
    ["double", "-1.2345678901234567e-14", "float64", -1.2345678901234567e-14],
    ["double", "1.7976931348623157e308", "float64", Number.MAX_VALUE],
    ["bit(1)", "1", "boolean", true],
    ["bit(8)", "255", "int16", 255],
    ["bit(64)", "18446744073709551615", "decimal(20, 0)", "18446744073709551615"],
    ["year", "2155", "int16", 2155],
    ["year", "0", "int16", 0],
    ["date", "'0001-01-01'", "date", "0001-01-01"],
    ["date", "'2024-02-29'", "date", "2024-02-29"],
    ["date", "'0000-00-00'", "date", null],
    ["datetime(6)", "'9999-12-31 23:59:59.999999'", "localTimestamp", "9999-12-31T23:59:59.999999"],
    ["datetime(3)", "'0000-00-00'", "localTimestamp", null],
    ["timestamp(6) null", "'2024-03-31 00:30:00.000001'", "timestamp", "2024-03-31T00:30:00.000001Z"],
    ["timestamp null", "0", "timestamp", null],
    ["time(6)", "'-838:59:58.000001'", "interval", "PT-838H-59M-58.000001S"],
    ["time", "'09:05:00'", "interval", "PT9H5M"],
    ["enum('a b', 'unsigned zerofill')", "'a b'", "string", "a b"],
    ["set('x', 'y', 'z')", "'z,x'", "string", "x,z"],
    ["char(5)", "'ab'", "string", "ab"],
    ["varchar(9) character set latin1", "'€é'", "string", "€é"],
    ["varchar(9) character set sjis", "'日本'", "string", "日本"],
    ["text character set utf8mb4 collate utf8mb4_bin", "'😀\\'", "string", "😀\\"],
    ["varbinary(4)", "x'00ff80'", "bytes", Uint8Array.of(0, 255, 128)],
    ["longblob", "x''", "bytes", Uint8Array.of()],
    [
      "point",
      "point(1, 2)",
      "bytes",
      Uint8Array.from(Buffer.from("000000000101000000000000000000f03f0000000000000040", "hex")),
    ],
    ["json", `'{"n": 18446744073709551615, "é": [1.5]}'`, "json", { n: 18_446_744_073_709_551_615n, é: [1.5] }],
    ["json", "json_array(0.12345678901234567890123)", "json", ["0.12345678901234567890123"]],
  ];

  test("loads every type exactly, whatever the server's zone and modes", async ({ database: { url, sql } }) => {
    await sql(`create table t (id int primary key, ${CASES.map(([type], n) => `c${n} ${type}`)});
      insert into t values (1, ${CASES.map(([, value]) => value)}), (2, ${CASES.map(() => "null")})`);
    const reader = fromMysqlDatabase(url);
    const schema = (await tablesOf(reader))[0]?.schema ?? {};
    const [row, empty] = await tablesProject()(reader).load("t");
    const types = Object.values(schema).slice(1).map(typeName);
    expect(CASES.map(([mysql, given], n) => [mysql, given, types[n], row?.[`c${n}`]])).toEqual(CASES);
    expect(Object.values(empty ?? {})).toEqual([2, ...CASES.map(() => null)]);
  });

  test("reads a datetime as an instant in the zone that it is told", async ({ database: { url, sql } }) => {
    await sql("create table t (id int primary key, at datetime); insert into t values (1, '2024-07-01 12:00:00')");
    const copy = tablesProject()(fromMysqlDatabase(url, { timezone: "Europe/Berlin" }));
    expect(await copy.load("t")).toEqual([{ id: 1, at: "2024-07-01T10:00:00.000000Z" }]);
    await sql("insert into t values (2, '2024-10-27 02:30:00')");
    expect((await copy.failure()).message).toMatch(/id = "2", column "at".*happened twice/);
  });

  test("reads a column as the type that is declared, and names the others once", async ({ database: { url, sql } }) => {
    await sql(`create table t (id bigint unsigned primary key, flag tinyint(1), tags set('a', 'b'), opens time,
        price decimal(65, 30), day date, meta json, body text, other int);
      insert into t values (1, 1, 'a,b', '09:30', 1.5, '0000-00-00', '{"n": 1}', '[1]', 0)`);
    const schema = {
      ...{ id: t.int64(), flag: t.boolean(), tags: t.array(t.string()), opens: t.time() },
      ...{ price: t.decimal(9, 2), day: t.string(), meta: t.struct({ n: t.int32() }), body: t.json() },
    };
    const copy = tablesProject()(fromMysqlDatabase(url), { t: (s) => s.schema(schema) });
    expect(await copy.load("t")).toEqual([
      {
        ...{ id: 1n, flag: true, tags: ["a", "b"], opens: "09:30:00.000000" },
        ...{ price: "1.50", day: "0000-00-00", meta: { n: 1 }, body: [1] },
      },
    ]);
    expect(copy.logs).toEqual([expect.stringContaining('undeclared field "other"')]);
    await copy.run();
    expect(copy.logs).toEqual([]);
    for (const [change, column] of [
      ["flag = 2", "flag"],
      ["flag = 0, price = 0.300000000001", "price"],
      ["price = 1, opens = '24:00'", "opens"],
      ["opens = null, id = 9223372036854775808", "id"],
    ]) {
      await sql(`update t set ${change}`);
      expect(await copy.failure()).toMatchObject({ code: "invalid_value", subject: { column } });
    }
  });

  test("refuses a declared column that is missing or cannot fit", async ({ database: { url, sql } }) => {
    await sql("create table t (id int primary key, at datetime)");
    const failure = (schema: Record<string, ReturnType<typeof t.timestamp>>) =>
      tablesProject()(fromMysqlDatabase(url), { t: (s) => s.schema(schema) }).failure();
    expect(await failure({ at: t.timestamp() })).toMatchObject({
      code: "schema_mismatch",
      remedy: expect.stringContaining("Set timezone"),
    });
    expect(await failure({ att: t.timestamp() })).toMatchObject({ code: "unknown_column" });
    const partly = tablesProject()(fromMysqlDatabase(url), {
      t: (s) => s.schema({ att: t.date() }, { rest: "infer" }),
    });
    expect(await partly.failure()).toMatchObject({ code: "unknown_column" });
  });

  test("refuses a day that no calendar has, or sets it aside", async ({ database: { url, sql } }) => {
    await sql(`create table t (id int primary key, day date, doc json);
      insert into t values (1, '2023-02-30', '[1]'), (2, '2024-00-10', null), (3, '2023-03-31', null)`);
    const project = tablesProject();
    const reader = fromMysqlDatabase(url, { cursor: "id" });
    expect((await project(reader).failure()).message).toMatch(/id = "1", column "day".*2023-02-30/);
    const lenient = project(reader, { t: (s) => s.deadLetters() });
    await lenient.run();
    expect(await lenient.ids("t")).toEqual([3]);
    expect(await lenient.built.listDeadLetters({ stateDir: lenient.stateDir })).toHaveLength(2);
  });

  test("replays a dead letter with today's options", async ({ database: { url, sql } }) => {
    await sql(`create table t (id int primary key, at datetime, doc json);
      insert into t values (1, '2024-10-27 02:30:00', '[1]'), (2, null, null)`);
    const project = tablesProject();
    const inZone = (timezone: string) =>
      project(fromMysqlDatabase(url, { cursor: "id", timezone }), { t: (s) => s.deadLetters() });
    expect(await inZone("Europe/Berlin").load("t")).toHaveLength(1);
    const { built, stateDir, rows } = inZone("Etc/GMT-1");
    await built.replayDeadLetters({ stateDir });
    expect((await rows("t"))[0]).toEqual({ id: 1, at: "2024-10-27T01:30:00.000000Z", doc: [1] });
  });
});

describe("tables", () => {
  test("lists the chosen tables with their keys and comments", async ({ database: { name, url, sql } }) => {
    await sql(`create table \`order lines\` (b int comment 'Line', a int, \`it's \`\`odd?\` int, primary key (a, b)) comment 'Lines';
      create table audit_log (id int); create view totals as select 1 as id;
      create database other_${name}; create table other_${name}.people (id int primary key);
      insert into \`order lines\` values (1, 2, 3)`);
    const idsOf = async (options: object) => (await tablesOf(fromMysqlDatabase(url, options))).map(({ id }) => id);
    const reader = fromMysqlDatabase(url, { exclude: ["audit_*"] });
    expect(await tablesOf(reader)).toMatchObject([
      { name: "order lines", key: ["a", "b"], description: "Lines", columnDescriptions: { b: "Line" } },
    ]);
    expect(await idsOf({ tables: ["totals", `other_${name}.*`] })).toEqual([`other_${name}.people`, `${name}.totals`]);
    await expect(idsOf({ tables: ["audit_logs"] })).rejects.toThrow('Did you mean "audit_log"');
    const copy = tablesProject()(reader, { "order lines": (s) => s.name("lines") });
    expect(await copy.load("lines")).toEqual([{ b: 1, a: 2, "it's `odd?": 3 }]);
  });

  test("replaces a table with no cursor, and picks up new tables and columns", async ({ database: { url, sql } }) => {
    await sql("create table a (id int primary key, old int); insert into a values (1, 1), (2, 2)");
    const copy = tablesProject()(fromMysqlDatabase(url));
    await copy.run();
    await sql(`delete from a where id = 1; alter table a drop old, add more int default 7, modify id bigint;
      create table b (id int); insert into b values (5), (5)`);
    expect(await copy.load("a")).toEqual([{ id: 2n, old: null, more: 7 }]);
    expect(await copy.ids("b")).toEqual([5, 5]);
    await sql("truncate b");
    expect(await copy.load("b")).toEqual([]);
  });

  test("reads all tables from one snapshot, and lets go of each", async ({ database: { url, sql } }) => {
    await sql(`create table a (id int); create table b (id int); insert into a values (1); insert into b values (1)`);
    const way = await wayTo(`${url}?ssl-mode=disabled`);
    way.before = (bytes) =>
      bytes.includes(".`b` where")
        ? sql("set lock_wait_timeout = 5; insert into a values (2); insert into b values (2); alter table a add c int")
        : undefined;
    const copy = tablesProject()(fromMysqlDatabase(way.url));
    await copy.run();
    expect([await copy.ids("a"), await copy.ids("b")]).toEqual([[1], [1]]);
  });

  test("is not cut short by the server's select limit, or by a lost connection", async ({ database: { url, sql } }) => {
    await sql(`${many("t", 13)}; set global sql_select_limit = 5`);
    const way = await wayTo(url);
    const copy = tablesProject()(fromMysqlDatabase(way.url));
    await copy.run().finally(() => sql("set global sql_select_limit = default"));
    way.budget = 500_000;
    expect(await copy.failure()).toMatchObject({ code: "mysql_failed", transient: true });
    expect(await copy.ids("t")).toHaveLength(2 ** 13);
  });

  test("keeps the server waiting for a slow warehouse, and hangs up midway", async ({ database }) => {
    await database.sql(many("t", 17));
    const session = await Session.open(addressOf(database.url, folder()), new AbortController().signal);
    const pages = session.pages("select * from t");
    const states = () =>
      database.sql("select state from information_schema.processlist where info = 'select * from t'");
    await pages.next();
    await vi.waitFor(async () => expect(inspect(await states())).toMatch(/Sending to client|Writing to net/), 20_000);
    expect((await pages.next()).value).toHaveLength(1024);
    session.close();
    await vi.waitFor(async () => expect(await states()).toMatchObject({ 0: [] }), 20_000);
  });
});

describe("cursors", () => {
  const DAY = "'2024-01-02 10:00:00'";
  const optionOrOverride = [
    ["the option", { cursor: "at" }, {}],
    ["an override", { timezone: "Asia/Tokyo" }, { t: (s: { incremental(at: string): never }) => s.incremental("at") }],
  ] as const;

  describe.each(optionOrOverride)("by %s", (_, options, overrides) => {
    test.for(["timestamp null", "datetime"])(
      "reads only new, tied, null and zero values of a %s",
      async (type, { database: { url, sql } }) => {
        await sql(`create table t (id int primary key, at ${type}, n int default 0);
          insert into t (id, at) values (1, '2024-01-01'), (2, ${DAY}), (3, null), (4, 0), (5, '2037-01-01')`);
        const copy = tablesProject()(fromMysqlDatabase(url, options), overrides as never);
        await copy.run();
        await sql(`update t set n = 1; insert into t values (6, ${DAY}, 1), (7, '2024-02-01', 1)`);
        expect((await copy.load("t")).map(({ n }) => n)).toEqual([0, 1, 1, 1, 1, 1, 1]);
      },
    );

    test("keeps deleted rows, until a new column's default brings a new copy", async ({ database: { url, sql } }) => {
      await sql(`create table t (id int primary key, at timestamp);
        insert into t values (1, '2023-01-01'), (2, '2023-06-01'), (3, ${DAY})`);
      const copy = tablesProject()(fromMysqlDatabase(url, options), overrides as never);
      await copy.run();
      await sql("delete from t where id = 2");
      expect(await copy.load("t")).toHaveLength(3);
      await sql("alter table t add plan varchar(9) not null default 'free'");
      expect((await copy.load("t")).map(({ plan }) => plan)).toEqual(["free", "free"]);
      expect(copy.logs).toContainEqual(expect.stringContaining('older rows have values in the new "plan"'));
      await copy.run();
      expect(copy.logs).toEqual([]);
    });

    test("finds the row of a transaction that commits late", async ({ database: { url, sql, connect } }) => {
      await sql("create table t (id int primary key, at timestamp); insert into t values (1, '2024-01-01')");
      const copy = tablesProject()(fromMysqlDatabase(url, options), overrides as never);
      await copy.run();
      const slow = await connect();
      await slow.query(`begin; insert into t values (2, ${DAY})`);
      await sql("insert into t values (3, '2024-01-03')");
      await copy.run();
      await sql("insert into t values (4, '2024-01-04')");
      await copy.run();
      expect(await copy.ids("t")).toEqual([1, 3, 4]);
      await slow.query("commit");
      await copy.run();
      expect(await copy.ids("t")).toEqual([1, 2, 3, 4]);
      expect(copy.logs).toEqual([expect.stringContaining("Reading again from 2024-01-01")]);
    });
  });

  test("follows a statement that becomes a prepared transaction", async ({ database: { url, sql, connect } }) => {
    await sql("create table t (id int primary key); insert into t values (1); do get_lock('gate', 0)");
    const copy = tablesProject()(fromMysqlDatabase(url, { cursor: "id" }));
    await copy.run();
    const slow = await connect();
    await slow.query("xa start 'x'");
    const inserting = slow.query("insert into t values (1 + get_lock('gate', 60))");
    await sql("insert into t values (3)");
    await copy.run();
    await sql("do release_lock('gate'); insert into t values (4)");
    await inserting;
    await copy.run();
    await slow.query("xa end 'x'; xa prepare 'x'");
    await slow.reset();
    await copy.run();
    await sql("xa commit 'x'");
    await copy.run();
    expect(await copy.ids("t")).toEqual([1, 2, 3, 4]);
  });

  test("follows an unsigned id, also after it has started over", async ({ database: { url, sql } }) => {
    await sql(`create table t (id bigint unsigned primary key, n int);
      insert into t values (18446744073709551612, 0), (18446744073709551613, 0)`);
    const copy = tablesProject()(fromMysqlDatabase(url, { cursor: { t: "id" } }));
    await copy.run();
    await sql("update t set n = 1; insert into t values (18446744073709551614, 1)");
    const counts = async () => (await copy.load("t")).map(({ id, n }) => `${String(id).at(-1)}:${n}`).sort();
    expect(await counts()).toEqual(["2:0", "3:1", "4:1"]);
    await sql("delete from t; insert into t values (1, 5)");
    expect(await counts()).toEqual(["1:5", "2:0", "3:1", "4:1"]);
  });

  test("follows text that grows by code point or in its collation", async ({ database: { url, sql } }) => {
    await sql(`create table t (id int primary key, at varchar(9) character set latin1);
      create table u like t; insert into t values (1, 'a''\\'); insert into u values (1, 'Z')`);
    const copy = tablesProject()(fromMysqlDatabase(url, { cursor: "at" }));
    await copy.run();
    await sql("insert into t values (2, 'B'), (3, '0'); insert into u values (2, 'a')");
    await copy.run();
    expect([await copy.ids("t"), await copy.ids("u")]).toEqual([
      [1, 2],
      [1, 2],
    ]);
  });

  test("reads the last hours of a local time again, since clocks go back", async ({ database: { url, sql } }) => {
    await sql("create table t (id int primary key, at datetime); insert into t values (1, now() - interval 5 hour)");
    const copy = tablesProject()(fromMysqlDatabase(url, { cursor: "at" }));
    await copy.run();
    await sql("insert into t values (2, now() - interval 6 hour)");
    await copy.run();
    expect(await copy.ids("t")).toEqual([1, 2]);
  });

  test("keeps to an override's start and lookback", async ({ database: { url, sql } }) => {
    await sql("create table t (id int primary key); insert into t values (1), (10), (20)");
    const copy = tablesProject()(fromMysqlDatabase(url), { t: (s) => s.incremental("id", { start: 5, lookback: 3 }) });
    await copy.run();
    await sql("insert into t values (16), (17)");
    await copy.run();
    expect(await copy.ids("t")).toEqual([10, 17, 20]);
    await sql("alter table t add n int default 1");
    await copy.run();
    expect(await copy.ids("t")).toEqual([10, 16, 17, 20]);
  });

  test("gives a cursor to the tables that have it and a key", async ({ database: { url, sql } }) => {
    await sql(`create table a (id int primary key, at datetime, kind enum('x')); create table b (id int primary key);
      create table keyless (id int, at date); insert into keyless values (1, '2024-01-01')`);
    const merged = async (cursor: string | Record<string, string>) =>
      (await tablesOf(fromMysqlDatabase(url, { cursor }))).flatMap(({ name, incremental }) =>
        incremental ? name : [],
      );
    expect(await merged("AT")).toEqual(["a"]);
    expect(await merged({ b: "id", "*": "at" })).toEqual(["a", "b"]);
    await expect(merged("att")).rejects.toMatchObject({ code: "unknown_column" });
    await expect(merged({ b: "at" })).rejects.toMatchObject({ code: "unknown_column" });
    await expect(merged({ c: "at" })).rejects.toMatchObject({ code: "unknown_table" });
    await expect(merged("kind")).rejects.toMatchObject({ code: "invalid_option" });

    const copy = tablesProject()(fromMysqlDatabase(url, { cursor: "at" }));
    await copy.run();
    await copy.run();
    expect(await copy.ids("keyless")).toEqual([1]);
    expect(copy.logs).toEqual([expect.stringContaining("no primary key")]);
    const local = tablesProject()(fromMysqlDatabase(url), { a: (s) => s.incremental("at") });
    await expect(local.run()).rejects.toThrow("a datetime with no zone");
    const blind = tablesProject()(fromMysqlDatabase(url), { b: (s) => s.incremental() });
    expect((await blind.failure()).message).toContain("takes both a cursor and a key");
  });
});

describe("a table that is altered under its cursor", () => {
  const COLUMNS = "(id int primary key, x varchar(9), y varchar(9), n int, e enum('a', 'b'), u int)";
  const ROWS = "(1, 'x1', 'y1', null, 'a', 1), (2, 'x2', 'y2', 2, 'b', 2), (3, 'x3', 'y3', 3, 'a', 3)";
  const PARTED =
    "partition by range (id) (partition p1 values less than (2), partition p2 values less than (9), partition rest values less than maxvalue)";
  /** `T` is the table. A case may have what happens before the first run, and between two others. */
  type Case = readonly [change: string, first?: string, second?: string];
  const ALTERED: Case[] = [
    ["alter table T add tenant int not null default 1, drop primary key, add primary key (tenant, id)"],
    ["alter table T rename column id to code"],
    ["alter table T rename column x to z"],
    ["alter table T rename column x to y, rename column y to x"],
    ["alter table T drop x; alter table T add x varchar(9) default 'new' after id"],
    ["alter table T drop z; alter table T add z int", "alter table T add z int; update T set z = 1"],
    ["alter table T add x varchar(9)", "do 1", "alter table T drop x"],
    ["alter table T add z int; update T set z = 1"],
    ["alter table T modify e enum('A', 'B')"],
    ["set sql_mode = ''; alter table T modify n int not null"],
    ["truncate T; insert into T (id, u) values (10, 1), (11, 9)"],
    ["truncate T"],
    ["create table n like T; insert into n (id, u) values (7, 2), (3, 3); rename table T to o, n to T; drop table o"],
    ["truncate T; insert into T (id, u) values (5, 1), (6, 9)", `alter table T ${PARTED}`],
    ["alter table T truncate partition p1; insert into T (id, u) values (0, 1)", `alter table T ${PARTED}`],
  ];
  const INNOCENT: Case[] = [
    ["alter table T add z int"],
    ["alter table T add z int after id", "alter table T add w int"],
    ["analyze table T"],
    ["create index by_x on T (x)"],
    ["alter table T modify x varchar(12), modify e enum('a', 'b', 'c')"],
    ["alter table T alter n set default 4, comment 'new'"],
    [
      "alter table T reorganize partition rest into (partition p3 values less than (20), partition rest values less than maxvalue)",
      `alter table T ${PARTED}`,
    ],
  ];

  test.for([
    ["the option", { cursor: "u" }, {}],
    ["an override", {}, { "*": (s: { incremental(at: string): never }) => s.incremental("u") }],
  ] as const)(
    "is replaced, unless its rows are as they were: by %s",
    { timeout: 120_000 },
    async ([, options, overrides], { database: { url, sql } }) => {
      const cases = [...ALTERED, ...INNOCENT];
      const each = (of: (own: Case) => string | undefined) =>
        sql(cases.map((own, n) => (of(own) ?? "do 1").replace(/\bT\b/g, `t${n}`)).join(";"));
      const copy = tablesProject()(fromMysqlDatabase(url, options), overrides as never);
      await each(([, first = "do 1"]) => `create table T ${COLUMNS}; insert into T values ${ROWS}; ${first}`);
      await copy.run();
      await each(([, , second]) => second);
      await copy.run();
      await each(([change]) => change);
      await copy.run();
      for (const [n, [change]] of cases.entries()) {
        const [rows] = (await sql(`select * from t${n} order by 1`)) as [object[]];
        const stored = (await copy.rows(`t${n}`)).toSorted((a, b) => Number(a.code) - Number(b.code));
        expect(stored, change).toMatchObject(rows);
        expect(
          copy.logs.some((line) => line.startsWith(`t${n}: Reading every row`)),
          change,
        ).toBe(n < ALTERED.length);
      }
      await copy.run();
      expect(copy.logs).toEqual([]);
    },
  );

  test("is known by a name that InnoDB spells otherwise", async ({ database: { url, sql } }) => {
    await sql("create table `é-1` (id int primary key); insert into `é-1` values (1), (2)");
    const copy = tablesProject()(fromMysqlDatabase(url, { cursor: "id" }), { "é-1": (s) => s.name("t") });
    await copy.run();
    await sql("truncate `é-1`; insert into `é-1` values (0), (5)");
    await copy.run();
    expect(await copy.ids("t")).toEqual([0, 5]);
  });
});

describe("a table that is not what it was", () => {
  test.for(["create table fresh like c", "do sleep(1); create table fresh like c"])(
    "fails the step if another takes its name before its turn: %s",
    async (create, { database: { url, sql } }) => {
      await sql(
        `do sleep(1 - microsecond(now(6)) / 1e6); create table c (id int primary key); ${create}; insert into c values (1)`,
      );
      const reader = fromMysqlDatabase(url, { tables: ["c"] });
      const swap = () => sql("insert into fresh select * from c; rename table c to old, fresh to c");
      const on = tablesProject();
      await on(reader).run();
      const copy = on(watching(swap)(reader));
      expect([(await copy.failure()).message, await copy.ids("c")]).toEqual([
        expect.stringContaining("before its turn"),
        [1],
      ]);
    },
  );

  test("fails the step if a column may no longer be read", async ({ database: { name, url, sql } }) => {
    await sql(`create table t (id int primary key, n int); insert into t values (1, 1);
      create user ${name}; grant select on t to ${name}`);
    const on = tablesProject();
    const reader = fromMysqlDatabase(url.replace("root", name));
    await on(reader).run();
    await sql(`revoke select on t from ${name}; grant select (id) on t to ${name}`);
    expect([(await on(reader).failure()).code, await on(reader).rows("t")]).toEqual([
      "access_denied",
      [{ id: 1, n: 1 }],
    ]);
    const declared = tablesProject()(reader, { t: (s) => s.schema({ id: t.int32() }) });
    expect(await declared.load("t")).toEqual([{ id: 1 }]);
  });

  test("fails the step if it may no longer be read at all, but not if it is dropped", async ({ database }) => {
    const { name, url, sql } = database;
    const each = (statement: string) => ["a", "b", "salaries"].map((table) => statement.replace("?", table)).join(";");
    await sql(`${each("create table ? (id int)")}; create user ${name}; ${each(`grant select on ? to ${name}`)}`);
    const [on, own] = [tablesProject(), url.replace("root", name)];
    await on(fromMysqlDatabase(own)).run();
    await sql("drop table b");
    await on(fromMysqlDatabase(own)).run();
    await sql(`revoke select on salaries from ${name}; insert into a values (1)`);
    expect(await on(fromMysqlDatabase(own)).failure()).toMatchObject({
      code: "access_denied",
      subject: { table: `${name}.salaries` },
    });
    expect(await on(fromMysqlDatabase(own, { exclude: ["salaries"] })).load("a")).toEqual([{ id: 1 }]);
  });

  test("is not excluded by a misspelt name, though by one that is gone", async ({ database: { url, sql } }) => {
    await sql("create table sessions (id int); create table log_2 (id int)");
    await expect(tablesOf(fromMysqlDatabase(url, { exclude: ["sesions"] }))).rejects.toThrow(
      'Did you mean "sessions"?',
    );
    const reader = fromMysqlDatabase(url, { exclude: ["log_1", "passwords", "versions"], name: "shop" });
    expect([reader.name, (await tablesOf(reader)).length]).toEqual(["shop", 2]);
  });
});

describe("connecting", () => {
  test("takes a secret, shows no password, and says what to grant", async ({ database: { name, url, sql } }) => {
    await sql(`create table t (id int primary key); insert into t values (1);
      create user reader identified by 'p@ss/hunter2'; grant select on ${name}.* to reader`);
    const as = (password: string) => url.replace("root", `reader:${encodeURIComponent(password)}`);
    const refusal = await tablesOf(fromMysqlDatabase(as("wrong hunter2"))).catch((error) => error);
    expect(refusal.code).toBe("access_denied");
    expect(inspect(refusal, { depth: 9 })).not.toContain("hunter2");

    vi.stubEnv("SEGMENTSTREAM_MYSQL_URL", as("p@ss/hunter2"));
    onTestFinished(() => void vi.unstubAllEnvs());
    expect(await tablesProject()(fromMysqlDatabase(secret("url"))).load("t")).toEqual([{ id: 1 }]);
    const followed = tablesProject()(fromMysqlDatabase(secret("url"), { cursor: "id" }));
    expect(await followed.failure()).toMatchObject({ remedy: expect.stringContaining("grant process") });
    await sql("grant process on *.* to reader");
    expect(await followed.load("t")).toEqual([{ id: 1 }]);
  });

  test("checks the server's certificate when it is asked to", async ({ database: { url, sql, data } }) => {
    await sql("create table t (id int); create user plain identified by 'hunter2'; grant select on t to plain");
    const refused = (address: string) => expect(tablesOf(fromMysqlDatabase(address))).rejects;
    expect(await tablesOf(fromMysqlDatabase(`${url}?ssl-ca=${join(data, "ca.pem")}`))).toHaveLength(1);
    await refused(`${url}?ssl-mode=verify_ca`).toMatchObject({ code: "access_denied" });
    await refused(`${url}?ssl-ca=${join(data, "none.pem")}`).toMatchObject({ code: "access_denied" });
    const plain = `${url.replace("root", "plain:hunter2")}?ssl-mode=disabled`;
    await refused(plain).toMatchObject({ remedy: expect.stringContaining("get-server-public-key") });
    expect(await tablesOf(fromMysqlDatabase(`${plain}&get-server-public-key=true`))).toHaveLength(1);
  });
});

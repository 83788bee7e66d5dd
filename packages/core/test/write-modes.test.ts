import { daily } from "@segmentstream/partitions";
import fc from "fast-check";
import { afterEach, describe, expect, it, vi } from "vitest";
import { deletion, pipeline, t } from "../src/index.js";
import { failedRun, inMemory, onDisk, statuses, stepError } from "./support.js";

const ITEM = { id: t.int32(), name: t.string().notNull() };
const spelt = (rows: readonly object[]) => rows.map((row) => Object.values(row).join(":")).sort();

afterEach(() => vi.useRealTimers());

describe("mergeOn", () => {
  const merging = (rows: readonly object[]) =>
    pipeline("p").source("items", (s) =>
      s
        .schema(ITEM)
        .mergeOn("id")
        .rows(() => rows as never),
    );

  it("keeps the last row of each key and honours deletions in order, with a version that tells only the content", async () => {
    const change = fc.record({
      id: fc.nat(5),
      name: fc.option(fc.constantFrom("a", "b", "a name too long to be inline")),
    });
    const agrees = fc.asyncProperty(
      fc.array(fc.array(change, { maxLength: 8 }), { minLength: 1, maxLength: 4 }),
      async (runs) => {
        const [place, clean] = [inMemory(), inMemory()];
        const expected = new Map<number, object>();
        for (const changes of runs) {
          await merging(changes.map(({ id, name }) => (name === null ? deletion({ id }) : { id, name }))).run(place);
          for (const row of changes) row.name === null ? expected.delete(row.id) : expected.set(row.id, row);
        }
        expect(spelt(await merging([]).read("items", place))).toEqual(spelt([...expected.values()]));
        await merging([...expected.values()]).run(clean);
        const latest = "select row_count, version from _segmentstream.ledger order by sequence desc limit 1";
        expect(await merging([]).query(latest, place)).toEqual(await merging([]).query(latest, clean));
      },
    );
    await fc.assert(agrees, { seed: 6, numRuns: 15 });
  });

  it("finds the last row among many chunks, from a query too, and deletes by a flag", async () => {
    const place = inMemory();
    const built = pipeline().model("m", (m) =>
      m
        .schema({ id: t.int64(), n: t.int64(), gone: t.boolean() })
        .mergeOn("id", { deleteWhen: "gone" })
        .sql("select range % 3 as id, range as n, range = 299999 as gone from range(300000) order by range"),
    );
    await built.run(place);
    expect(spelt(await built.read("m", place))).toEqual(["0:299997:false", "1:299998:false"]);
  });

  it("refuses null keys, which would add duplicates on every run, and a deletion with no merge", async () => {
    const place = inMemory();
    for (const row of [{ id: null, name: "a" }, deletion({})])
      expect((await stepError(merging([row]).run(place))).code).toBe("null_key");
    const replacing = pipeline().source("s", (s) => s.schema(ITEM).rows(() => [deletion({ id: 1 })] as never));
    expect((await stepError(replacing.run(place))).message).toContain("no mergeOn()");
  });

  it("checks the whole table as it would be published, and changes nothing if that fails", async () => {
    const place = inMemory();
    const checked = (rows: object[]) => merging(rows).check("names", (c) => c.on("items").unique("name"));
    await checked([{ id: 1, name: "a" }]).run(place);
    expect((await stepError(checked([{ id: 2, name: "a" }]).run(place))).code).toBe("check_failed");
    await checked([{ id: 2, name: "b" }]).run(place);
    expect(spelt(await checked([]).read("items", place))).toEqual(["1:a", "2:b"]);
  });
});

describe("scopes", () => {
  const days = daily("2024-01-01").until("2024-01-02");
  const SPEND = { day: t.date().notNull(), account: t.int64().notNull(), cents: t.int32() };
  const spendOf = (cents: Record<string, number | null | "down">) =>
    pipeline("p")
      .source("spend", (s) =>
        s
          .schema(SPEND)
          .partitionBy("day", days)
          .each("account", Object.keys(cents))
          .rows(({ partition, each, clear }) => {
            const value = cents[String(each)];
            if (value === null) clear();
            if (value === "down") throw new Error("down");
            return value === null ? [] : [{ day: partition.first, account: each, cents: value }];
          }),
      )
      .model("copy", (m) => m.from("spend").schema(SPEND).partitionBy("day", days).sql("from spend"));
  const firstDay = { keys: ["2024-01-01"] };

  it("of each have their own commits, and one that is cleared loses only its own rows", async () => {
    const place = inMemory();
    await spendOf({ 1: 10, 2: 20, 3: 30 }).run({ ...place, partitions: "stale" });
    const result = await failedRun(spendOf({ 1: null, 2: "down", 3: 31 }).run({ ...place, partitions: firstDay }));
    expect(Object.values(statuses(result))).toEqual(["succeeded", "failed", "succeeded", "skipped"]);
    expect(result.steps[1]?.error?.message).toBe('Source "spend" (2024-01-01, "2") threw: down');
    expect(spelt(await spendOf({}).read("spend", place)).slice(0, 3)).toEqual([
      "2024-01-01:2:20",
      "2024-01-01:3:31",
      "2024-01-02:1:10",
    ]);
  });

  it("that are new are stale alone, and until they are built their days are no input", async () => {
    const place = inMemory();
    await spendOf({ 1: 10 }).run({ ...place, partitions: "stale" });
    const more = spendOf({ 1: 10, 2: null });
    expect((await stepError(more.run({ ...place, select: ["copy"], partitions: firstDay }))).code).toBe(
      "missing_input",
    );
    expect(statuses(await more.run({ ...place, partitions: "stale" }))).toEqual({
      "spend[2024-01-01]{account=2}": "succeeded",
      "spend[2024-01-02]{account=2}": "succeeded",
      "copy[2024-01-01]": "reused",
      "copy[2024-01-02]": "reused",
    });
  });

  it("keep a merge's keys and deletions to their own value", async () => {
    const place = inMemory();
    const merging = (rows: (name: string) => object[]) =>
      pipeline("p").source("s", (s) =>
        s
          .schema(ITEM)
          .each("name", ["a", "b"])
          .mergeOn("id")
          .rows(({ each }) => rows(each) as never),
      );
    await merging((name) => [{ id: 1, name }]).run(place);
    await merging((name) => (name === "a" ? [deletion({ id: 1 })] : [])).run(place);
    expect(await merging(() => []).read("s", place)).toEqual([{ id: 1, name: "b" }]);
  });

  it("refuse a row of another value", async () => {
    const stray = pipeline().source("s", (s) =>
      s
        .schema(ITEM)
        .each("name", ["o'hara"])
        .rows(() => [{ name: "other" }]),
    );
    expect((await stepError(stray.run(inMemory()))).code).toBe("outside_scope");
  });

  it("of replaceBy are those that have rows or are cleared, within the step's days", async () => {
    const place = inMemory();
    const giving = (cents: number, accounts: number[], cleared: bigint[] = []) =>
      pipeline("p").source("spend", (s) =>
        s
          .schema(SPEND)
          .partitionBy("day", days)
          .replaceBy("account")
          .rows(({ partition, clear }) => {
            for (const account of cleared) clear({ account });
            return accounts.map((account) => ({ day: partition.first, account, cents }));
          }),
      );
    await giving(1, [1, 2, 3]).run({ ...place, partitions: "stale" });
    await giving(2, [1], [2n]).run({ ...place, partitions: firstDay });
    expect(spelt(await giving(0, []).read("spend", place))).toEqual([
      "2024-01-01:1:2",
      "2024-01-01:3:1",
      "2024-01-02:1:1",
      "2024-01-02:2:1",
      "2024-01-02:3:1",
    ]);
  });
});

describe("history", () => {
  const PERSON = { id: t.int32(), plan: t.string(), tags: t.array(t.string()), seen: t.int32() };
  const people = (rows: readonly object[], track?: ("plan" | "tags")[]) =>
    pipeline("p").source("people", (s) =>
      s
        .schema(PERSON)
        .allowEmpty()
        .history({ key: ["id"], ...(track && { track }) })
        .rows(() => rows),
    );

  it("reconstructs every earlier state of a randomly changing table, even if the clock stands still or goes back", async () => {
    const row = fc.record({
      id: fc.nat(3),
      plan: fc.option(fc.constantFrom("free", "pro")),
      tags: fc.option(fc.subarray(["a"])),
      seen: fc.constant(null),
    });
    const states = fc.array(
      fc.tuple(fc.uniqueArray(row, { selector: ({ id }) => id }), fc.constantFrom(-1000, 0, 1000, 1000)),
      { minLength: 2, maxLength: 6 },
    );
    const remembers = fc.asyncProperty(states, async (runs) => {
      vi.useFakeTimers({ toFake: ["Date"], now: new Date("2024-01-01T00:00:00Z") });
      const place = inMemory();
      const read = () => people([]).read("people", place);
      const moments: string[] = [];
      for (const [rows, tick] of runs) {
        vi.setSystemTime(Date.now() + tick);
        await people(rows).run(place);
        const versions = await read();
        moments.push(
          versions
            .map((version) => version.valid_to ?? version.valid_from)
            .sort()
            .at(-1) ?? "",
        );
        await people(rows).run(place);
        expect(await read()).toEqual(versions);
      }
      const versions = await read();
      for (const [index, at] of moments.entries()) {
        const then = versions.filter(
          ({ valid_from, valid_to }) => valid_from <= at && (valid_to === null || at < valid_to),
        );
        const byId = (rows: readonly { id: number | null }[]) => rows.toSorted((a, b) => Number(a.id) - Number(b.id));
        expect(byId(then.map(({ valid_from, valid_to, ...rest }) => rest))).toEqual(byId(runs[index]?.[0] ?? []));
      }
    });
    await fc.assert(remembers, { seed: 7, numRuns: 12 });
  });

  it("keeps untracked columns current without a new version, and fails on duplicate keys", async () => {
    const place = inMemory();
    await people([{ id: 1, plan: "free", seen: 1 }], ["plan"]).run(place);
    await people([{ id: 1, plan: "free", seen: 2, tags: ["x"] }], ["plan"]).run(place);
    const { startedAt } = await people([{ id: 1, plan: "pro", seen: 3 }], ["plan"]).run(place);
    expect((await stepError(people([{ id: 1 }, { id: 1 }]).run(place))).code).toBe("duplicate_key");
    const at = startedAt.replace("Z", "000Z");
    expect(await people([]).read("people", place)).toMatchObject([
      { plan: "free", seen: 2, tags: ["x"], valid_to: at },
      { plan: "pro", valid_from: at, valid_to: null },
    ]);
  });
});

describe("a model that keeps rows", () => {
  const counting = (columns: object = {}, more = "") =>
    pipeline("p").model("m", (m) =>
      m
        .schema({ n: t.int64(), ...columns })
        .append()
        .sql(`select coalesce(max(n), 0) + 1 as n ${more} from previous`),
    );

  it("reads its own as previous: empty at first and in a full refresh, and with a column that is being added", async () => {
    const place = inMemory();
    await counting().run(place);
    const wider = counting({ notes: t.int64() }, ", count(notes) as notes");
    await wider.run(place);
    await wider.run(place);
    expect(spelt(await wider.read("m", place))).toEqual(["1:", "2:0", "3:1"]);
    await expect(wider.run({ ...place, fullRefresh: true })).rejects.toThrow("would lose 3 rows");
    await wider.run({ ...place, fullRefresh: true, yes: true });
    expect(spelt(await wider.read("m", place))).toEqual(["1:0"]);
  });
});

describe("a full refresh", () => {
  const items = (ids: number[], isProtected = false) =>
    pipeline("p")
      .source("items", (s) =>
        (isProtected ? s.protect() : s)
          .schema(ITEM)
          .mergeOn("id")
          .rows(() => ids.map((id) => ({ id, name: `of ${ids.length}` }))),
      )
      .model("copy", (m) => m.from("items").schema(ITEM).sql("from items"));
  const tablesIn = async (place: object) =>
    (await pipeline().query("select table_name from duckdb_tables() where table_name like '%items'", place)).rows;

  it("needs yes only for rows that it did not rebuild, keeps users' views, and leaves no draft", async () => {
    const { place, outside } = onDisk();
    await items([1, 2]).run(place);
    await outside("create view mine as from bronze.items");
    await items([1, 2, 3]).run({ ...place, fullRefresh: true });
    const refused = await failedRun(items([1]).run({ ...place, fullRefresh: true }));
    expect([statuses(refused), refused.steps[1]?.error?.code]).toEqual([
      { items: "succeeded", "items(swap)": "failed", copy: "skipped" },
      "would_discard",
    ]);
    expect([(await pipeline().query("from mine", place)).rows.length, await tablesIn(place)]).toEqual([
      3,
      [{ table_name: "items" }],
    ]);
    await items([1]).run({ ...place, fullRefresh: true, yes: true });
    expect(spelt(await items([]).read("copy", place))).toEqual(["1:of 1"]);
    expect((await items([1]).status(place)).assets.map(({ state }) => state)).toEqual(["fresh", "fresh"]);
  });

  it("never touches a protected table", async () => {
    const place = inMemory();
    await items([1, 2]).run(place);
    expect(statuses(await items([3], true).run({ ...place, fullRefresh: true, yes: true }))).toEqual({
      copy: "succeeded",
    });
    expect(spelt(await items([]).read("items", place))).toEqual(["1:of 2", "2:of 2"]);
  });

  it("shows the old days until every new one is built", async () => {
    const days = daily("2024-01-01").until("2024-01-03");
    const place = inMemory();
    const numbers = (n: number, failing = "") =>
      pipeline("p").source("numbers", (s) =>
        s
          .schema({ day: t.date(), n: t.int8() })
          .partitionBy("day", days)
          .rows(({ partition: { first } }) => [{ day: first, n: first === failing ? 0.5 : n }]),
      );
    const all = { ...place, partitions: { latest: 3 } };
    await numbers(1).run(all);
    await failedRun(numbers(2, "2024-01-02").run({ ...all, fullRefresh: true }));
    expect((await numbers(0).read("numbers", place)).map(({ n }) => n)).toEqual([1, 1, 1]);
    await numbers(3).run({ ...all, fullRefresh: true });
    expect((await numbers(0).read("numbers", place)).map(({ n }) => n)).toEqual([3, 3, 3]);
  });
});

it("publishes a view that follows its input, is checked first, and can become a table and back", async () => {
  const place = inMemory();
  const built = (n: number, isView: boolean) =>
    pipeline("p")
      .source("s", (s) => s.schema({ n: t.int32() }).rows(() => [{ n }]))
      .model("v", (m) => (isView ? m.view() : m).from("s").schema({ n: t.int32() }).sql("select n / 2 as n from s"));
  for (const isView of [true, false, true]) {
    await built(2, isView).run(place);
    await built(4, isView).run({ ...place, select: ["s"] });
    expect(await built(0, isView).read("v", place)).toEqual([{ n: isView ? 2 : 1 }]);
  }
  expect((await stepError(built(3, true).run(place))).code).toBe("invalid_value");
});

it("holds an external to its notNull()", async () => {
  const { place, outside } = onDisk();
  await outside("create schema raw; create table raw.people as select null::bigint as id");
  const built = pipeline()
    .external("people", (e) => e.table("raw.people").schema({ id: t.int64().notNull() }))
    .model("copy", (m) => m.from("people").schema({ id: t.int64() }).sql("from people"));
  expect(await stepError(built.run(place))).toMatchObject({
    code: "invalid_value",
    subject: { input: "people", column: "id" },
  });
});

describe("another write mode", () => {
  type Mode = (source: never) => unknown;
  const days = daily("2024-01-01").until("2024-01-01");
  const under = (mode: Mode, ...ids: number[]) =>
    pipeline("p").source("s", (s) =>
      (mode(s.schema({ id: t.int32(), day: t.date() }) as never) as typeof s).rows((() =>
        ids.map((id) => ({ id, day: "2024-01-01" }))) as never),
    );
  const calling =
    (method: string, ...args: unknown[]): Mode =>
    (source) =>
      (source[method] as (...all: unknown[]) => unknown)(...args);
  const plain = calling("description", "replaced");

  it.each([
    ["append"],
    ["mergeOn", "id"],
    ["history", { key: ["id"] }],
    ["replaceBy", "id"],
    ["partitionBy", "day", days],
  ] as [string, ...unknown[]][])("does not discard what %s gathered without a yes", async (method, ...args) => {
    const place = inMemory();
    await under(calling(method, ...args), 1, 2).run({ ...place, partitions: "stale" });
    for (const options of [{}, { fullRefresh: true }, { yes: true }])
      expect((await stepError(under(plain, 3).run({ ...place, ...options }))).code).toBe("would_discard");
    expect((await under(plain).query("select id from bronze.s", place)).rows).toHaveLength(2);
    await under(plain, 3).run({ ...place, fullRefresh: true, yes: true });
    await under(plain, 4).run(place);
    expect(await under(plain).read("s", place)).toMatchObject([{ id: 4 }]);
  });

  it("merges only into rows that its key tells apart", async () => {
    const place = inMemory();
    await under(calling("append"), 1, 1, 2).run(place);
    expect((await stepError(under(calling("mergeOn", "id"), 2).run(place))).code).toBe("duplicate_key");
    await under(calling("mergeOn", "id"), 1).run(place);
    expect(await under(plain).read("s", place)).toHaveLength(2);
  });
});

it.each([
  ["append", "each"],
  ["mergeOn", "each"],
  ["history", "each"],
  ["history", "mergeOn"],
] as const)("a full refresh needs yes to discard what %s gathered, once the table has %s", async (before, after) => {
  const place = inMemory();
  const built = (mode: typeof before | typeof after) =>
    pipeline("p").source("rows", (s) => {
      const base = s.schema({ id: t.int32() });
      const modes = {
        append: base.append(),
        mergeOn: base.mergeOn("id"),
        history: base.history({ key: ["id"] }),
        each: base.each("id", [1]),
      };
      return (modes[mode] as typeof base).rows(() => [{ id: 1 }]);
    });
  await built(before).run(place);
  await expect(built(after).run({ ...place, fullRefresh: true })).rejects.toMatchObject({ code: "would_discard" });
  await built(after).run({ ...place, fullRefresh: true, yes: true });
  expect(await built(after).read("rows", place)).toEqual([{ id: 1 }]);
});

it("history sees a change in a JSON number's last digit, and none in the spacing", async () => {
  const place = inMemory();
  const built = (json: string) =>
    pipeline("p").model("m", (m) =>
      m
        .schema({ id: t.int32(), doc: t.json() })
        .history({ key: ["id"] })
        .sql(`select 1 as id, '${json}' as doc`),
    );
  const fraction = `0.1${"0".repeat(20)}`;
  for (const json of [`{"a":${fraction}1}`, `{ "a": ${fraction}1 }`, `{"a":${fraction}2}`])
    await built(json).run(place);
  const docs = (await built("{}").read("m", place)).map(({ doc }) => JSON.stringify(doc));
  expect(docs.sort()).toEqual([1, 2].map((digit) => `{"a":"${fraction}${digit}"}`));
});

it("a view whose input has lost a column is stale, and works again once it is run", async () => {
  const place = { ...inMemory(), partitions: "stale" } as const;
  const built = (more: object) =>
    pipeline("p")
      .source("rows", (s) => s.schema({ id: t.int32(), ...more }).rows(() => [{ id: 1 }]))
      .model("ids", (m) => m.from("rows").view().schema({ id: t.int32() }).sql("select id from rows"));
  await built({ unused: t.string() }).run(place);
  await built({}).run(place);
  expect(await built({}).read("ids", place)).toEqual([{ id: 1 }]);
});

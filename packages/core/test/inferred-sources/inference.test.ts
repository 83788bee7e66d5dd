import { daily } from "@segmentstream/partitions";
import { type Schema, t } from "@segmentstream/schema";
import { describe, expect, it } from "vitest";
import { deletion, pipeline, type SourceBuilder } from "../../src/index.js";
import { runModel } from "../../src/testing.js";
import { onEveryWarehouse } from "../every-warehouse.js";
import { failedRun, inMemory, onDisk, states, stepError } from "../support.js";
import { logged, rowsOf } from "./support.js";

type Builder = SourceBuilder<unknown, never>;

const giving = (rows: object[], build: (source: Builder) => unknown = (s) => s) =>
  pipeline("shop").source("things", (s) => (build(s as never) as typeof s).rows(() => rows));
const merging = (rows: object[]) => giving(rows, (s) => s.mergeOn("id" as never));

async function schemaAfter(...loads: object[][]): Promise<Schema> {
  const place = inMemory();
  for (const rows of loads) await giving(rows, (s) => s.append()).run(place);
  return (await giving([], (s) => s.append()).discover("things", place)).schema;
}

describe("the types of a first load", () => {
  it.each<[string, unknown[], Schema[string]]>([
    ["n", [1, null, 3], t.int64()],
    ["n", [1, 2n ** 62n], t.int64()],
    ["ratio", [1, 0.123456789], t.float64()],
    ["ratio", [2n, 1 / 30_000], t.float64()],
    ["code", ["1", "2"], t.string()],
    ["n", ["1.5", "2"], t.string()],
    ["on", ["2024-02-29"], t.date()],
    ["at", ["2024-03-01T10:00:00+02:00", new Date(0)], t.timestamp()],
    ["at", ["2024-03-01T10:00:00"], t.string()],
    ["on", ["2024-03-01", "2023-02-29"], t.string()],
    ["flag", [true, false], t.boolean()],
    ["mixed", [1, "a"], t.json()],
    ["tags", [["a"], []], t.array(t.string())],
    ["to", [{ city: "Oslo" }, { floor: 2 }], t.struct({ city: t.string(), floor: t.int64() })],
    ["by_id", [{ 17: "a" }, { 18: "b" }], t.json()],
  ])("%s: %o", async (name, values, type) => {
    const rows = values.map((value) => ({ [name]: value }));
    expect(await schemaAfter(rows)).toEqual({ [name]: type });
  });

  it("are those of all its rows, and not of the first few", async () => {
    const rows = Array.from({ length: 50_000 }, (_, id) =>
      id === 49_999 ? { id, price: 1.25, late: "x" } : { id, price: 1 },
    );
    const place = inMemory();
    await giving(rows).run(place);
    expect((await rowsOf(giving([]), "things", place)).at(-1)).toEqual({ id: 49_999n, price: "1.25", late: "x" });
  });

  it("do not depend on the order of the rows", async () => {
    const values = [
      null,
      1,
      2.5,
      2n ** 60n,
      "a",
      "2024-01-02",
      "2024-01-02T03:04:05Z",
      true,
      [1],
      [2.5],
      [],
      {},
      { a: 1 },
      { b: "x" },
    ];
    let seed = 7;
    function next(below: number): number {
      seed = (seed * 48_271) % 2_147_483_647;
      return seed % below;
    }
    const rows = Array.from({ length: 3 }, (_, id) => ({ id }) as Record<string, unknown>);
    for (let column = 0; column < 300; column++) {
      const near = next(values.length);
      for (const row of rows) if (next(5) > 0) row[`c${column}`] = values[(near + next(3)) % values.length];
    }
    const [forward, backward] = [await schemaAfter(rows), await schemaAfter(rows.toReversed())];
    expect(Object.entries(backward)).toEqual(Object.entries(forward));
    expect(new Set(Object.values(forward).map(({ kind }) => kind)).size).toBeGreaterThan(6);
  });

  it("keep each row as it was given, although the source reuses its object", async () => {
    const place = inMemory();
    const built = pipeline().source("things", (s) =>
      s.rows(function* () {
        const row = { id: 0, inner: { n: 0 } };
        for (; row.id < 3; row.inner.n = ++row.id) yield row;
      }),
    );
    await built.run(place);
    expect(await rowsOf(built, "things", place)).toEqual([0n, 1n, 2n].map((id) => ({ id, inner: { n: id } })));
  });

  it("make json of an object whose keys are ids, and refuse rows that are such objects", async () => {
    const rows = Array.from({ length: 1500 }, (_, n) => ({ [`user_${n}`]: n }));
    expect(await schemaAfter(rows.map((seen) => ({ seen })))).toEqual({ seen: t.json() });
    expect(await stepError(giving(rows).run(inMemory()))).toMatchObject({ code: "too_many_columns" });
  });

  it("refuse two fields that a warehouse cannot tell apart", async () => {
    const error = await stepError(giving([{ id: 1, ID: 2 }]).run(inMemory()));
    expect(error).toMatchObject({ code: "invalid_schema", message: expect.stringMatching(/"ID"|"id"/) });
  });
});

onEveryWarehouse((test) => {
  test("a later load adds columns, also inside a struct, and widens a number", async ({ place }) => {
    await merging([{ id: 1, price: 2, to: { city: "Oslo" } }]).run(place);
    const log = logged();
    await merging([{ id: 2, price: 2.5, to: { floor: 3 }, note: "x" }]).run({ ...place, onEvent: log.onEvent });
    expect(await rowsOf(merging([]), "things", place)).toEqual([
      { id: 1n, price: "2.00", to: { city: "Oslo", floor: null }, note: null },
      { id: 2n, price: "2.50", to: { city: null, floor: 3n }, note: "x" },
    ]);
    expect(log.lines.join("\n")).toMatch(/gained the columns.*"note"/);
    expect(await states(merging([]), place)).toEqual({ things: "fresh" });
  });

  test("integers that meet a fraction become what they would in one load, and keep every digit", async ({ place }) => {
    const first = { id: 1, at: 1_700_000_000, ctr: 0, price: 1, line_no: 1, to: { km: 2 } };
    const later = {
      id: 2,
      at: 1_700_000_000.000123,
      ctr: 1 / 30_000,
      price: 0.1 + 0.2,
      line_no: 1.0000000001,
      to: { km: 2.5 },
    };
    for (const row of [first, later]) await merging([row]).run(place);
    expect(await rowsOf(merging([]), "things", place)).toEqual([
      { ...first, id: 1n, price: "1.00", line_no: "1.0000000000" },
      { ...later, id: 2n, price: "0.30", line_no: "1.0000000001" },
    ]);
  });

  test("integers that a float would round do not become one", async ({ place }) => {
    await merging([{ id: 1, n: 2n ** 53n + 1n }]).run(place);
    expect(await stepError(merging([{ id: 2, n: 0.5 }]).run(place))).toMatchObject({ code: "incompatible_schema" });
    expect(await rowsOf(merging([]), "things", place)).toEqual([{ id: 1n, n: 2n ** 53n + 1n }]);
  });

  test("text is never read into a column that was inferred from other values", async ({ place }) => {
    const first = { id: 0, n: 1, ratio: 0.5, price: 1.5, flag: true, to: { floor: 1 }, sizes: [1] };
    const texts = [
      { id: "000" },
      { n: "01067" },
      { ratio: "1234567890123456.78" },
      { price: "2.5" },
      { flag: "y" },
      { to: { floor: "2" } },
    ];
    const built = (rows: object[], declared?: Schema) =>
      giving(rows, (s) =>
        (declared ? s.schema(declared, { rest: "infer" }) : s)
          .mergeOn("id" as never)
          .nulls(["-"])
          .deadLetters(),
      );
    await built([first]).run(place);
    const long = { id: 9, n: "-", ratio: "0.10000000000000001" };
    await built([...texts.map((text, index) => ({ id: index + 1, ...text })), long]).run(place);
    const ids = async () => (await rowsOf(built([]), "things", place)).map(({ id, n }) => [id, n]);
    const letters = await built([]).listDeadLetters(place);
    expect(letters.map(({ column }) => column).sort()).toEqual(["flag", "id", "n", "price", "ratio", "to.floor"]);
    expect(letters.find(({ column }) => column === "n")).toMatchObject({
      raw: '{"id":2,"n":"01067"}',
      reason: expect.stringContaining("is text"),
    });
    await built([]).replayDeadLetters(place);
    expect(await ids()).toEqual([
      [0n, 1n],
      [9n, null],
    ]);
    await built([], { n: t.int64() }).replayDeadLetters(place);
    expect(await ids()).toEqual([
      [0n, 1n],
      [2n, 1067n],
      [9n, null],
    ]);
  });

  test("a full refresh infers anew the columns of a source that each run replaces", async ({ place }) => {
    await giving([{ id: 1, zip: 10115, gone: 1 }]).run(place);
    await giving([{ id: 1, zip: "01067" }]).run({ ...place, fullRefresh: true });
    expect(await rowsOf(giving([]), "things", place)).toEqual([{ id: 1n, zip: "01067" }]);
  });

  test("arrays and odd names inside a struct load whole, in whatever type the warehouse has for them", async ({
    place,
  }) => {
    const rows = [
      { id: 1, tags: ["a", null], grid: [["b"], []], to: { "post code": "x" }, more: { list: [] } },
      { id: 2, tags: null, grid: [], to: null, more: { list: ["c"] } },
    ];
    for (const row of rows) await merging([row]).run(place);
    expect(await rowsOf(merging([]), "things", place)).toEqual(rows.map((row) => ({ ...row, id: BigInt(row.id) })));
  });

  test("models follow in the first run, and a new column flows through in the run that brings it", async ({
    place,
  }) => {
    const shop = (rows: object[]) =>
      merging(rows)
        .model("copy", (m) => m.sql("select * from things"))
        .model("shown", (m) => m.view().sql("select * from things"))
        .model("last", (m) => m.from("copy").query((db) => db.selectFrom("copy").selectAll()));
    await shop([{ id: 1 }]).run(place);
    await shop([{ id: 2, note: "x" }]).run(place);
    for (const name of ["copy", "shown", "last"])
      expect(await rowsOf(shop([]), name, place)).toEqual([
        { id: 1n, note: null },
        { id: 2n, note: "x" },
      ]);
    expect(new Set(Object.values(await states(shop([]), place)))).toEqual(new Set(["fresh"]));
  });
});

describe("a value that fits no widening", () => {
  const first = [{ id: 1, n: 1, on: "2024-01-01" }];
  it.each([{ n: "many" }, { n: { a: 1 } }, { n: true }, { on: "soon" }])("fails the step: %o", async (misfit) => {
    const place = inMemory();
    await merging(first).run(place);
    const error = await stepError(merging([{ id: 2, more: 1, ...misfit }]).run(place));
    expect(error.subject.column).toBe(Object.keys(misfit)[0]);
    expect(await rowsOf(merging([]), "things", place)).toEqual([{ id: 1n, n: 1n, on: "2024-01-01" }]);
  });

  it("becomes a dead letter, and the other rows load", async () => {
    const place = inMemory();
    const built = (rows: object[]) => giving(rows, (s) => s.mergeOn("id" as never).deadLetters());
    await built(first).run(place);
    await built([
      { id: 2, n: "many" },
      { id: 3, n: 1.5 },
    ]).run(place);
    expect((await rowsOf(built([]), "things", place)).map(({ n }) => n)).toEqual([1, 1.5]);
    expect(await built([]).listDeadLetters(place)).toMatchObject([{ column: "n" }]);
  });

  it("gets its own type in a full refresh", async () => {
    const place = inMemory();
    await merging(first).run(place);
    await merging([{ id: 2, n: "many" }]).run({ ...place, fullRefresh: true, yes: true });
    expect(await rowsOf(merging([]), "things", place)).toEqual([{ id: 2n, n: "many" }]);
  });
});

describe("a column that widens", () => {
  const days = daily("2024-01-01").until("2024-01-02");

  it("does so among partitions that load side by side, where text is a misfit still", async () => {
    const place = inMemory();
    const values: Record<string, unknown> = { "2024-01-01": 0, "2024-01-02": 2.5, "2024-01-03": "07" };
    const built = pipeline().source("things", (s) =>
      s
        .partitionBy("day", daily("2024-01-01").until("2024-01-03"))
        .deadLetters()
        .rows(({ partition: { first } }) => [{ day: first, id: Number(first.at(-1)), n: values[first] }]),
    );
    await built.run({ ...place, partitions: "stale", concurrency: 3 });
    expect((await rowsOf(built, "things", place)).map(({ n }) => n)).toEqual([0, 2.5]);
    expect(await built.listDeadLetters(place)).toMatchObject([{ column: "n" }]);
  });

  it("makes stale the earlier partitions of just the models that name it", async () => {
    const place = inMemory();
    const built = pipeline()
      .source("things", (s) =>
        s
          .partitionBy("day", days)
          .rows(({ partition: { first } }) => [{ day: first, id: 1, n: first.endsWith("1") ? 7 : 2.5 }]),
      )
      .model("labels", (m) => m.partitionBy("day", days).sql("select day, cast(n as varchar) as label from things"))
      .model("ids", (m) => m.partitionBy("day", days).sql("select day, id from things"));
    for (const day of ["2024-01-01", "2024-01-02"]) await built.run({ ...place, partitions: { from: day, to: day } });
    const { steps } = await built.plan({ ...place, partitions: "stale" });
    expect(steps.map(({ id }) => id)).toEqual(["labels[2024-01-01]"]);
  });

  it("makes outdated the rows that a model has gathered from it", async () => {
    const place = inMemory();
    const built = (rows: object[]) =>
      merging(rows).model("labels", (m) => m.mergeOn("id").sql("select id, cast(n as varchar) as label from things"));
    await built([{ id: 1, n: 42 }]).run(place);
    await built([{ id: 2, n: 42.5 }]).run(place);
    expect(await states(built([]), place)).toEqual({ things: "fresh", labels: "outdated" });
  });
});

describe("text at the origin", () => {
  it("is refused where a reader has told of numbers before", async () => {
    const place = inMemory();
    const told = (zip: Schema[string]) =>
      pipeline().source("things", (s) =>
        s.load({
          describe: () => ({}),
          async *open({ evolve }) {
            evolve?.({ zip });
            yield { data: { rows: [{ zip: "01067" }] } };
          },
        }),
      );
    await told(t.int64()).run(place);
    expect(await stepError(told(t.string()).run(place))).toMatchObject({ code: "incompatible_schema" });
    await told(t.string()).run({ ...place, fullRefresh: true });
    expect(await rowsOf(told(t.string()), "things", place)).toEqual([{ zip: "01067" }]);
  });

  const withCursor = (at: string, declared?: Schema) =>
    giving([{ id: 1, at }], (s) =>
      (declared ? s.schema(declared, { rest: "infer" }) : s).mergeOn("id" as never).incremental("at" as never),
    );
  it.each(["9", "2024-01-01T10:00:00.1234567+02:00", "1 Jan 2024"])(
    "is no cursor until it is declared: %s",
    async (at) => {
      expect(await stepError(withCursor(at).run(inMemory()))).toMatchObject({
        code: "invalid_schema",
        subject: { column: "at" },
      });
      expect((await withCursor(at, { at: t.string() }).run(inMemory())).status).toBe("succeeded");
    },
  );

  it("is a cursor if it is a local time", async () => {
    expect((await withCursor("2024-01-01 10:00:00").run(inMemory())).status).toBe("succeeded");
  });
});

describe("the other methods of a source", () => {
  it("incremental keeps its cursor, and deletions apply", async () => {
    const [place, starts] = [inMemory(), [] as unknown[]];
    const built = (rows: object[]) =>
      pipeline().source("things", (s) =>
        s
          .mergeOn("id")
          .incremental("at")
          .rows(({ cursor }) => (starts.push(cursor.start) ? rows : [])),
      );
    await built([1, 2].map((id) => ({ id, at: `2024-01-0${id}T00:00:00Z` }))).run(place);
    await built([deletion({ id: 1 }), { id: 3, at: "2024-01-03T00:00:00Z", more: true }]).run(place);
    await built([]).run(place);
    expect(starts.map((start) => String(start).slice(0, 10))).toEqual([
      expect.stringMatching(/null|undefined/),
      "2024-01-02",
      "2024-01-03",
    ]);
    expect((await rowsOf(built([]), "things", place)).map(({ id }) => id)).toEqual([2n, 3n]);
  });

  it.each([6, 1])("partitions each add their own column, %i at a time", async (maxActiveKeys) => {
    const place = onDisk().place;
    const built = pipeline()
      .source("things", (s) =>
        s.partitionBy("day", daily("2024-01-01").until("2024-01-06")).rows(({ partition: { first } }) => {
          const id = Number(first.slice(-2));
          return [{ id, day: first, [`c${id}`]: id }];
        }),
      )
      .model("copy", (m) => m.partitionBy("day", daily("2024-01-01").until("2024-01-06")).sql("select * from things"))
      .group("both", { assets: ["things", "copy"], maxActiveKeys });
    const partitions = { from: "2024-01-01", to: "2024-01-06" };
    await built.run({ ...place, partitions, concurrency: 6 });
    expect((await built.plan({ ...place, partitions: "stale" })).steps).toEqual([]);
    const rows = await rowsOf(built, "copy", place);
    expect(rows.map((row) => [Object.keys(row).length, row[`c${row.id}`]])).toEqual(
      [1n, 2n, 3n, 4n, 5n, 6n].map((id) => [8, id]),
    );
  });

  describe("when a later day brings a column", () => {
    const days = daily("2024-01-01").until("2024-01-02");
    const rows = ({ partition: { first: day } }: { partition: { first: string } }) => [
      day.endsWith("1") ? { id: 1, day } : { id: 2, day, note: "x" },
    ];
    const built = pipeline()
      .source("things", (s) => s.partitionBy("day", days).rows(rows))
      .model("by_day", (m) => m.partitionBy("day", days).sql("select * from things"))
      .model("merged", (m) => m.fromAll("things").mergeOn("id").sql("select * from things"));
    async function loaded() {
      const place = inMemory();
      for (const day of ["2024-01-01", "2024-01-02"]) await built.run({ ...place, partitions: { from: day, to: day } });
      return place;
    }

    it("models that keep rows take it, and say that their older rows were made without it", async () => {
      const place = await loaded();
      for (const name of ["by_day", "merged"])
        expect((await rowsOf(built, name, place)).map(({ note }) => note)).toEqual([null, "x"]);
      expect(await states(built, place)).toEqual({ things: "fresh", by_day: "stale", merged: "outdated" });
    });

    it("pinning leaves the earlier day fresh, unless the schema has more than the table", async () => {
      const place = await loaded();
      const { schema } = await built.discover("things", place);
      const pinned = (columns: Schema) =>
        pipeline().source("things", (s) => s.schema(columns).partitionBy("day", days).rows(rows));
      expect(await states(pinned(schema), place)).toEqual({ things: "fresh" });
      expect(await states(pinned({ ...schema, more: t.string() }), place)).toEqual({ things: "outdated" });
    });
  });

  it("each gives its column to every row", async () => {
    const place = inMemory();
    const built = pipeline().source("things", (s) =>
      s.each("shop", ["a", "b"]).rows(({ each }) => [{ id: each === "a" ? 1 : 2, shop: each, [each]: true }]),
    );
    await built.run(place);
    expect(await rowsOf(built, "things", place)).toEqual([
      { id: 1n, shop: "a", a: true, b: null },
      { id: 2n, shop: "b", a: null, b: true },
    ]);
  });

  it("a check stops the first load, and one on a column that never comes is an error", async () => {
    const checked = (column: string) => giving([{ id: 1 }, { id: 1 }]).check("c", (c) => c.on("things").unique(column));
    expect(await stepError(checked("id").run(inMemory()))).toMatchObject({ code: "check_failed" });
    expect(await stepError(checked("idd").run(inMemory()))).toMatchObject({ code: "unknown_column" });
  });

  it("a key that no row has is an error", async () => {
    const place = inMemory();
    expect((await stepError(merging([{ ID_: 1 }]).run(place))).message).toContain("id");
  });

  it('rest: "infer" holds the declared columns to their types', async () => {
    const place = inMemory();
    const built = (rows: object[]) =>
      giving(rows, (s) => s.schema({ id: t.int32().notNull(), spend: t.decimal(9, 2) }, { rest: "infer" }));
    await built([{ id: 1, spend: "1.5", note: "x" }]).run(place);
    expect(await rowsOf(built([]), "things", place)).toEqual([{ id: 1, spend: "1.50", note: "x" }]);
    expect(await stepError(built([{ id: 1.5, spend: "1" }]).run(place))).toMatchObject({ subject: { column: "id" } });
  });
});

describe("before its first row", () => {
  const shop = (rows: object[]) => giving(rows).model("copy", (m) => m.sql("select id from things"));

  it("a pipeline is valid and missing, and what reads it alone is refused with the way on", async () => {
    const place = inMemory();
    expect(shop([]).validate(place)).toEqual([]);
    expect(await states(shop([]), place)).toEqual({ things: "missing", copy: "missing" });
    await expect(shop([]).run({ ...place, select: ["copy"] })).rejects.toMatchObject({
      problems: [{ code: "not_loaded" }],
    });
    await expect(shop([]).read("things", place)).rejects.toThrow("has not loaded a row yet");
  });

  it("an empty load makes no table, and what follows does not pass for built", async () => {
    const place = inMemory();
    const { steps } = await failedRun(shop([]).run(place));
    expect(steps.at(-1)).toMatchObject({ asset: "copy", status: "failed", error: { code: "not_loaded" } });
    await shop([{ id: 1 }]).run({ ...place, partitions: "stale" });
    expect(await rowsOf(shop([]), "copy", place)).toEqual([{ id: 1n }]);
  });

  it("a model that names a column which does not come fails its own step", async () => {
    const { steps } = await failedRun(shop([{ other: 1 }]).run(inMemory()));
    expect(steps).toMatchObject([{ status: "succeeded" }, { status: "failed", error: { code: "unknown_column" } }]);
  });

  it("a model can be tested on rows", async () => {
    expect(await runModel(shop([]), "copy", { inputs: { things: [{ id: 4 }] } })).toEqual([{ id: 4n }]);
  });

  it("discover samples it", async () => {
    for (const name of ["things", "copy"] as const)
      expect((await shop([{ id: 1 }]).discover(name, inMemory())).schema).toEqual({ id: t.int64() });
  });
});

it("a number goes on gaining places and digits", async () => {
  const place = inMemory();
  for (const [id, price] of [1, 1.5, 0.125, 2n ** 70n, 0.0625].entries()) await merging([{ id, price }]).run(place);
  const numbers = (await rowsOf(merging([]), "things", place)).map(({ price }) => price);
  expect(numbers).toEqual(["1.0000", "1.5000", "0.1250", `${2n ** 70n}.0000`, "0.0625"]);
});

it("a source that drops its schema keeps its rows and types, and no longer needs a value", async () => {
  const place = inMemory();
  await giving([{ id: 1, n: 1 }], (s) => s.schema({ id: t.int32(), n: t.int8().notNull() }).mergeOn("id")).run(place);
  await merging([{ id: 2, note: "x" }]).run(place);
  expect(await rowsOf(merging([]), "things", place)).toEqual([
    { id: 1, n: 1, note: null },
    { id: 2, n: null, note: "x" },
  ]);
});

it("pinning the stored schema rebuilds nothing", async () => {
  const place = inMemory();
  const rows = [{ id: 1, to: { city: "Oslo", floor: null }, note: null }];
  await merging(rows).run(place);
  const { schema, notes } = await merging([]).discover("things", place);
  expect(notes.map(({ column }) => column)).toEqual(["to.floor", "note"]);
  const pinned = giving(rows, (s) => s.schema(schema).mergeOn("id"));
  expect(await states(pinned, place)).toEqual({ things: "fresh" });
  await pinned.run(place);
  expect(await rowsOf(pinned, "things", place)).toEqual([{ ...rows[0], id: 1n }]);
});

describe("a preview", () => {
  const shop = (rows: object[], sql = "select * from things") => merging(rows).model("copy", (m) => m.sql(sql));

  it("builds a new source and what reads it, and can be promoted", async () => {
    const { place } = onDisk();
    const { diff } = await shop([{ id: 1 }]).createPreview("new", { ...place, select: ["things", "copy"] });
    expect(diff).toMatchObject({ notes: [], assets: [{ asset: "things" }, { asset: "copy" }] });
    await shop([]).promote("new", place);
    expect(await rowsOf(shop([]), "copy", place)).toEqual([{ id: 1n }]);
    expect(await states(shop([]), place)).toEqual({ things: "fresh", copy: "fresh" });
  });

  it.each(["select * from things", "select id, note from things"])(
    "keeps a new column from production until then: %s",
    async (sql) => {
      const { place } = onDisk();
      await shop([{ id: 1 }]).run(place);
      await shop([{ id: 1, note: "x" }], sql).createPreview("wider", { ...place, select: ["things", "copy"] });
      expect(await rowsOf(shop([]), "copy", place)).toEqual([{ id: 1n }]);
      await shop([], sql).promote("wider", place);
      expect(await rowsOf(shop([], sql), "copy", place)).toEqual([{ id: 1n, note: "x" }]);
      expect(await states(shop([], sql), place)).toEqual({ things: "fresh", copy: "fresh" });
    },
  );
});

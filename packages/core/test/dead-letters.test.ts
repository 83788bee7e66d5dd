import { daily } from "@segmentstream/partitions";
import fc from "fast-check";
import { expect, it } from "vitest";
import { type ColumnType, type Destination, deletion, pipeline, t } from "../src/index.js";
import { inMemory, stepError } from "./support.js";

const sourceOf = (
  n: ColumnType,
  rows: readonly unknown[],
  mode: "replace" | "merge" | "append" = "replace",
  more: object = {},
) =>
  pipeline("p").source("s", (s) => {
    const base = s.schema({ id: t.int8(), n, ...more }).deadLetters({ max: 5 });
    return ((mode === "merge" ? base.mergeOn("id") : mode === "append" ? base.append() : base) as typeof base).rows(
      () => rows as never,
    );
  });
const spelt = (rows: readonly object[]) => rows.map((row) => Object.values(row).join(":")).sort();

it("loads every good row exactly and keeps every bad one, wherever in a row the fault is", async () => {
  const text = fc.constantFrom("short", "long enough to be stored apart", "é");
  const maybe = <Good>(good: fc.Arbitrary<Good>) =>
    fc.oneof({ weight: 12, arbitrary: fc.option(good) }, { weight: 1, arbitrary: fc.constant(0.5) });
  const row = fc.record({
    a: maybe(text),
    list: maybe(fc.array(maybe(fc.array(maybe(text), { maxLength: 2 })), { maxLength: 2 })),
    place: maybe(fc.record({ city: maybe(text) })),
    z: maybe(fc.nat(9)),
  });
  const schema = {
    a: t.string(),
    list: t.array(t.array(t.string())),
    place: t.struct({ city: t.string() }),
    z: t.int8(),
  };
  const place = inMemory();
  for (const length of [40, 5000]) {
    const rows = fc.sample(row, { seed: length, numRuns: length });
    const built = pipeline("p").source("s", (s) =>
      s
        .schema(schema)
        .deadLetters({ max: length })
        .rows(() => rows as never),
    );
    const { steps } = await built.run(place);
    const isBad = (value: unknown) => JSON.stringify(value).includes("0.5");
    expect(await built.read("s", place)).toEqual(rows.filter((each) => !isBad(each)));
    expect((await built.listDeadLetters(place)).map(({ raw }) => JSON.parse(raw))).toEqual(rows.filter(isBad));
    expect((steps[0]?.rows as number) + (steps[0]?.deadLetters as number)).toBe(length);
  }
});

it("says what, where, why and when, and fails past the max with nothing changed", async () => {
  const place = inMemory();
  const built = sourceOf(t.int8(), [{ id: 1, n: 1 }, { id: 2, n: 300 }, "text", { id: 3, n: Number.NaN }]);
  const { runId } = await built.run(place);
  const letters = await built.listDeadLetters(place);
  expect(letters).toMatchObject([
    {
      asset: "s",
      runId,
      origin: "row 2",
      column: "n",
      reason: "300 is outside the range of int8",
      raw: '{"id":2,"n":300}',
    },
    { origin: "row 3", column: null },
    { raw: "{ id: 3, n: NaN }" },
  ]);
  expect((await stepError(sourceOf(t.int8(), Array(6).fill({ n: "x" })).run(place))).code).toBe(
    "too_many_dead_letters",
  );
  expect([await built.listDeadLetters(place), spelt(await built.read("s", place))]).toEqual([letters, ["1:1"]]);
  await pipeline("p")
    .source("s", (s) =>
      s
        .schema({ id: t.int8() })
        .allowEmpty()
        .rows(() => []),
    )
    .run(place);
  expect(await built.listDeadLetters(place)).toEqual([]);
});

it.each(["replace", "append"] as const)(
  "replays into %s what now fits, once, and not a number that had lost digits",
  async (mode) => {
    const place = inMemory();
    await sourceOf(
      t.int8(),
      [
        { id: 1, n: 1 },
        { id: 2, n: 2n ** 62n + 1n },
        { id: 3, n: 2 ** 62 },
      ],
      mode,
    ).run(place);
    const wider = sourceOf(t.int64(), [], mode);
    expect((await wider.replayDeadLetters(place)).steps).toMatchObject([{ rows: 1, deadLetters: 1 }]);
    await wider.replayDeadLetters(place);
    expect(spelt(await wider.read("s", place))).toEqual(["1:1", `2:${2n ** 62n + 1n}`]);
    expect((await wider.status(place)).assets[0]?.state).toBe(mode === "append" ? "outdated" : "stale");
  },
);

it("replays over an older row, never over a newer one, and lists a record that is read again once", async () => {
  const place = inMemory();
  const merging = (rows: object[], n: ColumnType = t.int8(), id: ColumnType = t.int8()) =>
    sourceOf(n, rows, "merge", { id });
  await merging([{ id: 1, n: 1 }]).run(place);
  const bad = [
    { id: 1, n: 300 },
    { id: 2, n: 300 },
    { id: 3, n: 70_000 },
    { id: 3, n: 300 },
    { id: 400, n: 1 },
  ];
  await merging(bad).run(place);
  await merging(bad).run(place);
  expect(await merging([]).listDeadLetters(place)).toHaveLength(5);
  await merging(
    [
      { id: 2, n: 2 },
      { id: 400, n: 4 },
    ],
    t.int8(),
    t.int16(),
  ).run(place);
  await merging([], t.int16(), t.int16()).replayDeadLetters(place);
  const widest = merging([], t.int32(), t.int16());
  await widest.replayDeadLetters(place);
  expect([spelt(await widest.read("s", place)), await widest.listDeadLetters(place)]).toEqual([
    ["1:300", "2:2", "3:300", "400:4"],
    [],
  ]);
});

it.each(["an array", "pages", "one by one"])(
  "a replay leaves a merge as if every row had fitted at once, from %s",
  async (form) => {
    const [id, n] = [fc.nat(60), fc.oneof(fc.nat(100), fc.integer({ min: 200, max: 900 }))];
    const changes = fc.sample(fc.record({ id, n: fc.option(n) }), { seed: 7, numRuns: 240 });
    const rows = changes.map((row) => (row.n === null ? deletion({ id: row.id }) : row));
    async function* stream() {
      if (form === "pages") for (let at = 0; at < rows.length; at += 50) yield rows.slice(at, at + 50);
      else yield* rows;
    }
    const built = (type: ColumnType) =>
      pipeline("p").source("s", (s) =>
        s
          .schema({ id: t.int8(), n: type })
          .mergeOn("id")
          .deadLetters()
          .rows(() => (form === "an array" ? rows : stream()) as never),
      );
    const [place, wider] = [inMemory(), built(t.int16())];
    await built(t.int8()).run(place);
    await wider.replayDeadLetters(place);
    const last = [...new Map(changes.map((row) => [row.id, row])).values()].filter((row) => row.n !== null);
    expect([spelt(await wider.read("s", place)), await wider.listDeadLetters(place)]).toEqual([spelt(last), []]);
  },
);

it("replaces letters with their days, replays into those days, and mirrors them to a destination", async () => {
  const days = daily("2024-01-01").until("2024-01-03");
  const place = inMemory();
  let mirrored: unknown[] = [];
  const to: Destination = {
    describe: () => "memory",
    async open() {
      const taken: unknown[] = [];
      return {
        async write({ rows }) {
          for await (const page of rows) taken.push(...page.map((letter) => letter.partition));
        },
        commit: async () => {
          mirrored = taken;
        },
        abort: async () => {},
      };
    },
  };
  const built = (n: number, type: ColumnType = t.int8()) =>
    pipeline("p")
      .source("s", (s) =>
        s
          .schema({ day: t.date(), n: type })
          .partitionBy("day", days)
          .batch(2)
          .deadLetters({ to })
          .rows(({ partition }) => partition.keys.map((day) => ({ day, n }) as never)),
      )
      .model("count", (m) => m.fromAll("s").schema({ n: t.int64() }).sql("select sum(n) as n from s"));
  await built(300).run({ ...place, partitions: "stale" });
  await built(1).run({ ...place, partitions: { keys: ["2024-01-02"] } });
  expect(mirrored.sort()).toEqual(["2024-01-01", "2024-01-03"]);
  const wider = built(0, t.int16());
  await wider.replayDeadLetters(place);
  expect([spelt(await wider.read("s", place)), mirrored]).toEqual([
    ["2024-01-01:300", "2024-01-02:1", "2024-01-03:300"],
    [],
  ]);
  expect((await wider.status(place)).assets[1]?.reasons).toMatchObject([{ reason: '"s" changed' }]);
});

it("under replaceBy, a replay does not put a row beside those that it should have replaced", async () => {
  const place = inMemory();
  const built = (type: ColumnType, rows: object[]) =>
    pipeline("p").source("s", (s) =>
      s
        .schema({ account: t.string(), n: type })
        .replaceBy("account")
        .deadLetters()
        .rows(() => rows as never),
    );
  await built(t.int8(), [
    { account: "a", n: 1 },
    { account: "b", n: 2 },
  ]).run(place);
  await built(t.int8(), [{ account: "a", n: 300 }]).run(place);
  await built(t.int32(), []).replayDeadLetters(place);
  expect(await built(t.int32(), []).read("s", place)).toEqual([
    { account: "b", n: 2 },
    { account: "a", n: 300 },
  ]);
});

import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { daily, keySet, type Partitioning } from "@segmentstream/partitions";
import fc from "fast-check";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { folderCache, pipeline, type TaskCache, t } from "../src/index.js";
import { inMemory, scratchFolder, statuses, stepError } from "./support.js";

const regions = keySet(["eu", "us"]);

it("hands results along by key and whole, and to sources, beside tables", async () => {
  const place = inMemory();
  const built = pipeline()
    .source("rates", (s) => s.schema({ rate: t.int32().notNull() }).rows(() => [{ rate: 10 }]))
    .task("fetch", (k) => k.partitionOn(regions).run(({ partition }) => (partition.key === "eu" ? 1 : 2)))
    .task("price", (k) =>
      k
        .from("fetch", "rates")
        .partitionOn(regions)
        .run(async ({ inputs, read }) => inputs.fetch * ((await read("rates"))[0]?.rate ?? 0)),
    )
    .task("gather", (k) => k.from("price").run(({ inputs }) => inputs.price))
    .source("prices", (s) =>
      s
        .from("gather")
        .schema({ region: t.string(), price: t.int32() })
        .rows(({ inputs }) => Object.entries(inputs.gather).map(([region, price]) => ({ region, price }))),
    );
  const { steps, runId } = await built.run({ ...place, partitions: { keys: ["us", "eu"] } });
  expect(await built.read("prices", place)).toEqual([
    { region: "eu", price: 10 },
    { region: "us", price: 20 },
  ]);
  expect(steps.find((step) => step.id === "gather")?.output).toEqual({ eu: 10, us: 20 });
  expect((await built.getRun(runId, place)).steps.filter((step) => "output" in step)).toEqual([]);
  expect((await built.run({ ...place, partitions: "stale" })).steps).toEqual([]);
  await expect(built.run({ ...place, select: ["gather"] })).rejects.toThrow('needs the result of task "price"');
  await expect(built.run({ ...place, partitions: { latest: 1 } })).rejects.toThrow("no ranges");
  await expect(built.run({ ...place, partitions: { keys: ["ue"] } })).rejects.toThrow("not one of the keys");
});

it("reads the same day of a daily table, and under stale runs only for the days that changed", async () => {
  const days = daily("2024-01-01").until("2024-01-03");
  const place = inMemory();
  const sent: string[] = [];
  const built = (n: number) =>
    pipeline()
      .source("s", (s) =>
        s
          .schema({ day: t.date(), n: t.int32() })
          .partitionBy("day", days)
          .rows(({ partition }) => [{ day: partition.first, n }]),
      )
      .task("send", (k) =>
        k
          .from("s")
          .partitionOn(days)
          .run(async ({ partition, read }) => sent.push(`${partition.key}:${(await read("s")).map((row) => row.n)}`)),
      );
  await built(1).run({ ...place, partitions: "stale", concurrency: 1 });
  await built(2).run({ ...place, select: ["s"], partitions: { keys: ["2024-01-02"] } });
  await built(2).run({ ...place, partitions: "stale" });
  expect(sent).toEqual(["2024-01-01:1", "2024-01-02:1", "2024-01-03:1", "2024-01-02:2"]);
});

it("gathers every key's result after any runs, edits and stale runs, cached or not", async () => {
  const days = daily("2024-01-01").until("2024-01-03");
  const DAY = { day: t.date(), n: t.int32() };
  const action = fc.record({
    keys: fc.subarray(days.keys(), { minLength: 1 }),
    n: fc.nat(3),
    only: fc.boolean(),
    stale: fc.boolean(),
  });
  const converges = fc.asyncProperty(
    fc.array(action, { minLength: 1, maxLength: 4 }),
    fc.boolean(),
    async (actions, isCached) => {
      const [place, cache] = [inMemory(), folderCache(scratchFolder())];
      const values: Record<string, number> = Object.fromEntries(days.keys().map((day) => [day, 1]));
      const built = pipeline()
        .source("raw", (s) =>
          s
            .schema(DAY)
            .partitionBy("day", days)
            .rows(({ partition: { first } }) => [{ day: first, n: values[first] }]),
        )
        .task("count", (k) =>
          (isCached ? k.cache(cache) : k)
            .from("raw")
            .partitionOn(days)
            .run(async ({ read }) => (await read("raw"))[0]?.n ?? 0),
        )
        .source("each_day", (s) =>
          s
            .from("count")
            .schema(DAY)
            .partitionBy("day", days)
            .rows(({ partition, inputs }) => [{ day: partition.first, n: inputs.count }]),
        )
        .task("gather", (k) => (isCached ? k.cache(cache) : k).from("count").run(({ inputs }) => inputs.count))
        .source("out", (s) =>
          s
            .from("gather")
            .schema({ all: t.json() })
            .rows(({ inputs }) => [{ all: inputs.gather }]),
        );
      for (const { keys, n, only, stale } of [...actions, { keys: [], n: 0, only: false, stale: true }]) {
        for (const key of keys) values[key] = n;
        if (keys.length > 0) await built.run({ ...place, partitions: { keys }, ...(only && { select: ["raw"] }) });
        if (stale) await built.run({ ...place, partitions: "stale" });
      }
      expect([await built.read("out", place), (await built.plan({ ...place, partitions: "stale" })).steps]).toEqual([
        [{ all: values }],
        [],
      ]);
    },
  );
  await fc.assert(converges, { seed: 8, numRuns: 12 });
});

it("takes a key set of the user's own, with ranges", async () => {
  const months: Partitioning = {
    ...{ domain: "months of 2024", kind: "monthly", keyFormat: "YYYY-MM", hasRanges: true },
    keys: () => ["2024-01", "2024-02", "2024-03"],
    normalize: (key) => key.replace(/-(\d)$/, "-0$1"),
  };
  const built = pipeline().task("close", (k) => k.partitionOn(months).run(() => {}));
  expect((await built.plan({ partitions: { from: "2024-2", to: "2024-3" } })).steps.map((step) => step.id)).toEqual([
    "close[2024-02]",
    "close[2024-03]",
  ]);
  expect((await built.plan({ partitions: { latest: 1 } })).steps.map((step) => step.id)).toEqual(["close[2024-03]"]);
});

describe("a cache", () => {
  const VALUE = { at: new Date(0), big: 2n ** 70n, seen: new Map([["a", 1]]) };
  const cached = (cache: TaskCache, version = 1) =>
    pipeline()
      .params({ size: { type: t.int32(), default: 1 } })
      .resource("api", { rate: { starts: 1, per: "1h" } })
      .task("first", (k) =>
        k
          .version(version)
          .cache(cache)
          .limitedBy("api")
          .run(() => VALUE),
      )
      .task("second", (k) =>
        k
          .from("first")
          .cache(cache)
          .run(({ inputs }) => inputs.first),
      );

  it("reuses a result with no attempt, until the version, a parameter or an input's commit changes", async () => {
    const [place, cache] = [inMemory(), folderCache(scratchFolder())];
    await cached(cache).run(place);
    const types: string[] = [];
    const again = await cached(cache).run({ ...place, onEvent: ({ type }) => types.push(type) });
    expect(again.steps).toMatchObject(Array(2).fill({ status: "reused", attempts: 0, output: VALUE }));
    expect(types).not.toContain("attempt.started");
    expect(statuses(await cached(cache).run({ ...place, select: ["second"] }))).toEqual({
      first: "reused",
      second: "reused",
    });
    expect((await stepError(cached(cache, 2).run({ ...place, select: ["second"] }))).code).toBe("missing_input");
    expect(statuses(await cached(cache, 2).run(place))).toEqual({ first: "succeeded", second: "succeeded" });
    expect(statuses(await cached(cache, 2).run({ ...place, params: { size: 2 } }))).toEqual({
      first: "succeeded",
      second: "succeeded",
    });
  });

  it("never keeps a result for a day that is not over", async () => {
    const [place, cache] = [inMemory(), folderCache(scratchFolder())];
    vi.useFakeTimers({ toFake: ["Date"], now: new Date("2024-01-01T12:00:00Z") });
    onTestFinished(() => void vi.useRealTimers());
    const built = pipeline().task("t", (k) =>
      k
        .partitionOn(daily("2024-01-01"))
        .cache(cache)
        .run(({ startedAt }) => startedAt.getUTCDate()),
    );
    const output = async () => (await built.run({ ...place, partitions: { keys: ["2024-01-01"] } })).steps[0]?.output;
    const outputs = [await output()];
    for (const day of ["02", "03"]) outputs.push(vi.setSystemTime(`2024-01-${day}T12:00:00Z`) && (await output()));
    expect(outputs).toEqual([1, 2, 2]);
  });

  it("is keyed by the commit of a table that the task reads", async () => {
    const [place, cache] = [inMemory(), folderCache(scratchFolder())];
    const built = pipeline()
      .source("s", (s) => s.schema({ n: t.int32() }).rows(() => [{ n: 1 }]))
      .task("t", (k) =>
        k
          .from("s")
          .cache(cache)
          .run(() => 1),
      );
    await built.run(place);
    expect(statuses(await built.run({ ...place, select: ["t"] }))).toEqual({ t: "reused" });
    expect(statuses(await built.run(place)).t).toBe("succeeded");
  });

  it.each(["resolve", "load", "commit"] as const)("fails the step when its %s does", async (method) => {
    const [place, cache] = [inMemory(), folderCache(scratchFolder())];
    if (method === "load") await cached(cache).run(place);
    const error = await stepError(cached({ ...cache, [method]: () => Promise.reject(new Error("disk")) }).run(place));
    expect(error).toMatchObject({
      code: "cache_failed",
      message: `Task "first": Its cache's ${method}() failed: disk`,
    });
  });

  it("in a folder keeps the first of two racing results, and names a damaged file", async () => {
    const folder = scratchFolder();
    const cache = folderCache(folder);
    const racer = (n: number, own = { ...cache, resolve: async () => undefined } as typeof cache) =>
      pipeline().task("t", (k) => k.cache(own).run(() => n));
    const outputs = await Promise.all([1, 2].map(async (n) => (await racer(n).run(inMemory())).steps[0]?.output));
    expect(outputs[0]).toBe(outputs[1]);
    const files = readdirSync(join(folder, "t"));
    expect(files).toHaveLength(1);
    writeFileSync(join(folder, "t", files[0] as string), "");
    expect((await stepError(racer(1, cache).run(inMemory()))).message).toContain("is damaged");
  });
});

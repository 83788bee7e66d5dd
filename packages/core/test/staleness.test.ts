import { daily } from "@segmentstream/partitions";
import fc from "fast-check";
import { expect, it } from "vitest";
import { type PipelineStatus, pipeline, t } from "../src/index.js";
import { failedRun, inMemory, onDisk, statuses } from "./support.js";

const days = daily("2024-03-28").timezone("Europe/Berlin").until("2024-04-02");
const DAYS = days.keys();
const DAY = { day: t.date().notNull(), n: t.int64() };

interface World {
  values: number[];
  rate: number;
  offset: number;
  version: number;
  failing?: string;
}

const newWorld = (): World => ({ values: [1, 2, 3, 4, 5, 6], rate: 1, offset: 0, version: 1 });

/** A value of 0 is a day with no rows. */
const shopOf = (world: World) =>
  pipeline("shop")
    .source("rates", (s) => s.schema({ rate: t.int64() }).rows(() => [{ rate: world.rate }]))
    .source("sales", (s) =>
      s
        .schema(DAY)
        .version(world.version)
        .allowEmpty()
        .partitionBy("day", days)
        .rows(({ partition: { first } }) => {
          if (first === world.failing) throw new Error("down");
          return [{ day: first, n: world.values[DAYS.indexOf(first)] }].filter(({ n }) => n !== 0);
        }),
    )
    .model("priced", (m) =>
      m
        .from("sales", "rates")
        .schema(DAY)
        .partitionBy("day", days)
        .batch(4)
        .sql(`select day, n * rate + ${world.offset} as n from sales, rates`),
    )
    .model("rolling", (m) =>
      m
        .from("priced", { lookback: 1 })
        .schema(DAY)
        .partitionBy("day", days)
        .batch(2)
        .sql("select day, sum(n) over (order by day range interval 1 day preceding) as n from priced"),
    )
    .model("shown", (m) => m.fromAll("rolling").view().schema(DAY).sql("from rolling"))
    .model("total", (m) => m.from("shown").schema({ n: t.int64() }).sql("select sum(n) as n from shown"));

const notFresh = ({ assets }: PipelineStatus) =>
  Object.fromEntries(
    assets
      .filter(({ state }) => state !== "fresh" && state !== "waiting")
      .map(({ asset, stale, missing }) => [asset, [...stale, ...missing].map((key) => DAYS.indexOf(key))]),
  );

async function built(world: World) {
  const place = inMemory();
  await shopOf(world).run({ ...place, partitions: "stale" });
  return place;
}

it("makes nothing stale when identical rows are loaded again", async () => {
  const world = newWorld();
  const place = await built(world);
  await shopOf(world).run({ ...place, select: ["sales", "rates"], partitions: { latest: 6 } });
  expect(notFresh(await shopOf(world).status(place))).toEqual({});
  expect((await shopOf(world).run({ ...place, partitions: "stale" })).steps).toEqual([]);
});

it("does not let a day look fresh after its input changed, and rebuilds only what that reaches", async () => {
  const world = newWorld();
  const place = await built(world);
  world.values[2] = 30;
  const shop = shopOf(world);
  await shop.run({ ...place, select: ["sales"], partitions: { latest: 6 } });
  expect(notFresh(await shop.status(place))).toEqual({ priced: [2] });
  expect(
    (await shop.plan({ ...place, partitions: "stale" })).steps.map(({ id, reason }) => `${id}: ${reason}`),
  ).toEqual([
    'priced[2024-03-30]: "sales" changed',
    'rolling[2024-03-30..2024-03-31]: "priced" may change',
    'shown: "rolling" may change',
    'total: "shown" may change',
  ]);
  await shop.run({ ...place, select: ["priced"], partitions: "stale" });
  expect(notFresh(await shop.status(place))).toEqual({ rolling: [2, 3] });
  await shop.run({ ...place, select: ["rolling"], partitions: "stale" });
  expect(notFresh(await shop.status(place))).toEqual({ shown: [], total: [] });
});

it("makes an asset stale for a changed query or version, and stops where the rows come out the same", async () => {
  const world = newWorld();
  const place = await built(world);
  expect(notFresh(await shopOf({ ...world, offset: 1 }).status(place))).toEqual({ priced: [0, 1, 2, 3, 4, 5] });
  const shop = shopOf({ ...world, version: 2 });
  expect(notFresh(await shop.status(place))).toEqual({ sales: [0, 1, 2, 3, 4, 5] });
  const { steps } = await shop.run({ ...place, partitions: "stale" });
  expect(new Set(steps.map(({ asset, status, attempts }) => `${asset} ${status} ${attempts}`))).toEqual(
    new Set(["sales succeeded 1", "priced reused 0", "rolling reused 0", "shown reused 0", "total reused 0"]),
  );
});

it("resumes an interrupted backfill with only what is left", async () => {
  const place = inMemory();
  await failedRun(shopOf({ ...newWorld(), failing: DAYS[4] as string }).run({ ...place, partitions: { latest: 6 } }));
  expect(Object.keys(statuses(await shopOf(newWorld()).run({ ...place, partitions: "stale" })))).toEqual([
    "sales[2024-04-01]",
    "priced[2024-04-01]",
    "rolling[2024-04-01..2024-04-02]",
    "shown",
    "total",
  ]);
});

it("exempts an input with stale: false", async () => {
  const place = inMemory();
  const shop = (rate: number) =>
    pipeline("p")
      .source("rates", (s) => s.schema({ n: t.int64() }).rows(() => [{ n: rate }]))
      .model("exempt", (m) => m.from("rates", { stale: false }).schema({ n: t.int64() }).sql("from rates"))
      .model("bound", (m) => m.from("rates").schema({ n: t.int64() }).sql("from rates"));
  await shop(1).run(place);
  await shop(2).run({ ...place, select: ["rates"] });
  expect(notFresh(await shop(2).status(place))).toEqual({ bound: [] });
});

it("finds an external's late rows by its watermark, and otherwise calls it unknown", async () => {
  const { place, outside } = onDisk();
  await outside(
    `create schema raw; create table raw.hits as select timestamptz '2024-03-28 12:00Z' + to_days(range::int) as "at", 1 as load from range(6)`,
  );
  const columns = { at: t.timestamp(), load: t.int32() };
  const site = pipeline("site")
    .external("hits", (e) => e.table("raw.hits").schema(columns).partitionBy("at", days).watermark("load"))
    .external("blind", (e) => e.table("raw.hits").schema(columns))
    .model("counts", (m) =>
      m.from("hits").schema(DAY).partitionBy("day", days).sql("select $first as day, count(*) as n from hits"),
    );
  await site.run({ ...place, partitions: "stale" });
  await outside("insert into raw.hits values ('2024-03-31 22:00Z', 2), ('2024-03-29 22:59Z', 1)");
  const status = await site.status(place);
  expect(notFresh(status)).toEqual({ blind: [], counts: [1, 4] });
  expect(status.assets.map(({ state }) => state)).toEqual(["fresh", "unknown", "stale"]);
});

it("follows an external whose writer keeps the ledger", async () => {
  const world = newWorld();
  const place = await built(world);
  const reader = pipeline("reader")
    .external("sales", (e) => e.schema(DAY).partitionBy("day", days))
    .model("copy", (m) => m.from("sales").schema(DAY).partitionBy("day", days).batch(9).sql("from sales"));
  await reader.run({ ...place, partitions: "stale" });
  world.values[5] = 0;
  await shopOf(world).run({ ...place, partitions: { latest: 6 } });
  expect(notFresh(await reader.status(place))).toEqual({ copy: [5] });
});

it("ends equal to a full rebuild after any day runs, edits, failures and stale runs", async () => {
  const day = fc.nat(5);
  const names = ["rates", "sales", "priced", "rolling", "shown", "total"] as const;
  const action = fc.oneof(
    fc.record({
      run: fc.subarray([...names], { minLength: 1 }),
      keys: fc.uniqueArray(day, { minLength: 1 }),
      withUpstream: fc.boolean(),
      fail: fc.option(day),
    }),
    fc.record({ stale: fc.subarray([...names], { minLength: 1 }), fail: fc.option(day) }),
    fc.record({ day, value: fc.nat(3) }),
    fc.record({ rate: fc.nat(2) }),
    fc.record({ offset: fc.nat(1) }),
  );
  const tables = async (world: World, place: ReturnType<typeof inMemory>) =>
    (
      await shopOf(world).query(
        "from silver.priced union all by name from silver.rolling union all by name from silver.total order by all",
        place,
      )
    ).rows;

  const converges = fc.asyncProperty(fc.array(action, { minLength: 3, maxLength: 9 }), async (actions) => {
    const world = newWorld();
    const place = inMemory();
    for (const next of actions) {
      if ("run" in next || "stale" in next) {
        const shop = shopOf({ ...world, ...(next.fail !== null && { failing: DAYS[next.fail] as string }) });
        const partitions = "run" in next ? { keys: next.keys.map((index) => DAYS[index] as string) } : "stale";
        const options = {
          ...place,
          select: "run" in next ? next.run : next.stale,
          partitions,
          withUpstream: "run" in next && next.withUpstream,
        } as const;
        await shop.run(options).catch((error) => expect(error.code).toBe("run_failed"));
      } else if ("day" in next) {
        // The outside world changes, and the pipeline learns of it by loading that day.
        world.values[next.day] = next.value;
        await shopOf(world).run({ ...place, select: ["sales"], partitions: { keys: [DAYS[next.day] as string] } });
      } else {
        Object.assign(world, next);
        if ("rate" in next) await shopOf(world).run({ ...place, select: ["rates"] });
      }
    }
    await shopOf(world).run({ ...place, partitions: "stale" });
    expect(notFresh(await shopOf(world).status(place))).toEqual({});
    const clean = inMemory();
    await shopOf(world).run({ ...clean, partitions: { latest: 6 } });
    expect(await tables(world, place)).toEqual(await tables(world, clean));
  });
  await fc.assert(converges, { seed: 4, numRuns: 20 });
});

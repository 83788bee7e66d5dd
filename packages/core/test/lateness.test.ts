import { join } from "node:path";
import { daily, hourly } from "@segmentstream/partitions";
import { t } from "@segmentstream/schema";
import { duckdb } from "@segmentstream/warehouse/duckdb";
import { afterEach, describe, expect, it, vi } from "vitest";
import { type PipelineStatus, pipeline } from "../src/index.js";
import { onEveryWarehouse } from "./every-warehouse.js";
import { failedRun, inMemory, onDisk, scratchFolder } from "./support.js";

interface Built {
  status(place: object): Promise<PipelineStatus>;
}

const HOUR = 3_600_000;
const later = (hours: number) => vi.setSystemTime(Date.now() + hours * HOUR);
const lateOf = async (built: Built, place: object) =>
  (await built.status(place)).assets.flatMap(({ asset, late }) => (late ? asset : []));
afterEach(() => void vi.useRealTimers());

onEveryWarehouse((test) => {
  test("an asset is late by its last success or by a column, seen from any machine", async ({ place }) => {
    const ago = (hours: number) => new Date(Date.now() - hours * HOUR);
    const rows = [{ at: ago(5) }, { at: ago(-500) }];
    const built = pipeline("shop")
      .source("orders", (s) =>
        s
          .schema({ at: t.timestamp() })
          .freshWithin("2h")
          .rows(() => rows),
      )
      .model("recent", (m) => m.freshWithin("4h", { column: "at" }).sql("select * from orders"))
      .model("shown", (m) => m.view().freshWithin("2h").sql("select * from orders"))
      .task("pinged", (k) => k.freshWithin("4h").run(() => {}));
    const elsewhere = place.warehouse.identity === undefined ? place : { ...place, stateDir: scratchFolder() };
    expect(await lateOf(built, place)).toEqual(["orders", "recent", "shown", "pinged"]);
    await built.run(place);
    expect(await lateOf(built, elsewhere)).toEqual(["recent"]);
    rows.push({ at: ago(0.5) });
    await built.run({ ...place, select: ["orders", "recent"] });
    expect(await lateOf(built, elsewhere)).toEqual([]);
    later(3);
    expect(await lateOf(built, elsewhere)).toEqual(["orders", "shown"]);
  });

  test("a failure is mended by a run on another machine", async ({ place }) => {
    let rows = [{ id: "x" }];
    const built = pipeline("shop").source("orders", (s) => s.schema({ id: t.int64() }).rows(() => rows as never));
    const warehouse =
      place.warehouse.identity === undefined ? duckdb(join(scratchFolder(), "shop.duckdb")) : place.warehouse;
    const { runId } = await failedRun(built.run({ ...place, warehouse }));
    expect((await built.status({ ...place, warehouse })).assets[0]?.failed).toMatchObject({ runId });
    rows = [{ id: "1" }];
    await built.run({ warehouse, stateDir: scratchFolder() });
    expect((await built.status({ ...place, warehouse })).assets[0]?.failed).toBeNull();
  });
});

describe("a partitioned asset", () => {
  const days = daily("2024-03-01").timezone("Europe/Berlin");
  const spend = pipeline("shop").source("spend", (s) =>
    s
      .schema({ day: t.date() })
      .partitionBy("day", days)
      .dueBy("09:00")
      .rows(({ partition }) => [{ day: partition.first }]),
  );
  const on = (day: string) => ({ partitions: { keys: [`2024-03-${day}`] } });

  it("is due by the time of its calendar's zone, and no other day stands in for the newest", async () => {
    const place = inMemory();
    const lateAt = async (time: string) => {
      vi.setSystemTime(`2024-${time}Z`);
      return (await spend.status(place)).assets[0]?.late?.since;
    };
    expect([await lateAt("03-02T07:59"), await lateAt("03-02T08:00")]).toEqual([undefined, "2024-03-02T08:00:00.000Z"]);
    // The clocks have gone forward.
    expect(await lateAt("03-31T06:00")).toBe("2024-03-30T08:00:00.000Z");
    await spend.run({ ...place, ...on("29") });
    expect([await lateAt("03-31T06:59"), await lateAt("03-31T07:00")]).toEqual([undefined, "2024-03-31T07:00:00.000Z"]);
    await spend.run({ ...place, ...on("10") });
    // What is loaded of a day before its end is not the day.
    await spend.run({ ...place, partitions: { latest: 1, includeToday: true } });
    expect(await lateAt("04-01T08:00")).toBe("2024-03-31T07:00:00.000Z");
    await spend.run({ ...place, ...on("31") });
    expect(await lateAt("04-01T08:00")).toBeUndefined();
  });

  it("is not made fresh by a backfill of an old day", async () => {
    const { place } = onDisk();
    const built = pipeline("shop").task("pull", (k) =>
      k
        .partitionOn(days)
        .freshWithin("25h")
        .run(() => {}),
    );
    vi.setSystemTime("2024-03-20T10:00Z");
    await built.run({ ...place, ...on("05") });
    expect(await lateOf(built, place)).toEqual(["pull"]);
    await built.run({ ...place, ...on("19") });
    expect(await lateOf(built, place)).toEqual([]);
    later(26);
    await built.run({ ...place, ...on("06") });
    expect(await lateOf(built, place)).toEqual(["pull"]);
  });

  it("may be due a while after each hour, for every value of each, and not after its calendar's end", async () => {
    const place = inMemory();
    let accounts = ["a"];
    const built = pipeline("shop").source("clicks", (s) =>
      s
        .schema({ at: t.timestamp(), account: t.string() })
        .partitionBy("at", hourly("2024-03-01").until("2024-03-01"))
        .each("account", () => accounts)
        .dueBy("30m")
        .rows(() => []),
    );
    vi.setSystemTime("2024-03-01T05:29Z");
    await built.run({ ...place, partitions: { keys: ["2024-03-01T03:00Z"] } });
    expect(await lateOf(built, place)).toEqual([]);
    vi.setSystemTime("2024-04-01T00:00Z");
    expect(await lateOf(built, place)).toEqual(["clicks"]);
    await built.run({ ...place, partitions: { latest: 1 } });
    expect(await lateOf(built, place)).toEqual([]);
    accounts = ["a", "b"];
    expect(await lateOf(built, place)).toEqual(["clicks"]);
  });
});

it("judges an external by its rows, and counts a date until its end", async () => {
  const { place, outside } = onDisk();
  const built = pipeline("shop")
    .external("visits", (e) => e.schema({ day: t.date() }).freshWithin("2h", { column: "day" }))
    .external("sales", (e) => e.schema({ day: t.date() }).partitionBy("day", daily("2024-03-01")).dueBy("06:00"));
  vi.setSystemTime("2024-03-11T01:00Z");
  expect(await lateOf(built, place)).toEqual(["visits", "sales"]);
  await outside(`create schema bronze; create table bronze.visits as select date '2024-03-10' as day;
    create table bronze.sales as select date '2024-03-09' as day`);
  expect(await lateOf(built, place)).toEqual([]);
  later(6);
  expect(await lateOf(built, place)).toEqual(["visits", "sales"]);
});

it("takes a model that is up to date for as recent as its input, and one that is behind for late", async () => {
  const [{ place }, rows] = [onDisk(), [{ id: 1 }]];
  const built = pipeline("shop")
    .source("orders", (s) => s.schema({ id: t.int64() }).rows(() => rows))
    .model("counted", (m) => m.freshWithin("2h").sql("select count(*) as n from orders"));
  await built.run(place);
  later(3);
  expect(await lateOf(built, place)).toEqual(["counted"]);
  await built.run({ ...place, select: ["orders"] });
  expect(await lateOf(built, place)).toEqual([]);
  rows.push({ id: 2 });
  await built.run({ ...place, select: ["orders"] });
  expect(await lateOf(built, place)).toEqual(["counted"]);
});

it("needs a recent value of its column for each value of each", async () => {
  const [place, ages] = [inMemory(), { a: 1, b: 5 }];
  const built = pipeline("shop").source("clicks", (s) =>
    s
      .schema({ at: t.timestamp(), account: t.string() })
      .each("account", ["a", "b"])
      .freshWithin("2h", { column: "at" })
      .rows(({ each }) => [{ account: each, at: new Date(Date.now() - ages[each as "a"] * HOUR) }]),
  );
  await built.run(place);
  expect(await lateOf(built, place)).toEqual(["clicks"]);
  ages.b = 1;
  await built.run(place);
  expect(await lateOf(built, place)).toEqual([]);
});

it("counts a step that found nothing to do as a success", async () => {
  const { place } = onDisk();
  const built = (version: number) =>
    pipeline("shop")
      .source("orders", (s) =>
        s
          .schema({ id: t.int64() })
          .version(version)
          .rows(() => [{ id: 1 }]),
      )
      .model("counted", (m) => m.freshWithin("2h").sql("select count(*) as n from orders"));
  await built(1).run(place);
  later(3);
  const { steps } = await built(2).run({ ...place, partitions: "stale" });
  expect([steps.map(({ status }) => status), await lateOf(built(2), place)]).toEqual([["succeeded", "reused"], []]);
});

it.each<[string, (source: Record<string, (...args: unknown[]) => never>) => never]>([
  ["no calendar", (s) => s.dueBy?.("09:00") as never],
  ['dueBy() "25:00"', (s) => s.dueBy?.("25:00") as never],
  ['freshWithin() "2 hours"', (s) => s.freshWithin?.("2 hours") as never],
  ["which is localTimestamp", (s) => s.freshWithin?.("2h", { column: "at" }) as never],
  ['Did you mean "at"', (s) => s.freshWithin?.("2h", { column: "att" }) as never],
  ["no run builds it", (s) => s.freshWithin?.("2h") as never],
])("refuses a deadline with %s", (words, build) => {
  const built = pipeline().external("visits", (e) => build(e.schema({ at: t.localTimestamp() }) as never));
  expect(built.validate().map(({ message }) => message)).toContainEqual(expect.stringContaining(words));
});

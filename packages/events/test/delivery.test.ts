import { appendFileSync, cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pipeline } from "@segmentstream/core";
import { daily } from "@segmentstream/partitions";
import { duckdb } from "@segmentstream/warehouse/duckdb";
import { postgres } from "@segmentstream/warehouse/postgres";
import { describe, expect, onTestFinished, vi } from "vitest";
import { databaseAt, postgresTest } from "../../warehouse/test/postgres/server.js";
import { eventSchema, eventStream, t, validateStreams } from "../src/index.js";
import { encodeRecord } from "../src/log/records.js";
import { newSegmentPath } from "../src/log/segments.js";
import { purchase, purchaseOf, Rig, website } from "./support/rig.js";
import { expectTypedViews } from "./support/views.js";

const test = postgresTest();

function setClock(time: string): void {
  vi.useFakeTimers({ toFake: ["Date"], now: new Date(time), shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
}

describe("the views", () => {
  test("type every field, on DuckDB", () => expectTypedViews(new Rig(), { odd: true }));
  test("type every field, on Postgres", ({ database }) =>
    expectTypedViews(new Rig(postgres(database.url)), { odd: true }));

  test("keep the earliest valid event of an id, else the earliest, across days", async () => {
    const rig = await new Rig().start();
    const sent: [day: number, id: string, order: string, amount: unknown][] = [
      [1, "a", "early but invalid", 1],
      [1, "b", "earliest", 1],
      [2, "a", "first valid", "1"],
      [2, "b", "later", 1],
      [3, "a", "second valid", "1"],
    ];
    for (const [day, id, order_id, amount] of sent) {
      setClock(`2040-01-0${day}T23:00:00Z`);
      await rig.post(purchaseOf(id, { order_id, amount }));
    }
    await rig.collector.flush();
    expect(await rig.query("select order_id from bronze.events_website_purchase order by _ss_event_id")).toEqual([
      { order_id: "first valid" },
      { order_id: "earliest" },
    ]);
    expect(await rig.ids()).toHaveLength(5);
  });

  test("hold the largest contract, on Postgres too", async ({ database }) => {
    let deep: object = t.int64();
    for (let level = 1; level < 16; level++) deep = t.struct({ in: deep as never });
    const wide = t.struct(Object.fromEntries(Array.from({ length: 239 }, (_, index) => [`f${index}`, t.int32()])));
    const largest = eventSchema("purchase")
      .version(1)
      .fields({ deep: deep as never, wide });
    for (const warehouse of [duckdb(":memory:"), postgres(database.url)]) {
      const rig = await new Rig(warehouse).start({ streams: [eventStream("website").schemas(largest)] });
      await rig.post(
        purchaseOf("a", { wide: { f238: 5 }, deep: JSON.parse(`${'{"in":'.repeat(15)}7${"}".repeat(15)}`) }),
      );
      await rig.collector.flush();
      const [row] = await rig.query("select * from bronze.events_website_purchase");
      expect(row?.wide).toMatchObject({ f0: null, f238: 5 });
      expect(row).toHaveProperty(`deep${".in".repeat(15)}`, expect.toBeOneOf([7, 7n]));
    }
  });
});

describe("the history", () => {
  const second = eventSchema("purchase")
    .version(2)
    .fields({ ...purchase.fields, coupon: t.string() });
  const without = (version: number) => [
    eventStream("website").schemas(eventSchema("purchase").version(version).fields(purchase.fields)),
  ];

  test("keeps a retired schema's columns, and binds every later version", async () => {
    const rig = await new Rig().start({ streams: [website.schemas(second)] });
    await rig.post({ ...purchaseOf("a", { coupon: "x" }), schema_version: 2 });
    await rig.start({ streams: [website] });
    expect((await rig.post({ ...purchaseOf("b"), schema_version: 2 })).validation.errors).toMatchObject([
      { code: "unknown_schema" },
    ]);
    await rig.collector.flush();
    expect(await rig.query("select coupon from bronze.events_website_purchase order by _ss_sequence")).toEqual([
      { coupon: "x" },
      { coupon: null },
    ]);
    await expect(rig.start({ streams: without(3) })).rejects.toThrow(
      /version 3 does more than add to version 2: "coupon" is gone/,
    );
    expect(validateStreams({ ...rig.place, streams: without(2) })).toMatchObject([
      { code: "incompatible_contract", subject: { stream: "website" } },
    ]);
    expect(readdirSync(rig.path("schemas"))).toEqual(["purchase.1.json", "purchase.2.json"]);
  });

  test("comes back from the warehouse on a new machine", async () => {
    const old = await new Rig().start({ streams: [website.schemas(second)] });
    await old.post(purchaseOf("a"));
    await old.collector.close();
    const rig = new Rig(old.warehouse);
    await expect(rig.start({ streams: without(3) })).rejects.toThrow(/"coupon" is gone/);
    await rig.start({ streams: [website] });
    await rig.post(purchaseOf("b"));
    await rig.collector.flush();
    expect(await rig.query("select _ss_sequence, coupon from bronze.events_website_purchase order by 1")).toEqual([
      { _ss_sequence: 1n, coupon: null },
      { _ss_sequence: 2n, coupon: null },
    ]);
  });

  test("is refused in a newer format, and so is a log", async () => {
    const rig = await new Rig().start();
    await rig.collector.close();
    writeFileSync(rig.path("log", "1-1-ab.v2.open"), "");
    await expect(rig.manager.flush()).rejects.toMatchObject({ code: "newer_format" });
    writeFileSync(rig.path("schemas", "purchase.1.json"), '{"format":2}');
    await expect(rig.start()).rejects.toMatchObject({ code: "newer_format" });
  });
});

test("a table of another's is never replaced", async () => {
  const rig = new Rig();
  expect(validateStreams({ ...rig.place, streams: [website, eventStream("website_purchase")] })).toMatchObject([
    { code: "name_taken" },
  ]);
  const theirs = pipeline().source("events_website_purchase", (s) => s.schema({ n: t.int32() }).rows(() => [{ n: 1 }]));
  await theirs.run({ warehouse: rig.warehouse, stateDir: rig.stateDir });
  await rig.start();
  await rig.post(purchaseOf("a"));
  await expect(rig.collector.flush()).rejects.toMatchObject({ code: "name_taken" });
  expect([await rig.ids(), await rig.query("from bronze.events_website_purchase")]).toEqual([["a"], [{ n: 1 }]]);
});

test("events are delivered by size, by age, and on shutdown, and the log is then trimmed", async () => {
  const rig = await new Rig().start({ flushBytes: 2000 });
  await rig.collector.flush();
  await rig.post(purchaseOf("small"));
  expect(await rig.ids()).toEqual([]);
  await rig.post(purchaseOf("large", { order_id: "x".repeat(2000) }));
  await expect.poll(() => rig.ids()).toEqual(["small", "large"]);
  await rig.post(purchaseOf("last"));
  await rig.start({ flushAge: "50ms" });
  expect(await rig.ids()).toHaveLength(3);
  await rig.collector.flush();
  await rig.post(purchaseOf("aged"));
  await expect.poll(() => rig.ids()).toHaveLength(4);
  await expect.poll(() => readdirSync(rig.path("log"))).toEqual([]);
});

test("DuckDB merges small deliveries, and rewrites nothing for a large one", async () => {
  const rig = new Rig();
  rig.warehouse = duckdb(join(rig.stateDir, "events.duckdb"));
  await rig.manager.flush();
  async function groupsAfter(count: number): Promise<number> {
    const event = { time: Date.now(), id: "e", type: null, version: null, violations: [], payload: null, body: "{}" };
    writeFileSync(newSegmentPath(rig.path("log"), event.time), Buffer.concat(Array(count).fill(encodeRecord(event))));
    await rig.manager.flush();
    return (await rig.query("select distinct row_group_id from pragma_storage_info('bronze.events_website')")).length;
  }
  const groups = [];
  for (const count of [10, 10, 10, 10, 10_000, 10_000, 10_000]) groups.push(await groupsAfter(count));
  expect(groups).toEqual([1, 1, 1, 1, 2, 3, 4]);
});

test("while the warehouse is down, events are kept up to the backlog's limit", async ({ database }) => {
  const name = new URL(database.url).pathname.slice(1);
  const admin = databaseAt(database.url.replace(/\w+$/, "postgres"));
  await admin.sql(`alter database ${name} allow_connections false`);
  const rig = await new Rig(postgres(database.url)).start({ maxBacklogBytes: 1000 });
  const statuses = [];
  for (let index = 0; index < 12; index++) statuses.push((await rig.post(purchaseOf(`e${index}`))).status);
  expect(statuses.join()).toMatch(/^(202,){5,}(503,?)+$/);
  expect(rig.collector.health()).toMatchObject({
    status: "unavailable",
    streams: { website: { problem: "backlog_full" } },
  });
  await admin.sql(`alter database ${name} allow_connections true`);
  await expect.poll(() => rig.collector.health().status).toBe("ok");
  expect(await rig.ids()).toHaveLength(statuses.indexOf(503));
  expect(rig.warnings).toHaveLength(1);
});

test("one event that the warehouse refuses is set aside, and blocks nothing", async ({ database }) => {
  const rig = await new Rig(postgres(database.url)).start();
  await rig.collector.flush();
  await database.sql("alter table bronze.events_website add constraint picky check (event_id not in ('e3', 'e4'))");
  for (let index = 0; index < 7; index++) await rig.post(purchaseOf(`e${index}`));
  await rig.collector.flush();
  expect(await rig.ids()).toEqual(["e0", "e1", "e2", "e5", "e6"]);
  expect(rig.warnings).toMatchObject([{ code: "event_set_aside", message: expect.stringMatching(/"e3".*picky/) }, {}]);
  expect(rig.collector.health()).toMatchObject({
    status: "degraded",
    streams: { website: { problem: "event_set_aside" } },
  });
  expect(await rig.manager.flush()).toEqual([{ key: "website", delivered: 0, setAside: 2 }]);
  await database.sql("alter table bronze.events_website drop constraint picky");
  expect(await rig.manager.flush()).toEqual([{ key: "website", delivered: 2, setAside: 0 }]);
  expect([(await rig.ids()).length, rig.collector.health().status]).toEqual([7, "ok"]);
});

test("the ledger's old rows about deliveries are pruned, and no event is delivered again", async () => {
  const rig = await new Rig().start();
  const { warehouse, stateDir } = rig.place;
  async function commitsAfter(id: string): Promise<number> {
    await rig.post(purchaseOf(id));
    await rig.collector.flush();
    const handle = await warehouse.open({ access: "read", holder: "the test", waitMs: 5000, stateDir });
    return (await handle.history({ schema: "bronze", name: "events_website" }).finally(() => handle.close())).length;
  }
  for (const id of ["a", "b", "c"]) await commitsAfter(id);
  expect(await commitsAfter("d")).toBeGreaterThan(3);
  setClock(new Date(Date.now() + 31 * 86_400_000).toISOString());
  expect([await commitsAfter("e"), await rig.ids()]).toEqual([2, ["a", "b", "c", "d", "e"]]);
});

test("a log that was not trimmed is not delivered twice, and damage costs only its own event", async () => {
  const rig = await new Rig().start();
  await rig.collector.flush();
  for (const id of ["a", "b", "c"]) await rig.post(purchaseOf(id));
  const file = rig.path("log", readdirSync(rig.path("log"))[0] as string);
  const bytes = readFileSync(file);
  appendFileSync(file, bytes.subarray(0, 30));
  cpSync(rig.path("log"), rig.path("copy"), { recursive: true });
  await rig.manager.flush();
  cpSync(rig.path("copy"), rig.path("log"), { recursive: true });
  expect(await rig.manager.flush({ onWarning: (problem) => rig.warnings.push(problem) })).toMatchObject([
    { delivered: 0 },
  ]);
  expect(rig.warnings).toEqual([]);

  writeFileSync(rig.path("log", "0-0-ab.v1.sealed"), bytes.fill(0, 20, 24));
  await rig.post(purchaseOf("d"));
  await rig.collector.flush();
  expect(await rig.ids()).toEqual(["a", "b", "c", "b", "c", "d"]);
  expect(rig.warnings).toMatchObject([{ code: "damaged_log" }]);
  expect(readdirSync(rig.path("damaged"))).toHaveLength(1);
});

test("a collector whose folder is deleted acknowledges nothing into the void", async () => {
  const rig = await new Rig().start();
  await rig.collector.flush();
  await rig.post(purchaseOf("deleted"));
  rmSync(rig.path("log"), { recursive: true });
  await rig.post(purchaseOf("kept"));
  await rig.collector.flush();
  expect(await rig.ids()).toEqual(["kept"]);
});

test("retentionDays deletes whole days once they are that old", async ({ database }) => {
  for (const warehouse of [duckdb(":memory:"), postgres(database.url)]) {
    setClock("2040-01-01T23:00:00Z");
    const rig = await new Rig(warehouse).start({ streams: [website.retentionDays(2)] });
    const kept = [];
    for (const day of ["01", "02", "03", "04"]) {
      setClock(`2040-01-${day}T23:30:00Z`);
      await rig.post(purchaseOf(day));
      await rig.collector.flush();
      kept.push((await rig.ids()).join());
    }
    expect(kept).toEqual(["01", "01,02", "01,02,03", "02,03,04"]);
  }
});

test("a delivery makes stale the models that read the table or a view, and with a watermark only their day", async () => {
  setClock("2040-01-01T12:00:00Z");
  const rig = await new Rig().start();
  const [raw, view, days] = [website.raw(), website.view(purchase), daily("2040-01-01").until("2040-01-02")];
  const count = { n: t.int64() };
  const shop = pipeline()
    .external("raw", (e) => e.table(raw.table).schema(raw.schema))
    .external("purchases", (e) => e.table(view.table).schema(view.schema))
    .model("of_raw", (m) => m.from("raw").schema(count).sql("select count(*) as n from raw"))
    .model("of_view", (m) => m.from("purchases").schema(count).sql("select count(*) as n from purchases"));
  const byDay = pipeline("by_day")
    .external("purchases", (e) =>
      e.table(view.table).schema(view.schema).partitionBy("_ss_received_at", days).watermark("_ss_sequence"),
    )
    .model("times", (m) =>
      m
        .from("purchases")
        .schema({ at: t.timestamp() })
        .partitionBy("at", days)
        .sql('select _ss_received_at as "at" from purchases'),
    );
  const options = { warehouse: rig.warehouse, stateDir: rig.stateDir, partitions: "stale" } as const;
  const rebuilt = async () =>
    [...(await shop.run(options)).steps, ...(await byDay.run(options)).steps]
      .filter(({ asset }) => /^of_|times/.test(asset))
      .map(({ asset, keys }) => `${asset} ${keys ?? ""}`.trim());

  await rig.post(purchaseOf("a"));
  await rig.collector.flush();
  setClock("2040-01-02T12:00:00Z");
  await rig.post(purchaseOf("b"));
  setClock("2040-01-03T12:00:00Z");
  expect(await rebuilt()).toHaveLength(4);
  expect(await rebuilt()).toEqual([]);
  const { assets } = await shop.status({ warehouse: rig.warehouse, stateDir: rig.stateDir });
  expect(assets.filter(({ state }) => state === "stale")).toEqual([]);
  await rig.collector.flush();
  expect(await rebuilt()).toEqual(["of_raw", "of_view", "times 2040-01-02"]);
  expect(await shop.read("of_view", options)).toEqual([{ n: 2n }]);
});

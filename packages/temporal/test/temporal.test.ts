import { existsSync, mkdirSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-node";
import { folderCache, pipeline, t } from "@segmentstream/core";
import { daily } from "@segmentstream/partitions";
import { duckdb } from "@segmentstream/warehouse/duckdb";
import { makeTemporaryFolder } from "@segmentstream/warehouse/internal";
import { postgres } from "@segmentstream/warehouse/postgres";
import { expect, onTestFinished, vi } from "vitest";
import { failedRun, gate, scratchFolder } from "../../core/test/support.js";
import { settingsOf } from "../src/connect.js";
import { postgresStore, type StepEvent, startWorker, temporal } from "../src/index.js";
import { onTemporal } from "./support/places.js";
import { OTHER_NAMESPACE, startTemporal, temporalTest } from "./support/temporal.js";

const test = temporalTest();
const ONE = { n: t.int32() };
const one = (name: string) => pipeline(name).source("one", (s) => s.schema(ONE).rows(() => [{ n: 1 }]));

test("rows, logs, results and parameters stay out of the history, which is cut into executions", async ({
  database,
  server,
}) => {
  const days = daily("2024-01-01").until("2024-01-06");
  const built = pipeline("private")
    .params({ word: t.string() })
    .task("pull", (k) => k.cache(folderCache(scratchFolder())).run(({ params }) => `classified result ${params.word}`))
    .source("rows", (s) =>
      s
        .from("pull")
        .schema({ day: t.date(), text: t.string() })
        .partitionBy("day", days)
        .rows(({ inputs, partition, log }) => {
          log(inputs.pull);
          if (partition.first === "2024-01-06") throw new Error("classified error");
          return [{ day: partition.first, text: "classified row" }];
        }),
    )
    .source("accounts", (s) =>
      s
        .schema({ id: t.string() })
        .each("id", ["classified account"])
        .rows(() => []),
    )
    .check("is_plain", (c) => c.on("rows").warnOnly().accepted("text", ["plain"]));
  const place = await onTemporal(built, postgres(database.url), server, { historyEvents: 30 });
  const { runId } = await failedRun(
    built.run({ ...place, partitions: { latest: 6 }, params: { word: "classified parameter" }, concurrency: 1 }),
  );

  const elsewhere = JSON.stringify(await built.getRun(runId, { ...place, stateDir: scratchFolder() }));
  for (const word of ["result", "parameter", "error", "row", "account"])
    expect(elsewhere).toContain(`classified ${word}`);
  const histories = await server.histories(runId);
  expect(histories.length).toBeGreaterThan(2);
  for (const { events, text } of histories) {
    expect(events).toBeLessThan(120);
    expect(text).toContain("2024-01-06");
    expect(text).not.toMatch(/classified|tester/);
  }
});

test("labels choose the worker, and one with other code takes nothing", async ({ database, server }) => {
  const built = one("labelled")
    .job("heavy", (j) => j.select("one").labels("gpu", "eu"))
    .job("light", (j) => j.select("one").labels("eu"));
  const warehouse = postgres(database.url);
  const taken: string[] = [];
  const place = await onTemporal(built, warehouse, server, {}, { labels: ["eu"], onStep: () => taken.push("small") });
  await built.run("light", place);
  await expect(built.run("heavy", { ...place, wait: "0s" })).rejects.toMatchObject({
    code: "no_worker",
    message: expect.stringContaining('labels "gpu", "eu"'),
  });
  const edited = built.model("two", (m) => m.schema(ONE).sql("select 2 as n"));
  await expect(edited.run("light", { ...place, wait: "0s" })).rejects.toMatchObject({
    code: "no_worker",
    message: expect.stringContaining("this code"),
  });
  await onTemporal(built, warehouse, server, {}, { labels: ["eu", "gpu", "spare"], onStep: () => taken.push("large") });
  await built.run("heavy", place);
  expect(taken).toEqual(["small", "small", "large", "large"]);
});

test("a stopping worker hands its step over, and a detached run can be shown, and cancelled while its worker drains", async ({
  database,
  server,
}) => {
  const begun = [gate(), gate()];
  let calls = 0;
  const built = pipeline("detached").task("wait", (k) =>
    k.run(({ signal, log }) => {
      log(`call ${calls}`);
      begun[calls++]?.open();
      return sleep(60_000, 0, { signal });
    }),
  );
  const warehouse = postgres(database.url);
  const seen: string[] = [];
  const working = { address: server.address, warehouse, onStep: ({ status }: StepEvent) => seen.push(status) };
  const first = await startWorker(built, { ...working, drain: "0s" });
  const place = { warehouse, stateDir: scratchFolder(), executor: temporal({ address: server.address }) };
  const { runId } = await built.submit(place);
  await begun[0]?.opened;
  await first.stop();
  const second = await startWorker(built, { ...working, drain: "1m" });
  onTestFinished(second.stop);
  await begun[1]?.opened;
  const tries = await server.tries(runId);
  // The only worker is draining, and must still hear of the cancellation.
  void second.stop();
  expect(await built.listRuns(place)).toMatchObject([{ runId, status: "running", detached: true }]);
  await expect(built.cancelRun(runId, { ...place, executor: undefined })).rejects.toThrow(/nothing here follows it/);
  expect(await built.cancelRun(runId, place)).toMatchObject({ status: "cancelled" });
  const { steps, events } = await built.getRun(runId, place);
  expect(steps).toMatchObject([{ status: "cancelled", attempts: 1 }]);
  expect(events.flatMap((event) => (event.type === "log" && event.step ? event.message : []))).toEqual([
    "call 0",
    "call 1",
  ]);
  expect(tries).toEqual([1]);
  expect(seen).toEqual(["running", "handed-over", "running", "cancelled"]);
});

test("a detached run is looked up in its own namespace, and outlives a look at the wrong server", async ({
  database,
  server,
}) => {
  const [begun, finish] = [gate(), gate()];
  const built = pipeline("p").source("numbers", (s) =>
    s.schema({ n: t.int32() }).rows(async () => {
      begun.open();
      await finish.opened;
      return [{ n: 1 }];
    }),
  );
  const there = { namespace: OTHER_NAMESPACE };
  const place = await onTemporal(built, postgres(database.url), server, there, there);
  const { runId } = await built.submit(place);
  await begun.opened;
  const look = () => built.getRun(runId, { ...place, executor: temporal({ address: server.address }) });
  expect(await look()).toMatchObject({ status: "running" });
  const { address, stop } = await startTemporal();
  onTestFinished(stop);
  const astray = await built.getRun(runId, { ...place, stateDir: scratchFolder(), executor: temporal({ address }) });
  expect(astray.error).toMatchObject({ code: "workflow_failed", message: expect.stringContaining(address) });
  finish.open();
  await expect.poll(look).toMatchObject({ status: "succeeded", steps: [{ rows: 1 }] });
});

test("a starting worker removes the temporary folders of a killed one", async ({ database, server }) => {
  vi.stubEnv("TMPDIR", scratchFolder());
  onTestFinished(() => void vi.unstubAllEnvs());
  const own = makeTemporaryFolder();
  const left = own.replace(/\w{16}$/, "0123456789abcdef");
  mkdirSync(left);
  await onTemporal(pipeline("p"), postgres(database.url), server);
  expect([own, left].map(existsSync)).toEqual([true, false]);
});

test("a schedule's tick runs on the workers", async ({ database, server }) => {
  const built = one("scheduled")
    .job("sync", (j) => j.select("one"))
    .schedule("often", (s) => s.job("sync").every("1h"));
  const place = await onTemporal(built, postgres(database.url), server);
  await (await built.serve({ ...place, once: true })).ended;
  expect(await built.listRuns(place)).toMatchObject([{ status: "succeeded", executor: `temporal ${server.address}` }]);
});

test("what workers could not do is refused, with the reason", async () => {
  const place = { stateDir: scratchFolder(), executor: temporal({ address: "127.0.0.1:1" }) };
  const refusal = { code: "unshared_warehouse", message: expect.stringContaining("only one process at a time") };
  await expect(one("file").run(place)).rejects.toMatchObject(refusal);
  await expect(startWorker(one("file"), { warehouse: duckdb("a.duckdb") })).rejects.toMatchObject(refusal);
  const uncached = pipeline()
    .task("a", (k) => k.run(() => 1))
    .task("b", (k) => k.from("a").run(() => 2));
  await expect(uncached.run(place)).rejects.toMatchObject({ code: "cache_required", subject: { asset: "a" } });
  await expect(one("wide").run({ ...place, concurrency: 1001 })).rejects.toMatchObject({ code: "invalid_option" });
});

test("secrets in Postgres are encrypted, bound to their names, and locked across connections", async ({ database }) => {
  onTestFinished(() => void vi.unstubAllEnvs());
  const [store, other] = [postgresStore(database.url), postgresStore(database.url)];
  vi.stubEnv("SEGMENTSTREAM_SECRETS_KEY", "");
  await expect(store.get("crm/token")).rejects.toThrow("SEGMENTSTREAM_SECRETS_KEY is not set");
  vi.stubEnv("SEGMENTSTREAM_SECRETS_KEY", "k".repeat(32));
  expect(await store.get("crm/token")).toBeUndefined();
  await Promise.all([store.set("crm/token", "rotation 0"), other.set("erp/token", "it's é\0")]);
  const rotate = (by: typeof store) =>
    by.withLock("crm/token", async () => {
      const spent = Number((await by.get("crm/token"))?.slice(9));
      await sleep(20);
      await by.set("crm/token", `rotation ${spent + 1}`);
    });
  await Promise.all([store, other, store, other].map(rotate));
  expect([await other.get("crm/token"), await store.get("erp/token")]).toEqual(["rotation 4", "it's é\0"]);
  expect(await postgresStore(database.url, { name: "prod" }).get("crm/token")).toBeUndefined();
  const rows = await database.sql("select value from _segmentstream_secrets.secrets where name = 'crm/token'");
  expect(Buffer.from(rows[0]?.value as string, "base64").toString()).not.toContain("rotation");

  await database.sql(`update _segmentstream_secrets.secrets set value = '${rows[0]?.value}'`);
  await expect(store.get("erp/token")).rejects.toThrow("has been changed");
  vi.stubEnv("SEGMENTSTREAM_SECRETS_KEY", "x".repeat(32));
  await expect(store.get("crm/token")).rejects.toThrow("another key");
});

test("the address, namespace, API key and TLS come from Temporal's variables, and the code beats them", async () => {
  onTestFinished(() => void vi.unstubAllEnvs());
  const variables = { ADDRESS: "127.0.0.1:1", NAMESPACE: "shop", API_KEY: "key", TLS_SERVER_NAME: "temporal.test" };
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(`TEMPORAL_${name}`, value);
  expect(await settingsOf({})).toMatchObject({
    namespace: "shop",
    connection: { address: "127.0.0.1:1", apiKey: "key", tls: { serverNameOverride: "temporal.test" } },
  });
  expect((await settingsOf({ address: "127.0.0.1:2" })).connection.address).toBe("127.0.0.1:2");
});

test("a worker's steps continue the trace of the process that submitted the run", async ({ database, server }) => {
  const exporter = new InMemorySpanExporter();
  const provider = new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] });
  provider.register();
  const built = one("traced");
  await built.run(await onTemporal(built, postgres(database.url), server));
  await provider.forceFlush();
  const [step, run] = exporter.getFinishedSpans();
  expect([step?.name, run?.name]).toEqual(["step one", "run traced"]);
  expect(run?.spanContext()).toMatchObject({ ...step?.parentSpanContext, spanId: step?.parentSpanContext?.spanId });
});

test("the ledger is pruned before the first run of a day is submitted", async ({ database, server }) => {
  const built = one("pruned").retention({ ledger: "1d" });
  const place = await onTemporal(built, postgres(database.url), server);
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() - 3 * 86_400_000 });
  onTestFinished(() => void vi.useRealTimers());
  for (let count = 0; count < 4; count++) await built.run({ ...place, executor: undefined });
  vi.useRealTimers();
  await built.run(place);
  const ledger = await database.sql("select sequence::int from _segmentstream.ledger order by sequence");
  // The fifth is the note of what was pruned.
  expect(ledger.map(({ sequence }) => sequence)).toEqual([4, 6]);
});

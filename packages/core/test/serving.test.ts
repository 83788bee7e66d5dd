import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Warehouse } from "@segmentstream/warehouse";
import { duckdb } from "@segmentstream/warehouse/duckdb";
import { expect, onTestFinished, test, vi } from "vitest";
import { type Pipeline, pipeline, type ServeOptions, t } from "../src/index.js";
import { schedulesFolder } from "../src/schedule/tick-log.js";
import { gate, scratchFolder } from "./support.js";

const SLOWLY = { timeout: 30_000, interval: 20 };

async function serving(served: Pick<Pipeline, "serve">, options: ServeOptions = {}) {
  const server = await served.serve({ stateDir: scratchFolder(), onWarning: () => {}, ...options });
  onTestFinished(() => server.stop(AbortSignal.abort()));
  return server;
}

/** Gives the function that moves the clock of `performance` on. */
function skippableClock(): (ms: number) => void {
  const real = performance.now.bind(performance);
  let skipped = 0;
  const spy = vi.spyOn(performance, "now").mockImplementation(() => real() + skipped);
  onTestFinished(() => spy.mockRestore());
  return (ms) => (skipped += ms);
}

const hourly = (work: () => unknown, job = "sync", name = "shop") =>
  pipeline(name)
    .task("pull", (k) => k.run(async () => void (await work())))
    .job(job as "sync", (j) => j.select("pull"))
    .schedule("tick", (s) => s.job(job as "sync").every("1h"));

test("a reload neither repeats nor loses the tick under way, also where its schedule gets another job", async () => {
  const [held, ran, stateDir] = [gate(), [] as string[], scratchFolder()];
  const version = (name: string, job?: string) => hourly(() => ran.push(name) && held.opened, job);
  const server = await serving(version("old"), { stateDir });
  await vi.waitUntil(() => ran.length > 0, SLOWLY);
  const next = version("new", "renamed").schedule("added", (s) => s.job("renamed" as "sync").every("1h"));
  await server.reload(next);
  const ticks = () => next.listSchedules({ stateDir }).map((each) => each.ticks.map(({ status }) => status).join());
  await expect.poll(ticks, SLOWLY).toEqual(["running", "running"]);
  held.open();
  await expect.poll(ticks, SLOWLY).toEqual(["succeeded", "succeeded"]);
  expect(ran).toEqual(["old", "new"]);

  await expect(server.reload(hourly(() => {}, "sync", "other"))).rejects.toThrow('cannot rename pipeline "shop"');
  await expect(server.reload(next.job("odd", (j) => j.select("nothing" as never)))).rejects.toThrow("nothing");
});

test("reloads that come faster than the warehouse is looked at leave no queue of looks", async () => {
  const [held, looking, real] = [gate(), gate(), duckdb(":memory:")];
  let looks = 0;
  const warehouse: Warehouse = {
    ...real,
    async open(options) {
      looks++;
      looking.open();
      await held.opened;
      return real.open(options);
    },
  };
  const shop = pipeline("shop").task("pull", (k) => k.freshWithin("1h").run(() => {}));
  const server = await serving(shop, { warehouse });
  await looking.opened;
  for (let reloads = 0; reloads < 20; reloads++) await server.reload(shop);
  held.open();
  await vi.waitUntil(() => looks > 1, SLOWLY);
  await server.stop();
  expect(looks).toBe(2);
});

test("a reload is refused for SQL that does not bind, unless the running code has the same fault", async () => {
  const base = pipeline("shop")
    .source("orders", (s) => s.schema({ n: t.int32() }).rows(() => []))
    .external("absent");
  const server = await serving(base);
  await server.reload(base.model("sound", (m) => m.sql("select n from orders")));
  await expect(server.reload(base.model("typo", (m) => m.sql("select m from orders")))).rejects.toMatchObject({
    problems: [{ subject: { asset: "typo" } }],
  });
});

test("a long run is healthy, and a schedule whose files cannot be read is stuck until they can", async () => {
  const [held, begun, stateDir, skip] = [gate(), gate(), scratchFolder(), skippableClock()];
  const server = await serving(
    hourly(() => Promise.all([begun.open(), held.opened])),
    { stateDir },
  );
  await begun.opened;
  skip(86_400_000);
  await expect.poll(server.health, SLOWLY).toEqual({ status: "ok", problems: [] });
  held.open();
  await vi.waitUntil(() => hourly(() => {}).listSchedules({ stateDir })[0]?.ticks[0]?.status === "succeeded", SLOWLY);

  const file = join(schedulesFolder(stateDir, "shop"), "tick.ticks.json");
  const sound = readFileSync(file);
  writeFileSync(file, "{");
  await expect.poll(server.health, SLOWLY).toEqual({ status: "unavailable", problems: ["scheduler_stuck"] });
  writeFileSync(file, sound);
  skip(5000);
  await expect.poll(server.health, SLOWLY).toMatchObject({ status: "ok" });
});

test.each([
  ["process 123", ["warehouse_held"]],
  ['run 20400101-000000-abcd of pipeline "shop"', []],
])("a tick that has long waited for %s has the problems %j", async (holder, problems) => {
  const [held, waiting, real, skip] = [gate(), gate(), duckdb(":memory:"), skippableClock()];
  const warehouse: Warehouse = {
    ...real,
    async open(options) {
      if (options.access === "write") {
        options.onWait?.(holder);
        waiting.open();
        await held.opened;
      }
      return real.open(options);
    },
  };
  const server = await serving(
    hourly(() => {}),
    { warehouse },
  );
  onTestFinished(() => held.open());
  await waiting.opened;
  expect((await server.health()).problems).toEqual([]);
  skip(31_000);
  expect((await server.health()).problems).toEqual(problems);
  held.open();
  await expect.poll(server.health, SLOWLY).toMatchObject({ status: "ok" });
});

test("a DuckDB file is opened for a health check only when it has changed", async () => {
  const [real, stateDir, skip] = [duckdb(), scratchFolder(), skippableClock()];
  const open = vi.fn(real.open);
  const server = await serving(pipeline("shop"), { warehouse: { ...real, open }, stateDir });
  async function status(): Promise<string> {
    skip(6000);
    return (await server.health()).status;
  }
  for (let checks = 0; checks < 5; checks++) expect(await status()).toBe("ok");
  expect(open).toHaveBeenCalledTimes(1);
  writeFileSync(join(stateDir, "warehouse.duckdb"), "not a database".repeat(1000));
  await expect.poll(status, SLOWLY).toBe("unavailable");
});

test("dead letters are counted again only after a run, however often a server is asked", async () => {
  const [real, stateDir, skip] = [duckdb(":memory:"), scratchFolder(), skippableClock()];
  let counts = 0;
  const warehouse: Warehouse = {
    ...real,
    async open(options) {
      const handle = await real.open(options);
      return { ...handle, countDeadLetters: (tables) => handle.countDeadLetters(tables).finally(() => counts++) };
    },
  };
  const shop = pipeline("shop").source("orders", (s) =>
    s
      .schema({ n: t.int32() })
      .deadLetters({ max: 5 })
      .rows(() => [{ n: 1 }, { n: "x" }, { n: "y" }] as never),
  );
  const server = await serving(shop, { warehouse, stateDir });
  const deadLetters = async () => {
    skip(6000);
    return (await server.backlogs()).deadLetters;
  };
  await expect.poll(deadLetters, SLOWLY).toEqual([{ asset: "orders", count: 0 }]);
  await shop.run({ warehouse, stateDir });
  await expect.poll(deadLetters, SLOWLY).toEqual([{ asset: "orders", count: 2 }]);
  for (let scrapes = 0; scrapes < 10; scrapes++) await deadLetters();
  expect(counts).toBe(2);
});

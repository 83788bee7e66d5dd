import { readFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { expect, onTestFinished } from "vitest";
import { Project } from "../../cli/test/support/project.js";
import { temporalTest } from "./support/temporal.js";

const PIPELINE = `
import { appendFileSync, existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { pipeline, t } from "@segmentstream/core";
import { daily } from "@segmentstream/partitions";
import { postgres } from "@segmentstream/warehouse/postgres";

const days = daily("2024-01-01").until("2024-01-24");
const DAY = { day: t.date(), n: t.int32() };
async function work(name) {
  appendFileSync("calls", process.pid + " " + name + "\\n");
  if (process.argv.includes("worker")) Promise.reject(new Error("stray"));
  while (existsSync("hold")) await sleep(20);
}

export default pipeline("shop")
  .warehouse(postgres(process.env.URL))
  .target("local", { warehouse: postgres(process.env.URL, { prefix: "local" }) })
  .source("log", (s) => s.schema({ n: t.int32() }).append().rows(async () => (await work("log"), [{ n: 1 }])))
  .source("raw", (s) => s.schema(DAY).partitionBy("day", days).rows(async ({ partition: { first } }) => {
    await work(first);
    return [1, 2].map((n) => ({ day: first, n: n * Number(first.slice(8)) }));
  }))
  .model("sums", (m) => m.from("raw").schema(DAY).partitionBy("day", days).sql("select day, cast(sum(n) as integer) as n from raw group by day"))
  .model("total", (m) => m.fromAll("sums").schema({ n: t.int64() }).append().sql("select sum(n) as n from sums"))
  .job("backfill", (j) => j.select("log", "raw", "sums", "total"))
  .job("heavy", (j) => j.select("log").labels("gpu"));`;

temporalTest()(
  "a backfill on three workers survives a killed worker, a frozen one and a killed submitter, and publishes once",
  { timeout: 240_000 },
  async ({ database, server }) => {
    const project = new Project();
    onTestFinished(() => project.remove());
    project.write("pipeline.mjs", PIPELINE);
    project.write(".env", `URL=${database.url}\nTEMPORAL_ADDRESS=${server.address}`);
    for (const name of ["hold", "calls"]) project.write(name, "");
    const calls = () =>
      readFileSync(project.path("calls"), "utf8")
        .split("\n")
        .slice(0, -1)
        .map((line) => line.split(" "));
    const workers = [1, 2, 3].map(() => project.start(["worker", "--concurrency", "2", "--labels", "gpu"]));
    await Promise.all(workers.map((worker) => worker.says("Working for")));

    const backfill = ["run", "backfill", "--from", "2024-01-01", "--to", "2024-01-24"];
    const submitter = project.start([
      ...backfill,
      "--concurrency",
      "6",
      "--lost-after",
      "4s",
      "--temporal",
      server.address,
    ]);
    const [, runId = ""] = /Run (\S+) of/.exec(await submitter.says("started")) ?? [];
    await expect.poll(calls, { timeout: 60_000 }).toHaveLength(6);
    // The one that is in the middle of an append falls silent, and wakes once another is waiting to repeat its commit.
    const frozen = workers.find(({ child }) =>
      calls().some(([pid, name]) => name === "log" && pid === String(child.pid)),
    );
    const [killed, survivor] = workers.filter((worker) => worker !== frozen);
    frozen?.child.kill("SIGSTOP");
    for (const each of [killed, submitter]) each?.child.kill("SIGKILL");
    await rm(project.path("hold"));
    const waiters = () => database.sql("select from pg_locks where locktype = 'advisory' and not granted");
    await expect.poll(async () => (await waiters()).length, { timeout: 90_000, interval: 250 }).toBeGreaterThan(0);
    frozen?.child.kill("SIGCONT");

    await expect
      .poll(async () => (await project.json(["runs", "show", runId])).status, { timeout: 120_000, interval: 1500 })
      .toBe("succeeded");
    // Each call of the dead worker was made again.
    expect(calls().length).toBeGreaterThanOrEqual(25 + 2);
    await project.json([...backfill, "--target", "local"]);
    for (const table of ["bronze.log", "bronze.raw", "silver.sums", "silver.total"]) {
      const rowsOf = (name: string) => database.sql(`select cast(t as text) from ${name} as t order by 1`);
      expect(await rowsOf(table), table).toEqual(await rowsOf(`local_${table}`));
    }
    expect(await database.sql("select n from silver.total")).toEqual([{ n: "900" }]);

    project.write("hold", "");
    const [before, detached] = [calls().length, await project.json(["run", "heavy", "--detach", "--temporal"])];
    await expect.poll(() => calls().length, { timeout: 60_000 }).toBe(before + 1);
    expect(await project.json(["runs", "cancel", detached.runId])).toMatchObject({ job: "heavy", status: "cancelled" });
    survivor?.child.kill("SIGTERM");
    expect(await survivor?.ended).toMatchObject({
      code: 0,
      stderr: expect.stringContaining("warning[uncaught_error]"),
    });
  },
);

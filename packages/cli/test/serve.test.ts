import { existsSync } from "node:fs";
import { rm } from "node:fs/promises";
import { expect, onTestFinished, test } from "vitest";
import { Project } from "./support/project.js";

const PIPELINE = `
import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { pipeline, t } from "@segmentstream/core";
import { daily } from "@segmentstream/partitions";

export default pipeline("shop")
  .source("days", (s) => s.schema({ day: t.date() }).partitionBy("day", daily("2020-01-01").until("2023-12-31")).rows(async ({ partition, log }) => {
    if (partition.first === "2020-01-05") log("under way");
    if (!existsSync("hurry")) await sleep(300);
    return [{ day: partition.first }];
  }))
  .source("one", (s) => s.schema({ n: t.int32() }).rows(async ({ log }) => {
    Promise.reject(new Error("stray"));
    log("waiting");
    while (existsSync("hold")) await sleep(20);
    return [{ n: 1 }];
  }))
  .task("train", (k) => k.run(async ({ log }) => {
    log("training");
    while (existsSync("hold")) await sleep(20);
  }))
  .job("sync", (j) => j.select("one"))
  .schedule("often", (s) => s.job("sync").every("1h"));`;

function shop(): Project {
  const project = new Project();
  onTestFinished(() => project.remove());
  project.write("pipeline.mjs", PIPELINE);
  return project;
}

test("serve outlives a stray error, keeps a second one out, drains on SIGTERM and does not repeat its tick", async () => {
  const project = shop();
  project.write("hold", "");
  const server = project.start(["serve"]);
  await server.says("warning[uncaught_error]");
  const [second, described] = await Promise.all([project.run(["serve", "--once"]), project.run(["describe"])]);
  expect(second).toMatchObject({ code: 1, stderr: expect.stringContaining(`served by process ${server.child.pid}`) });
  expect(described.stdout).toMatch(/schedule often\n +job +sync\n +when +every 1h/);
  server.child.kill("SIGTERM");
  await server.says("Stopping once");
  await rm(project.path("hold"));
  expect(await server.ended).toMatchObject({ code: 0, stderr: expect.stringContaining('job "sync" succeeded') });

  expect((await project.run(["describe"])).stdout).toMatch(/when +every 1h\n +next +2\d+-\d\d-\d\dT/);
  const idle = project.start(["serve"]);
  await idle.says("next: 2");
  expect(await project.json(["query", "from bronze.one", "--wait", "0s"])).toEqual([{ n: 1 }]);
  idle.child.kill("SIGKILL");
  await idle.ended;
  expect(await project.run(["serve", "--once"])).toMatchObject({ code: 0, stdout: "Nothing was due.\n" });
  expect(await project.json(["schedules", "pause", "often"])).toMatchObject({
    paused: true,
    ticks: [{ status: "succeeded" }],
  });
});

test("a backfill lets a query and an event flush in between its steps but no other run, and can be cancelled from outside", async () => {
  const project = shop();
  project.write(
    "events/events.mjs",
    'import { eventStream } from "@segmentstream/events"; export const streams = [eventStream("web")];',
  );
  const range = ["run", "--select", "days", "--from", "2020-01-01", "--to"];
  const backfill = project.start([...range, "2023-12-31"]);
  await backfill.says("under way");
  const rival = project.start([...range, "2020-01-01", "--wait", "5m"]);
  await rival.says("Waiting for run");
  const [{ n }] = await project.json(["query", "select count(*) as n from bronze.days"]);
  expect(Number(n)).toBeGreaterThan(3);
  expect(await project.json(["events", "flush"])).toMatchObject([{ key: "web" }]);
  expect(await project.json(["query", "select count(*) as n from bronze.days"])).not.toEqual([{ n }]);

  const runs = await project.json(["runs"]);
  expect(runs).toMatchObject([{ status: "running" }, { status: "running" }]);
  expect(await project.json(["runs", "show", runs[0].runId])).toMatchObject({ steps: [] });
  expect(await project.json(["runs", "cancel", runs[1].runId])).toMatchObject({ status: "cancelled" });
  expect([(await backfill.ended).code, (await rival.ended).code]).toEqual([130, 0]);
  expect(existsSync(project.path(".segmentstream/.warehouse.duckdb.reserved"))).toBe(false);
});

test("a full refresh that makes way keeps its draft", async () => {
  const project = shop();
  project.write(
    "events/events.mjs",
    'import { eventStream } from "@segmentstream/events"; export const streams = [eventStream("web")];',
  );
  project.write("pipeline.mjs", PIPELINE.replace("2023-12-31", "2020-04-30"));
  const refresh = project.start([
    "run",
    "--select",
    "days",
    "--from",
    "2020-01-01",
    "--to",
    "2020-04-30",
    "--full-refresh",
    "--concurrency",
    "1",
  ]);
  await refresh.says("under way");
  await project.json(["events", "flush"]);
  expect(refresh.child.exitCode).toBeNull();
  project.write("hurry", "");
  expect((await refresh.ended).code).toBe(0);
  expect(await project.json(["query", "select count(*) as n from bronze.days"])).toEqual([{ n: "121" }]);
});

test("a task that reads no table keeps no query out, and is still recorded", async () => {
  const project = shop();
  project.write("hold", "");
  const run = project.start(["run", "--select", "train"]);
  await run.says("training");
  expect(await project.json(["query", "select 1 as n"])).toEqual([{ n: 1 }]);
  await rm(project.path("hold"));
  expect((await run.ended).code).toBe(0);
  expect((await project.json(["status"])).assets).toContainEqual(
    expect.objectContaining({ asset: "train", state: "fresh" }),
  );
});

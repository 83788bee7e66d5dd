import { readFileSync, rmSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { Project } from "./support/project.js";

const TOKEN = "a-token-of-sixteen";
const SLOWLY = { timeout: 60_000, interval: 50 };

const PIPELINE = `
import { appendFileSync, existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { pipeline, t } from "@segmentstream/core";
import { native } from "./native.mjs";
import { typed } from "./typed.js";

export default pipeline("shop")
  .source("code", (s) => s.schema({ text: t.string() }).rows(async ({ log }) => {
    log("holding");
    while (existsSync("hold")) await sleep(20);
    return [{ text: [typed, native].join(" ") }];
  }))
  .models("models")
  .model("last", (m) => m.sql(new URL("./last.sql", import.meta.url)))
  .task("note", (k) => k.from("last").run(async ({ read }) => {
    for (const { text } of await read("last")) appendFileSync("seen.txt", text + "\\n");
  }))
  .job("all", (j) => j.select("*"))
  .schedule("often", (s) => s.job("all").every("1s"));`;

const streams = (...keys: string[]) =>
  `import { eventStream } from "@segmentstream/events"; export const streams = ${JSON.stringify(keys)}.map((key) => eventStream(key));`;

function shop() {
  const project = new Project();
  onTestFinished(() => project.remove());
  function edit(version: string): void {
    project.write("typed.ts", `export const typed: string = "${version}";`);
    project.write("native.mjs", 'export { native } from "./deeper.mjs";');
    project.write("deeper.mjs", `export const native = "${version}";`);
    project.write("models/first.sql", `select text || ' ${version}' as text from code`);
    project.write("last.sql", `select text || ' ${version}' as text from first`);
  }
  edit("old");
  project.write("seen.txt", "");
  project.write("pipeline.ts", PIPELINE);
  const seen = () => readFileSync(project.path("seen.txt"), "utf8").split("\n").slice(0, -1);
  return { project, edit, seen };
}

test("SIGHUP reloads modules, SQL and streams, lets a run finish on the old ones, and keeps both ports", async () => {
  const { project, edit, seen } = shop();
  project.write("hold", "");
  project.write("events/events.ts", streams("web"));
  const { writeKey: key } = await project.json(["events", "rotate-key", "web"]);
  const server = project.start(["serve", "--port", "0", "--token", TOKEN, "--collector-port", "0"]);
  const [page, collector] = (await server.says("holding")).match(/(?<= at )http:\S+/g) as [string, string];
  const post = (stream: string, id: number) =>
    fetch(`${collector}/v1/streams/${stream}?key=${key}`, { method: "POST", body: `{"event_id":"${id}"}` });
  expect((await post("app", 0)).status).toBe(404);

  let isReloaded = false;
  const statuses: number[] = [];
  const sending = (async () => {
    while (!isReloaded) statuses.push((await post("web", statuses.length)).status);
  })();
  edit("new");
  project.write("models/added.sql", "select 1 as n");
  project.write("events/events.ts", streams("web", "app"));
  server.child.kill("SIGHUP");
  await server.says('Reloaded pipeline "shop"');
  isReloaded = true;
  await sending;
  expect(new Set(statuses)).toEqual(new Set([202]));
  expect((await post("app", 0)).status).toBe(401);
  const headers = { authorization: `Bearer ${TOKEN}`, "content-type": "application/json" };
  expect(await (await fetch(`${page}/api/pipeline`, { method: "POST", headers, body: "{}" })).text()).toContain(
    "added",
  );

  rmSync(project.path("hold"));
  await vi.waitUntil(() => seen().length >= 2, SLOWLY);
  expect(seen().slice(0, 2)).toEqual(["old old old old", "new new new new"]);
  server.child.kill("SIGTERM");
  expect((await server.ended).code).toBe(0);
  const [{ n }] = await project.json(["query", "select count(*) as n from bronze.events_web"]);
  expect(Number(n)).toBe(statuses.length);
});

test("--watch keeps the old code, its SQL too, while the new does not validate, and reloads once it does", async () => {
  const { project, edit, seen } = shop();
  const server = project.start(["serve", "--watch", "--no-page", "--port", "0"]);
  const [url] = (await server.says("/health")).match(/http:\S+health/) as [string];
  const health = async () => (await fetch(url)).json();

  project.write("last.sql", "select 1; select 2");
  expect(await server.says("error[invalid_sql]")).toContain("not reloaded, so the old code goes on running");
  expect(await health()).toEqual({ status: "degraded", problems: ["reload_failed"] });
  project.write("deeper.mjs", "export const native = ;");
  await server.says("error[load_failed]");
  const before = seen().length;
  await vi.waitUntil(() => seen().length > before + 1, SLOWLY);
  expect(new Set(seen())).toEqual(new Set(["old old old old"]));

  edit("new");
  await vi.waitUntil(() => seen().at(-1) === "new new new new", SLOWLY);
  expect(await health()).toEqual({ status: "ok", problems: [] });
});

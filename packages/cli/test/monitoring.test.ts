import { rmSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { Project } from "./support/project.js";

const TOKEN = "a-token-of-sixteen";
const SECRET = 'sk_"quoted"_0123456789';

const PIPELINE = `
import { once } from "node:events";
import { createServer } from "node:http";
import { apiKey, connect, secret } from "@segmentstream/connections";
import { pipeline, t } from "@segmentstream/core";

const api = createServer((_, response) => response.end()).listen(0, "127.0.0.1");
await once(api, "listening");

export default pipeline("shop")
  .source("orders", (s) => s.schema({ n: t.int32() }).deadLetters({ max: 5 }).freshWithin("1h").rows(() => [{ n: 1 }, { n: 2 }, { n: "x" }]))
  .task("broken", (k) => k.retry({ attempts: 1 }).run(async ({ log }) => {
    await (await connect(apiKey("crm").api("http://127.0.0.1:" + api.address().port).header("x-key", secret("key")))).get("").catch(() => {});
    console.log("printed\\n" + process.env.SEGMENTSTREAM_CRM_KEY);
    log.warn("logged " + process.env.SEGMENTSTREAM_CRM_KEY);
    throw new Error("no good");
  }))
  .job("all", (j) => j.select("*"))
  .schedule("often", (s) => s.job("all").every("1h"));`;

test("with no page, /health is open and /metrics takes the token, and each line of the log is JSON with no secret", async () => {
  const project = new Project();
  onTestFinished(() => project.remove());
  project.write("pipeline.mjs", PIPELINE);
  project.write(
    "events/events.mjs",
    'import { eventStream } from "@segmentstream/events"; export const streams = [eventStream("web")];',
  );
  const server = project.start(["serve", "--no-page", "--port", "0", "--collector-port", "0", "--log-format", "json"], {
    env: { SEGMENTSTREAM_STUDIO_TOKEN: TOKEN, SEGMENTSTREAM_CRM_KEY: SECRET },
  });
  const log = await server.says('"status":"failed"');
  const [url, collector] = [/"url":"(.*?)"/, /events at (.*?)"/].map((pattern) => pattern.exec(log)?.[1]);
  const health = async (base = url) => {
    const answer = await fetch(`${base}/health`);
    return { code: answer.status, ...((await answer.json()) as object) };
  };
  const eventually = (check: () => Promise<void>) => vi.waitFor(check, { timeout: 45_000, interval: 100 });

  await eventually(async () => expect(await health()).toEqual({ code: 200, status: "degraded", problems: ["failed"] }));
  expect(await health(collector)).toMatchObject({ code: 200, status: "degraded" });
  expect([(await fetch(`${url}/metrics`)).status, (await fetch(`${url}/`)).status]).toEqual([401, 404]);
  await eventually(async () => {
    const metrics = await (await fetch(`${url}/metrics`, { headers: { authorization: `Bearer ${TOKEN}` } })).text();
    expect(metrics.replaceAll("segmentstream_", "").split("\n")).toEqual(
      expect.arrayContaining([
        "healthy 1",
        expect.stringMatching(/^asset_last_success_timestamp_seconds\{asset="orders"} \d{10}/),
        expect.stringMatching(/^asset_last_duration_seconds\{asset="orders"} \d/),
        'asset_late_seconds{asset="orders"} 0',
        'asset_rows_total{asset="orders"} 2',
        'asset_dead_letters{asset="orders"} 1',
        'asset_failed{asset="broken"} 1',
        'asset_failures_total{asset="broken"} 1',
        'events_backlog_bytes{stream="web"} 0',
      ]),
    );
  });

  rmSync(project.path(".segmentstream/warehouse.duckdb"));
  project.write(".segmentstream/warehouse.duckdb", "not a database".repeat(1000));
  await eventually(async () =>
    expect(await health()).toEqual({ code: 503, status: "unavailable", problems: ["warehouse_unreachable", "failed"] }),
  );

  server.child.kill("SIGTERM");
  const { stderr } = await server.ended;
  expect(stderr).not.toMatch(/0123456789|a-token-of/);
  expect(
    stderr
      .trimEnd()
      .split("\n")
      .map((line) => JSON.parse(line)),
  ).toEqual(
    expect.arrayContaining([
      expect.objectContaining({ level: "info", event: "output", message: expect.stringMatching(/^printed\n/) }),
      expect.objectContaining({ level: "warn", event: "log", step: "broken", runId: expect.any(String) }),
      expect.objectContaining({ level: "error", event: "tick", job: "all", time: expect.stringMatching(/Z$/) }),
    ]),
  );
});

// What a server with its page open costs, and how long it holds up its collector, when new and after a year of runs each minute.
import { randomUUID } from "node:crypto";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { inTemporaryFolder } from "../harness/folders.mjs";
import { answerOf, command, serving } from "../harness/processes.mjs";
import { rounded } from "../harness/report.mjs";

const [MINUTE_MS, YEAR, KEPT] = [60_000, 525_600, 43_200];
const TOKEN = "t".repeat(32);
const READY = /^(?=.*The page is at http)(?=.*POST \S+\n)(.*)$/s;
const scheduled = (...args) => command("collector/scheduled", ...args);

/** Copies of a run, for each minute before it. Gives their files, newest first. */
function addRuns(folder, { runId }, count) {
  const [text, now] = [readFileSync(join(folder, "runs", `${runId}.jsonl`), "utf8"), Date.now()];
  return Array.from({ length: count }, (_, index) => {
    const digits = new Date(now - (index + 10) * MINUTE_MS).toISOString().replace(/\D/g, "");
    const id = `${digits.slice(0, 8)}-${digits.slice(8, 14)}-000abcd`;
    writeFileSync(join(folder, "runs", `${id}.jsonl`), text.replaceAll(runId, id));
    return join(folder, "runs", `${id}.jsonl`);
  });
}

async function post(url, key, body) {
  const headers = { authorization: `Bearer ${key}`, "content-type": "application/json" };
  const response = await fetch(url, { method: "POST", headers, body: JSON.stringify(body) });
  const answer = await response.text();
  if (!response.ok) throw new Error(`${url} answered ${response.status}: ${answer}`);
}

const cpuMsOf = (pid, thread) => readFileSync(`/proc/${pid}/task/${thread}/schedstat`, "utf8").split(" ")[0] / 1e6;
const totalCpuMsOf = (pid) => readdirSync(`/proc/${pid}/task`).reduce((sum, thread) => sum + cpuMsOf(pid, thread), 0);

/**
 * Asks what the page asks each second, and sends ten events a second, until `isOver`. A pause is the CPU time of the server's
 * main thread from one event's answer to the next, which a busy machine does not lengthen.
 */
async function watch(env, writeKey, isOver) {
  const args = scheduled("serve", "--port", "0", "--collector-port", "0");
  const { row } = await serving(args, env, READY, async (said, { pid }) => {
    const [page, collector] = [/page is at (http:\/\/[^/\s]+)/.exec(said)[1], /POST (\S+)\n/.exec(said)[1]];
    const pulse = () => post(`${page}/api/pulse`, TOKEN, {});
    const send = () => post(collector, writeKey, { event_id: randomUUID(), event_type: "view", payload: {} });
    // The first of each loads code, and the first tick is due at once.
    await Promise.all([pulse(), send(), sleep(10_000)]);
    const [start, cpuAtStart] = [performance.now(), totalCpuMsOf(pid)];
    const repeat = async (ms, work) => {
      while (!isOver(performance.now() - start)) await work().then(() => sleep(ms));
    };
    let [last, pause] = [cpuMsOf(pid, pid), 0];
    const timeAnswer = () => {
      const now = cpuMsOf(pid, pid);
      [last, pause] = [now, Math.max(pause, now - last)];
    };
    await Promise.all([repeat(1000, pulse), repeat(100, () => send().then(timeAnswer))]);
    const ms = performance.now() - start;
    const share = (100 * (totalCpuMsOf(pid) - cpuAtStart)) / ms;
    return { row: { seconds: Math.round(ms / 1000), "% of a core": rounded(share), "pause ms": Math.round(pause) } };
  });
  return row;
}

async function compare(folder, scale) {
  const env = { SEGMENTSTREAM_STATE_DIR: folder, SEGMENTSTREAM_STUDIO_TOKEN: TOKEN };
  const { writeKey } = answerOf(scheduled("events", "rotate-key", "shop"), env);
  const run = answerOf(scheduled("run", "sync"), env);
  const forAMinute = (more) => watch({ ...env, ...more }, writeKey, (ms) => ms > MINUTE_MS);
  const rows = { new: await forAMinute() };
  const files = addRuns(folder, run, KEPT + Math.ceil((YEAR - KEPT) * scale));
  rows["a year, kept for ever"] = await forAMinute({ BENCH_KEPT: "forever" });
  rows["a year, being pruned"] = await watch({ ...env, BENCH_EVERY: "1s" }, writeKey, () => !existsSync(files[KEPT]));
  rows["a year, pruned"] = await forAMinute();
  return rows;
}

export const retention = {
  lacks: () => process.platform !== "linux" && "it reads /proc",
  run: ({ scale }) => inTemporaryFolder((folder) => compare(folder, scale)),
};

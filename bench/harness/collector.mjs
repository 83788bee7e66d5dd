// Starts a collector, ours or the floor, loads it with wrk, and checks that it stored every event that it acknowledged.
import { execFile } from "node:child_process";
import { createReadStream, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { inTemporaryFolder } from "./folders.mjs";
import { answerOf, command, findProgram, floor, serving } from "./processes.mjs";

const SCRIPT = fileURLToPath(new URL("collector.lua", import.meta.url));
const CONNECTIONS = 64;
/** What a collector that keeps up may hold: one delivery under way, and the next. */
const USUAL_BACKLOG_BYTES = 20 * 1024 * 1024;

export const lacksWrk = () => !findProgram("wrk") && "it needs wrk on the PATH";

async function wrk(url, seconds, writeKey, batch) {
  const flags = ["--threads=1", `--connections=${CONNECTIONS}`, `--duration=${seconds}s`, "--timeout=30s"];
  const { stdout } = await promisify(execFile)("wrk", [...flags, `--script=${SCRIPT}`, url], {
    env: { ...process.env, WRITE_KEY: writeKey, BATCH: String(batch) },
  });
  if (/Non-2xx|Socket errors/.test(stdout)) throw new Error(stdout);
  return {
    answered: batch * Number(/(\d+) requests in/.exec(stdout)[1]),
    rate: batch * Number(/Requests\/sec: +(\S+)/.exec(stdout)[1]),
  };
}

export const floorCollector = (folder) => ({
  server: floor("collector", folder),
  writeKey: "k".repeat(35),
  async countStored() {
    let lines = 0;
    for await (const _ of createInterface(createReadStream(join(folder, "events.jsonl")))) lines++;
    return lines;
  },
});

export function ourCollector(folder) {
  const env = { SEGMENTSTREAM_STATE_DIR: folder };
  const ask = (...args) => answerOf(command("collector/pipeline", ...args), env);
  const valid = "select count(*) as rows from bronze.events_shop_purchase where _ss_validation_status = 'valid'";
  const log = join(folder, "events", "shop", "log");
  const sizeOf = (name) => statSync(join(log, name), { throwIfNoEntry: false })?.size ?? 0;
  return {
    server: command("collector/pipeline", "serve", "--collector-port", "0"),
    env,
    writeKey: ask("events", "rotate-key", "shop").writeKey,
    countStored: () => Number(ask("query", valid)[0].rows),
    isBehind: () => readdirSync(log).reduce((sum, name) => sum + sizeOf(name), 0) > USUAL_BACKLOG_BYTES,
  };
}

/**
 * Lends `use` a function that loads the collector for some seconds, with `batch` events in each request.
 * Between loads its process is suspended, so that a
 * delivery counts against its own turns and takes nothing from another's. Gives what `use` gave, and the whole life's `usage`.
 */
export const withCollector = (kind, use, batch = 1) =>
  inTemporaryFolder(async (folder) => {
    const { server, env, writeKey, countStored, isBehind } = kind(folder);
    let [events, loads] = [0, 0];
    const { given, cpuSeconds, megabytes } = await serving(server, env, /POST (\S+)\n/, async (url, child) => {
      async function load(seconds) {
        child.kill("SIGCONT");
        const { answered, rate } = await wrk(url, seconds, writeKey, batch);
        // Batches can be taken faster than they are delivered. Only a rate that can be kept up counts.
        const ended = performance.now();
        while (isBehind?.() && child.exitCode === null) await sleep(10);
        const lateSeconds = (performance.now() - ended) / 1000;
        child.kill("SIGSTOP");
        events += answered;
        loads++;
        return { answered, rate: answered / (answered / rate + lateSeconds) };
      }
      return { given: await use(load).finally(() => child.kill("SIGCONT")) };
    });
    const stored = await countStored();
    // When wrk stops, each connection may have sent a request whose answer it does not wait for.
    if (stored < events || stored > events + loads * CONNECTIONS * batch)
      throw new Error(`${events} events were acknowledged, but ${stored} are stored.`);
    return { given, usage: { events, megabytes, cpuSeconds: cpuSeconds / events } };
  });

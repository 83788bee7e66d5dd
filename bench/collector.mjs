// Loads the collector and its floor with wrk, which must be on the PATH: node bench/collector.mjs [ROUNDS]
import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";
import { command, here, inTemporaryFolder, median } from "./measure.mjs";

const SECONDS = 10;
const rounds = Number(process.argv[2] ?? 5);

/** Starts a server and loads it until it has answered `events`, or for one turn of wrk. */
async function load(args, env, events = 1) {
  const server = spawn(process.execPath, ["-r", here("report-memory.cjs"), ...args], {
    env,
    stdio: ["ignore", "ignore", "pipe", "pipe"],
  });
  const peak = text(server.stdio[3]);
  const url = await new Promise((resolve, reject) => {
    let said = "";
    server.stderr.on("data", (part) => {
      said += part;
      const found = /POST (\S+)\n/.exec(said);
      if (found) resolve(found[1]);
    });
    server.on("exit", () => reject(new Error(said)));
  });
  let [answered, seconds] = [0, 0];
  try {
    while (answered < events) {
      const flags = ["--threads=1", "--connections=64", `--duration=${SECONDS}s`, `--script=${here("collector.lua")}`];
      const { stdout } = await promisify(execFile)("wrk", [...flags, url], { env });
      if (/Non-2xx|Socket errors/.test(stdout)) throw new Error(stdout);
      const count = Number(/(\d+) requests in/.exec(stdout)[1]);
      answered += count;
      seconds += count / Number(/Requests\/sec: +(\S+)/.exec(stdout)[1]);
    }
  } finally {
    server.kill("SIGTERM");
    await once(server, "exit");
  }
  return { answered, rate: answered / seconds, megabytes: Math.round(Number(await peak) / 1024) };
}

const bare = () =>
  inTemporaryFolder((folder) =>
    load([here("floors/collector.cjs"), folder], { ...process.env, WRITE_KEY: "k".repeat(35) }),
  );

const ours = (events) =>
  inTemporaryFolder(async (folder) => {
    const env = { ...process.env, SEGMENTSTREAM_STATE_DIR: folder };
    const ask = (...args) =>
      JSON.parse(
        execFileSync(process.execPath, command("collector/pipeline", ...args, "--json"), { env, stdio: "pipe" }),
      );
    env.WRITE_KEY = ask("events", "rotate-key", "shop").writeKey;
    const result = await load(command("collector/pipeline", "serve", "--collector-port", "0"), env, events);
    const [{ rows }] = ask(
      "query",
      "select count(*) as rows from bronze.events_shop_purchase where _ss_validation_status = 'valid'",
    );
    if (Number(rows) < result.answered)
      throw new Error(`${result.answered} events were acknowledged, but the view has ${rows}.`);
    return result;
  });

const pairs = [];
for (let count = 0; count < rounds; count++) pairs.push([await bare(), await ours()]);
const [floor, rate] = [0, 1].map((side) => Math.round(median(pairs.map((pair) => pair[side].rate))));
console.table({
  collector: { "floor a second": floor, "ours a second": rate, ratio: Number((rate / floor).toFixed(2)) },
});

const sizes = [pairs[0][1], await ours(1e6), await ours(3e6)];
console.table(
  sizes.map(({ answered, rate, megabytes }) => ({
    events: answered,
    "a second": Math.round(rate),
    "peak MB": megabytes,
  })),
);

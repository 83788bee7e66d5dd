// Times runs on Temporal, in a database that it creates and drops: node bench/temporal.mjs URL ADDRESS [CASE...]
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { promisify } from "node:util";
import { ask, inTemporaryDatabase } from "./database.mjs";
import { command, inTemporaryFolder } from "./measure.mjs";

const [server, address, ...chosen] = process.argv.slice(2);
if (!address)
  throw new Error("Give the URL of a Postgres server on which the user may create a database, and Temporal's address.");
const env = { ...process.env };
const ON_TEMPORAL = ["--temporal", address];

async function withWorkers(count, slots, use) {
  const workers = Array.from({ length: count }, () =>
    spawn(process.execPath, command("temporal", "worker", "--concurrency", String(slots), ...ON_TEMPORAL), {
      env,
      stdio: ["ignore", "ignore", "pipe"],
    }),
  );
  try {
    await Promise.all(
      workers.map(
        (worker) => new Promise((resolve) => worker.stderr.on("data", (text) => /Working for/.test(text) && resolve())),
      ),
    );
    return await use();
  } finally {
    await Promise.all(workers.map((worker) => worker.kill("SIGTERM") && once(worker, "exit")));
  }
}

/** The whole command's seconds. It fails unless every step does its work. */
async function timed(steps, assets, ...flags) {
  const args = command(
    "temporal",
    "run",
    "--json",
    "--select",
    assets.join(),
    "--latest",
    String(steps / assets.length),
    ...flags,
  );
  const start = performance.now();
  const { stdout } = await promisify(execFile)(process.execPath, args, { env, maxBuffer: 2 ** 28 });
  const seconds = Number(((performance.now() - start) / 1000).toFixed(1));
  const done = JSON.parse(stdout).steps.filter(({ status, rows }) => status === "succeeded" && rows === 1).length;
  if (done !== steps) throw new Error(`${done} of ${steps} steps wrote their row.`);
  return seconds;
}

const CASES = {
  async workers() {
    const run = () => timed(96, ["raw"], "--param", "api_ms=2000", ...ON_TEMPORAL);
    const [one, four] = [await withWorkers(1, 4, run), await withWorkers(4, 4, run)];
    return { "one worker s": one, "four workers s": four, "times faster": Number((one / four).toFixed(2)) };
  },
  async overhead() {
    // The difference of two sizes leaves out what a run costs once.
    const perStep = async (...flags) => {
      const run = (steps) => timed(steps, ["raw"], "--concurrency", "1", ...flags);
      const few = await run(20);
      return Math.round(((await run(220)) - few) * 5);
    };
    const [local, remote] = [await perStep(), await withWorkers(1, 4, () => perStep(...ON_TEMPORAL))];
    return { "local ms a step": local, "Temporal ms a step": remote, "overhead ms": remote - local };
  },
  async backfill() {
    const seconds = await withWorkers(2, 8, () => timed(10_000, ["raw", "doubled"], ...ON_TEMPORAL));
    const { sum } = await ask(env.BENCH_URL, "select sum(n) from silver.doubled");
    if (sum !== "10000") throw new Error(`The table sums to ${sum}.`);
    return { steps: 10_000, seconds, "steps a second": Math.round(10_000 / seconds) };
  },
};

await inTemporaryDatabase(server, (url) =>
  inTemporaryFolder(async (folder) => {
    Object.assign(env, { BENCH_URL: url, SEGMENTSTREAM_STATE_DIR: folder });
    for (const name of chosen.length > 0 ? chosen : Object.keys(CASES)) console.table({ [name]: await CASES[name]() });
  }),
);

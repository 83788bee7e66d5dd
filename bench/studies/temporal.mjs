// Times runs on Temporal, once each, in a database that it creates and drops.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { inTemporaryFolder } from "../harness/folders.mjs";
import { ask, inTemporaryDatabase, lacksPostgres } from "../harness/postgres.mjs";
import { command, serving } from "../harness/processes.mjs";
import { rounded } from "../harness/report.mjs";

/** The whole command's seconds. It fails unless every step does its work. It does not block, as workers' pipes would fill. */
async function timed(env, steps, assets, ...flags) {
  const selection = ["--select", assets.join(), "--latest", String(steps / assets.length)];
  const start = performance.now();
  const { stdout } = await promisify(execFile)(
    process.execPath,
    command("temporal", "run", "--json", ...selection, ...flags),
    { env: { ...process.env, ...env }, maxBuffer: 2 ** 28 },
  );
  const seconds = (performance.now() - start) / 1000;
  const done = JSON.parse(stdout).steps.filter(({ status, rows }) => status === "succeeded" && rows === 1).length;
  if (done !== steps) throw new Error(`${done} of ${steps} steps wrote their row.`);
  return seconds;
}

/** `measure` gets the `env` of a new database, the `flags` for Temporal, and `withWorkers(count, slots, use)`. */
const study = (measure) => ({
  lacks: (options) => lacksPostgres(options) || (!options.temporal && "it needs --temporal ADDRESS"),
  run: ({ postgres, temporal }) =>
    inTemporaryDatabase(postgres, (url) =>
      inTemporaryFolder(async (folder) => {
        const [env, flags] = [{ BENCH_URL: url, SEGMENTSTREAM_STATE_DIR: folder }, ["--temporal", temporal]];
        async function withWorkers(count, slots, use) {
          if (count === 0) return use();
          const worker = command("temporal", "worker", "--concurrency", String(slots), ...flags);
          const others = async () => ({ given: await withWorkers(count - 1, slots, use) });
          return (await serving(worker, env, /Working for/, others)).given;
        }
        return { result: await measure({ env, flags, withWorkers }) };
      }),
    ),
});

export const workers = study(async ({ env, flags, withWorkers }) => {
  const run = () => timed(env, 96, ["raw"], "--param", "api_ms=2000", ...flags);
  const [one, four] = [await withWorkers(1, 4, run), await withWorkers(4, 4, run)];
  return { "one worker s": rounded(one, 1), "four workers s": rounded(four, 1), "times faster": rounded(one / four) };
});

export const overhead = study(async ({ env, flags, withWorkers }) => {
  // The difference of two sizes leaves out what a run costs once.
  async function msPerStep(...where) {
    const run = (steps) => timed(env, steps, ["raw"], "--concurrency", "1", ...where);
    const few = await run(20);
    return Math.round(((await run(220)) - few) * 5);
  }
  const [local, remote] = [await msPerStep(), await withWorkers(1, 4, () => msPerStep(...flags))];
  return { "local ms a step": local, "Temporal ms a step": remote, "overhead ms": remote - local };
});

export const backfill = study(async ({ env, flags, withWorkers }) => {
  const seconds = await withWorkers(2, 8, () => timed(env, 10_000, ["raw", "doubled"], ...flags));
  const { sum } = await ask(env.BENCH_URL, "select sum(n) from silver.doubled");
  if (sum !== "10000") throw new Error(`The table sums to ${sum}.`);
  return { steps: 10_000, s: rounded(seconds, 1), "steps a second": rounded(10_000 / seconds, 0) };
});

import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";

const inBench = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));

/** Node's arguments for the built command, on a file in pipelines/. */
export const command = (pipeline, ...args) => [
  inBench("../packages/cli/bin/segmentstream.js"),
  ...args,
  "--file",
  inBench(`pipelines/${pipeline}.ts`),
];

/** Node's arguments for a file in floors/. */
export const floor = (name, ...args) => [inBench(`floors/${name}.cjs`), ...args.map(String)];

const reporting = (args) => ["-r", inBench("harness/report-usage.cjs"), ...args];
const optionsFor = (env) => ({ env: { ...process.env, ...env }, stdio: ["ignore", "ignore", "pipe", "pipe"] });

function usageIn(report) {
  const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(report);
  return { cpuSeconds: (userCPUTime + systemCPUTime) / 1e6, megabytes: maxRSS / 1024 };
}

/** Runs Node, and gives the whole process's `seconds`, `cpuSeconds` and peak `megabytes`. */
export function measure(args, env) {
  const start = performance.now();
  const { status, stderr, output } = spawnSync(process.execPath, reporting(args), {
    ...optionsFor(env),
    maxBuffer: 2 ** 28,
  });
  const seconds = (performance.now() - start) / 1000;
  if (status !== 0) throw new Error(`${args.join(" ")} exited with ${status}:\n${String(stderr).slice(-2000)}`);
  return { seconds, ...usageIn(output[3]) };
}

/** What the command prints with `--json`. */
export const answerOf = (args, env) =>
  JSON.parse(
    execFileSync(process.execPath, [...args, "--json"], { ...optionsFor(env), stdio: "pipe", maxBuffer: 2 ** 28 }),
  );

/**
 * Starts a server and waits until its stderr matches `ready`. Lends `use` that pattern's first group and the process,
 * and then stops it. Gives what `use` gave, with the server's `cpuSeconds` and `megabytes`.
 */
export async function serving(args, env, ready, use) {
  const server = spawn(process.execPath, reporting(args), optionsFor(env));
  const [report, exit] = [text(server.stdio[3]), once(server, "exit")];
  let given;
  try {
    const found = await new Promise((resolve, reject) => {
      let said = "";
      server.stderr.on("data", (part) => {
        said += part;
        if (ready.test(said)) resolve(ready.exec(said)[1]);
      });
      exit.then(() => reject(new Error(`${args.join(" ")} did not start:\n${said}`)), reject);
    });
    given = await use(found, server);
  } finally {
    server.kill("SIGTERM");
    await exit;
  }
  return { ...given, ...usageIn(await report) };
}

/** Where a program is on the PATH, if it is. */
export const findProgram = (name) => spawnSync("which", [name], { encoding: "utf8" }).stdout?.trim() || undefined;

import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { constants } from "node:os";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { defaultStateFolder } from "@segmentstream/runtime/internal/state-files";
import type { Command } from "commander";
import { UsageError } from "../errors.js";
import { loadPipeline } from "../load/load-pipeline.js";
import { addStateOptions, placeOf, type StateFlags } from "../options.js";
import type { Context, Outcome } from "../outcome.js";
import { toPath } from "../parsers.js";
import type { Act } from "../program.js";

export function defineExec(program: Command, act: Act): void {
  const command = addStateOptions(program.command("exec"))
    .description("run a script with the pipeline's credentials")
    .argument("<script>", "a TypeScript or JavaScript file", toPath)
    .argument("[args...]", "the script's own arguments, after --");
  act(command, exec);
}

/** In a process of its own, which has the terminal and ends when the script does. */
async function exec(
  flags: StateFlags & { json?: boolean; debug?: boolean },
  context: Context,
  script: string,
  ...rest: string[]
): Promise<Outcome> {
  if (!existsSync(script))
    throw new UsageError({
      code: "script_not_found",
      subject: { file: script },
      message: `There is no file ${script}.`,
      remedy: "Correct the path.",
    });
  // Refuses an unknown target, whose secrets would only seem to be missing.
  (await loadPipeline(flags, context)).listConnections(placeOf(flags));
  const { env } = process;
  const child = spawn(
    process.execPath,
    [fileURLToPath(new URL("run-script.js", import.meta.url)), script, ...rest.flat()],
    {
      stdio: ["inherit", flags.json ? process.stderr : "inherit", "inherit"],
      env: {
        ...env,
        ...Object.fromEntries(
          Object.entries(flags.param ?? {}).map(([name, value]) => [
            `SEGMENTSTREAM_PARAM_${name.toUpperCase()}`,
            value,
          ]),
        ),
        SEGMENTSTREAM_STATE_DIR: flags.stateDir ?? resolve(defaultStateFolder()),
        ...(flags.debug && { SEGMENTSTREAM_DEBUG: "1" }),
        SEGMENTSTREAM_TARGET: flags.target ?? env.SEGMENTSTREAM_TARGET,
      },
    },
  );
  context.signal.addEventListener("abort", () => child.kill("SIGINT"));
  const [code, signal] = (await once(child, "exit")) as [number | null, NodeJS.Signals];
  const exitCode = code ?? 128 + constants.signals[signal];
  return { json: { exitCode }, text: () => [], exitCode };
}

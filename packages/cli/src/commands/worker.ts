import { once } from "node:events";
import type { Duration } from "@segmentstream/core";
import { listNames } from "@segmentstream/schema/internal";
import type { Command } from "commander";
import { isInterruption } from "../errors.js";
import { loadPipeline } from "../load/load-pipeline.js";
import { addStateOptions, placeOf, type StateFlags, toCount, toDuration, toNames } from "../options.js";
import type { Context, Outcome } from "../outcome.js";
import { explain, problemText } from "../output/report.js";
import { onTarget } from "../output/text.js";
import type { Act } from "../program.js";
import { addressOf, addTemporalOption, type TemporalFlags } from "../temporal.js";

interface Flags extends StateFlags, TemporalFlags {
  readonly labels?: string[];
  readonly concurrency?: number;
  readonly drain?: Duration;
}

export function defineWorker(program: Command, act: Act): void {
  const command = program
    .command("worker")
    .description("run the steps that are submitted to Temporal, until stopped")
    .option("--labels <labels>", "also serve the jobs that need these, separated by commas", toNames)
    .option("--concurrency <steps>", "the most steps at once (default: 4)", toCount)
    .option(
      "--drain <duration>",
      "on stopping, how long steps may go on before they are handed over (default: 10m)",
      toDuration,
    );
  act(addStateOptions(addTemporalOption(command, "where Temporal is")), work);
}

async function work(flags: Flags, context: Context): Promise<Outcome> {
  const { signal, terminal } = context;
  const { labels, concurrency, drain } = flags;
  const warn = (error: unknown) => terminal.say(problemText(explain(error), "warning"));
  const pipeline = await loadPipeline(flags, context);
  context.outlive(warn);
  const { startWorker } = await import("@segmentstream/temporal");
  const worker = await startWorker(pipeline, {
    ...{ ...placeOf(flags), address: addressOf(flags), labels, concurrency, drain },
    onError: warn,
    onStep: ({ runId, step, status, error }) =>
      terminal.say(
        `Run ${runId}: ${step} ${status === "running" ? "has started" : status}${error ? `: ${error.message}` : "."}`,
      ),
  });
  const what = `pipeline "${pipeline.name}"${onTarget(flags.target ?? null)} (code ${worker.codeHash})`;
  terminal.say(`Working for ${what} at ${worker.address}${labels ? `, with the labels ${listNames(labels)}` : ""}.`);
  await Promise.race([signal.aborted || once(signal, "abort"), worker.ended]);
  terminal.say("Stopping once the steps under way have ended. Press Ctrl-C again to exit at once.");
  await worker.stop();
  if (!isInterruption(signal.reason)) throw signal.reason;
  return { json: { stopped: true }, text: () => [] };
}

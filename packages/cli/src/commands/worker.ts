import type { Duration } from "@segmentstream/core";
import { listNames } from "@segmentstream/errors";
import type { StepEvent } from "@segmentstream/temporal";
import type { Command } from "commander";
import { invalidUsage } from "../errors.js";
import { loadPipeline } from "../load/load-pipeline.js";
import { addStateOptions, placeOf, type StateFlags } from "../options.js";
import type { Context, Outcome } from "../outcome.js";
import { warningText } from "../output/report.js";
import { onTarget } from "../output/text.js";
import { toCount, toNames } from "../parsers.js";
import type { Act } from "../program.js";
import { addDrainOption, DEFAULT_DRAIN, stoppedOutcome, stoppingText, untilStopped } from "../serve/stopping.js";
import { addressOf, addTemporalOption, type TemporalFlags } from "../temporal.js";

interface Flags extends StateFlags, TemporalFlags {
  readonly labels?: string[];
  readonly concurrency?: number;
  readonly drain?: Duration;
}

const STEP_NEWS: Record<StepEvent["status"], string> = {
  running: "has started",
  succeeded: "succeeded",
  failed: "failed",
  cancelled: "was cancelled",
  "handed-over": "goes to another worker",
};

export function defineWorker(program: Command, act: Act): void {
  const command = program
    .command("worker")
    .description("run the steps that are submitted to Temporal, until stopped")
    .option("--labels <labels>", "also serve the jobs that need these, separated by commas", toNames)
    .option("--concurrency <steps>", "the most steps at once (default: 4)", toCount);
  addDrainOption(command, "steps may go on before they are handed over");
  act(addStateOptions(addTemporalOption(command, "where Temporal is")), work);
}

async function work(flags: Flags, context: Context): Promise<Outcome> {
  const { signal, terminal } = context;
  const { labels, concurrency, drain = DEFAULT_DRAIN } = flags;
  if (flags.param)
    throw invalidUsage("A worker takes no --param: each run brings its own.", "Give it to run or serve.");
  const pipeline = await loadPipeline(flags, context);
  context.outliveUncaught();
  const { startWorker } = await import("@segmentstream/temporal");
  const worker = await startWorker(pipeline, {
    ...{ ...placeOf(flags), address: addressOf(flags), labels, concurrency, drain },
    onError: (error) => terminal.say(warningText(error)),
    onStep: ({ runId, step, status, error }) =>
      terminal.say(`Run ${runId}: ${step} ${STEP_NEWS[status]}${error ? `: ${error.message}` : "."}`, {
        level: error ? "error" : "info",
        event: "step",
        runId,
        step,
        status,
        code: error?.code,
      }),
  });
  const what = `pipeline "${pipeline.name}"${onTarget(flags.target ?? null)} (code ${worker.codeHash})`;
  terminal.say(`Working for ${what} at ${worker.address}${labels ? `, with the labels ${listNames(labels)}` : ""}.`);
  await untilStopped(signal, worker.ended);
  terminal.say(stoppingText("steps"));
  await worker.stop();
  return stoppedOutcome(signal);
}

// How the commands that go on until they are stopped come to their end.
import { once } from "node:events";
import type { Command } from "commander";
import { isInterruption } from "../errors.js";
import type { Outcome } from "../outcome.js";
import { toDuration } from "../parsers.js";

export const DEFAULT_DRAIN = "10m";

export const addDrainOption = (command: Command, what: string): Command =>
  command.option("--drain <duration>", `on stopping, how long ${what} (default: ${DEFAULT_DRAIN})`, toDuration);

/** Resolves at the signal, unless the work settles first. */
export const untilStopped = (signal: AbortSignal, work: Promise<void>): Promise<unknown> =>
  Promise.race([signal.aborted || once(signal, "abort"), work]);

export const stoppingText = (underWay: "runs" | "steps"): string =>
  `Stopping once the ${underWay} under way have ended. Press Ctrl-C again to exit at once.`;

/** For them an interruption is no failure. */
export function stoppedOutcome({ reason }: AbortSignal): Outcome {
  if (!isInterruption(reason)) throw reason;
  return { json: { stopped: true }, text: () => [] };
}

import type { Duration, Executor, RunSummary } from "@segmentstream/core";
import type { Command } from "commander";
import { UsageError } from "./errors.js";
import { toDuration } from "./options.js";

export interface TemporalFlags {
  /** True with no address. */
  readonly temporal?: string | true;
  readonly lostAfter?: Duration;
}

export const addTemporalOption = (command: Command, description: string): Command =>
  command.option("--temporal [address]", `${description} (default address: TEMPORAL_ADDRESS)`);

export const addExecutorOptions = (command: Command): Command =>
  addTemporalOption(command, "have Temporal's workers run the steps").option(
    "--lost-after <duration>",
    "on Temporal, give a step to another worker after this much silence (default: 30s)",
    toDuration,
  );

export function addressOf({ temporal }: TemporalFlags): string | undefined {
  if (typeof temporal !== "string") return undefined;
  if (/^[^\s/]+:\d+$/.test(temporal)) return temporal;
  const remedy = "Write it as host:port. Without an address, put --temporal after the command's other arguments.";
  throw new UsageError({ code: "invalid_usage", message: `"${temporal}" is not an address of Temporal.`, remedy });
}

/** Undefined for this process. */
export async function executorOf(flags: TemporalFlags): Promise<Executor | undefined> {
  if (flags.temporal === undefined) return undefined;
  return (await import("@segmentstream/temporal")).temporal({ address: addressOf(flags), lostAfter: flags.lostAfter });
}

/** That of the flags, or else the one that a run which nothing follows was submitted to. */
export const executorFor = (run: RunSummary | undefined, flags: TemporalFlags): Promise<Executor | undefined> =>
  executorOf({ temporal: flags.temporal ?? (run?.detached ? (run.executor?.split(" ")[1] ?? true) : undefined) });

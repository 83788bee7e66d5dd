import type { Duration, Executor } from "@segmentstream/core";
import type { Command } from "commander";
import { invalidUsage } from "./errors.js";
import { requireCompanion } from "./options.js";
import { toDuration } from "./parsers.js";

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
  throw invalidUsage(`"${temporal}" is not an address of Temporal.`, remedy);
}

/** Undefined for this process. */
export async function executorOf(flags: TemporalFlags): Promise<Executor | undefined> {
  requireCompanion(flags, "temporal", ["lostAfter"]);
  if (flags.temporal === undefined) return undefined;
  return (await import("@segmentstream/temporal")).temporal({ address: addressOf(flags), lostAfter: flags.lostAfter });
}

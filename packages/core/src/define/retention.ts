import { type Duration, toMilliseconds } from "@segmentstream/runtime";

/** How long a pipeline keeps its past. Each is `"30d"` by default. */
export interface RetentionOptions {
  /** The files of runs that have ended. The newest 1,000 always stay. */
  readonly runs?: Duration | "forever" | undefined;
  /** The ledger's rows that later ones have superseded. */
  readonly ledger?: Duration | "forever" | undefined;
}

/** In milliseconds, and infinite for `"forever"`. Throws if it is no duration. */
export function retentionOf(options: RetentionOptions | undefined, of: keyof RetentionOptions): number {
  const { [of]: kept = "30d" } = options ?? {};
  return kept === "forever" ? Number.POSITIVE_INFINITY : toMilliseconds(kept);
}

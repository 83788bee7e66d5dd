/** How the delay between attempts grows. */
export interface Backoff {
  readonly initialMs: number;
  readonly maxMs: number;
  /** What each delay is multiplied by. The default is 2. */
  readonly factor?: number;
  /** The largest share of a delay that chance takes off, so that clients do not retry together. The default is half. */
  readonly jitter?: number;
}

/** The delay after a failed attempt, counted from 1. The caller gives `random`, from 0 to 1, so that this is pure. */
export function backoffDelay(
  { initialMs, maxMs, factor = 2, jitter = 0.5 }: Backoff,
  attempt: number,
  random: number,
): number {
  // The power reaches infinity after enough attempts, and zero times that is NaN.
  if (initialMs === 0) return 0;
  return Math.min(initialMs * factor ** (attempt - 1), maxMs) * (1 - jitter * random);
}

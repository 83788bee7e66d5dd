import { setTimeout as sleep } from "node:timers/promises";
import { PipelineError } from "@segmentstream/errors";
import type { WaitOptions } from "../contract/warehouse.js";

const POLL_MS = 50;

export type Attempt<Taken> = { readonly taken: Taken } | { readonly heldBy: string };

/** Tries to take `what` until it is free or the wait is over. */
export async function waitForHolder<Taken>(
  what: string,
  { waitMs, onWait, signal }: WaitOptions,
  tryToTake: () => Attempt<Taken> | Promise<Attempt<Taken>>,
): Promise<Taken> {
  const deadline = performance.now() + waitMs;
  for (let tries = 0; ; tries++) {
    signal?.throwIfAborted();
    const attempt = await tryToTake();
    if ("taken" in attempt) return attempt.taken;
    if (performance.now() >= deadline) throw stillHeld(what, attempt.heldBy, waitMs);
    if (tries === 0) onWait?.(attempt.heldBy);
    await sleep(POLL_MS);
  }
}

export const stillHeld = (what: string, holder: string, waitMs: number): PipelineError =>
  new PipelineError({
    code: "warehouse_busy",
    subject: { holder },
    message: `${what} is held by ${holder}. Gave up after ${waitMs / 1000} s.`,
    remedy: "Try again when that has finished, or stop it.",
    transient: true,
  });

import { setTimeout as sleep } from "node:timers/promises";
import { PipelineError } from "@segmentstream/errors";
import { backoffDelay } from "@segmentstream/runtime";
import { untilAborted } from "../../../load/abort.js";

const BACKOFF = { initialMs: 250, maxMs: 32_000 };

/** Waits, unless `signal` aborts first. */
export async function pause(ms: number, signal?: AbortSignal): Promise<void> {
  const waiting = sleep(ms, undefined, { signal });
  await (signal ? untilAborted(waiting, signal) : waiting);
}

/** Pauses after a failure that may pass, for twice as long each time. Throws any other, and the last. */
export async function backOff(error: unknown, attempt: number, attempts: number, signal?: AbortSignal): Promise<void> {
  if (!(PipelineError.is(error) && error.transient) || attempt >= attempts) throw error;
  await pause(backoffDelay(BACKOFF, attempt, Math.random()), signal);
}

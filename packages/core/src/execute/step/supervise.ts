import { PipelineError } from "@segmentstream/errors";
import { inRunScope, type RunScope, type SpanId } from "@segmentstream/runtime/internal";
import * as Effect from "effect/Effect";
import { abortable } from "../effect/promises.js";

interface Supervision<Result> {
  readonly timeoutMs?: number | undefined;
  readonly cancelReason?: (() => unknown) | undefined;
  /** Puts the work in a span. */
  readonly traced?: (work: (span?: SpanId) => Promise<Result>, signal: AbortSignal) => Promise<Result>;
}

/**
 * Runs a step's Effect in a fiber of its own, inside the run scope that `connect()` looks for. A timeout, or an
 * interruption of the caller, aborts the step's signal and interrupts that fiber, and then waits for its result.
 *
 * The fiber can be interrupted only where it waits for a user's code. The warehouse is stopped by the signal instead,
 * so a commit that is already under way ends, and counts.
 */
export function supervise<Result>(
  step: (signal: AbortSignal) => Effect.Effect<Result>,
  runScope: RunScope,
  { timeoutMs, cancelReason, traced = (work) => work() }: Supervision<Result> = {},
): Effect.Effect<Result> {
  const timeout = timeoutMs === undefined ? undefined : { ms: timeoutMs, reason: () => timedOut(timeoutMs) };
  return Effect.contextWith((services) => {
    const run = Effect.runPromiseWith(services);
    const start = (signal: AbortSignal) =>
      traced(
        (span) => inRunScope({ ...runScope, span }, () => run(step(signal), { signal, uninterruptible: true })),
        signal,
      );
    return Effect.catch(abortable(start, { timeout, cancelReason }), ({ cause }) => Effect.die(cause));
  });
}

const timedOut = (timeoutMs: number) =>
  new PipelineError({
    code: "timeout",
    message: `The attempt took longer than its timeout of ${timeoutMs / 1000} s.`,
    remedy: "Raise timeout(), or give the step less to do.",
    transient: true,
  });

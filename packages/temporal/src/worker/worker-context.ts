import { PipelineError } from "@segmentstream/errors";
import type * as Activity from "@temporalio/activity";
import type { OpenRuns } from "./open-runs.js";
import type { StepEvent } from "./step-event.js";

const BEAT_MS = 500;

/** What a worker gives its activities. */
export interface WorkerContext {
  readonly sdk: typeof Activity;
  readonly runs: OpenRuns;
  onError(error: unknown): void;
  onStep(event: StepEvent): void;
}

/** Beats while it works, and gives Temporal only a failure's code: its message may quote a row or a secret. */
export function guarded<Args extends unknown[], Result>(
  { sdk, onError }: WorkerContext,
  work: (...args: Args) => Promise<Result>,
) {
  return async (...args: Args): Promise<Result> => {
    const context = sdk.Context.current();
    const beating = setInterval(() => context.heartbeat(), BEAT_MS);
    try {
      return await work(...args);
    } catch (error) {
      if (context.cancellationSignal.aborted) throw context.cancellationSignal.reason;
      onError(error);
      const { code: type = "internal_error", transient = true } = PipelineError.is(error) ? error : {};
      throw sdk.ApplicationFailure.create({
        message: "The worker's log has the cause.",
        type,
        nonRetryable: !transient,
      });
    } finally {
      clearInterval(beating);
    }
  };
}

import type { Outcome } from "@segmentstream/core/internal";
import type { Step } from "@segmentstream/core/internal/decide";
import type { Context } from "@temporalio/activity";
import { workflowIdOf } from "../queues.js";
import { type Report, reportKey } from "../records/run-records.js";
import type { Trace } from "../workflow/journal.js";
import { BEGAN_SIGNAL, HANDED_OVER, type StepActivities, type StepCall } from "../workflow/protocol.js";
import type { StepEvent } from "./step-event.js";
import { StoredLog } from "./stored-log.js";
import { guarded, type WorkerContext } from "./worker-context.js";

function statusOf({ error }: Outcome, { cancellationSignal, cancellationDetails }: Context): StepEvent["status"] {
  if (!error) return "succeeded";
  if (!cancellationSignal.aborted) return "failed";
  return cancellationDetails?.cancelRequested ? "cancelled" : "handed-over";
}

/** What a stopping worker cuts short goes back to the workflow, since Temporal's own retry would use up a try. */
function handingOver<Result>(place: WorkerContext, work: (call: StepCall) => Promise<Result>) {
  const { Context, ApplicationFailure } = place.sdk;
  const run = guarded(place, work);
  return (call: StepCall): Promise<Result> =>
    run(call).catch((error: unknown) => {
      if (!Context.current().cancellationDetails?.workerShutdown) throw error;
      throw ApplicationFailure.nonRetryable("Its worker is stopping.", HANDED_OVER);
    });
}

export function stepActivities(place: WorkerContext): StepActivities {
  const { sdk, runs } = place;

  async function begin(call: StepCall) {
    const context = sdk.Context.current();
    const { cancellationSignal: signal, info } = context;
    const { records, steps, workerFor } = await runs.get(call.runId);
    const tried = call.triesAbove + info.attempt;
    const log = new StoredLog(records, call, tried > 1);

    async function traceOf({ rows, error, failure, output: _, ...more }: Outcome): Promise<Trace> {
      const logs = await log.close();
      // The step has not failed, and goes to another worker.
      if (statusOf({ error }, context) === "handed-over") throw signal.reason;
      const report: Report = {
        ...more,
        error: error && { ...error.toJSON(), stack: (error.cause as Error | undefined)?.stack },
      };
      const hasMore =
        error ||
        more.checks?.length ||
        more.reason ||
        more.partial ||
        more.drift ||
        more.tables ||
        more.deadLetters !== undefined;
      if (hasMore) await records.put(reportKey(call, tried), report);
      return { rows, logs: logs || undefined, report: hasMore ? tried : undefined };
    }
    return { step: steps[call.step] as Step, worker: workerFor(log.log), signal, traceOf, context };
  }

  return {
    probeStep: handingOver(place, async (call) => {
      const { step, worker, signal, traceOf } = await begin(call);
      const found = await worker.probe(step, call.keys, signal);
      if ("error" in found) return { ...(await traceOf(found)), found: "failed" };
      return "reused" in found
        ? { ...(await traceOf(found.reused)), found: "reused" }
        : { ...(await traceOf({})), found };
    }),
    attemptStep: handingOver(place, async (call) => {
      const { step, worker, signal, traceOf, context } = await begin(call);
      const about = { runId: call.runId, step: step.id };
      let told: Promise<unknown> | undefined;
      function tellBeginning(): void {
        // If it is lost, the rate counts from the attempt's end, which is only slower.
        if (call.tellsBeginning)
          told ??= context.client.workflow
            .getHandle(workflowIdOf(call.runId))
            .signal(BEGAN_SIGNAL, call.step)
            .catch(() => {});
      }
      place.onStep({ ...about, status: "running" });
      const outcome = await worker.attempt(
        step,
        { keys: call.keys, number: call.attempt, begin: tellBeginning },
        signal,
      );
      const status = statusOf(outcome, context);
      place.onStep({ ...about, status, ...(status === "failed" && { error: outcome.error }) });
      await told;
      return { ...(await traceOf(outcome)), failure: outcome.failure };
    }),
  };
}

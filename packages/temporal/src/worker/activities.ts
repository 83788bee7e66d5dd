import type { Outcome } from "@segmentstream/core/internal";
import type { Step } from "@segmentstream/core/internal/decide";
import { PipelineError } from "@segmentstream/schema";
import type * as Activity from "@temporalio/activity";
import { workflowIdOf } from "../queues.js";
import { type Report, reportKey } from "../records/run-records.js";
import type { Trace } from "../workflow/journal.js";
import { BEGAN_SIGNAL, type Bookkeeping, type StepActivities, type StepCall } from "../workflow/protocol.js";
import type { OpenRuns } from "./open-runs.js";
import type { StepEvent } from "./start-worker.js";
import { StoredLog } from "./stored-log.js";

const BEAT_MS = 500;

export interface Workplace {
  readonly sdk: typeof Activity;
  readonly runs: OpenRuns;
  onError(error: unknown): void;
  onStep(event: StepEvent): void;
}

/** Beats while it works, and gives Temporal only a failure's code: its message may quote a row or a secret. */
function guarded<Args extends unknown[], Result>(
  { sdk, onError }: Workplace,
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

/** A step's id holds its value of `each`, such as an account. The board needs only to tell steps apart. */
function anonymous({ id, each: _, dependsOn, follows, ...step }: Step, indexes: ReadonlyMap<string, number>): Step {
  const numbered = (name: string) => String(indexes.get(name) ?? name);
  return { ...step, id: numbered(id), dependsOn: dependsOn.map(numbered), follows: follows?.map(numbered), reason: "" };
}

export function bookkeeping(place: Workplace): Bookkeeping {
  const { runs } = place;
  const { sharing } = runs.handle;
  return {
    loadOutline: guarded(place, async (runId) => (await runs.get(runId)).stored.outline),
    loadSteps: guarded(place, async (runId, page) => {
      const { records, indexes } = await runs.get(runId);
      return (await records.stepPage(page)).map((step) => anonymous(step, indexes));
    }),
    loadJournal: guarded(place, async (runId, page) => {
      const pages = await (await runs.get(runId)).records.journal(page);
      if (pages.length > 0) return pages;
      throw new PipelineError({
        code: "unknown_run",
        message: `The journal of run ${runId} has been deleted.`,
        remedy: "Start a new run.",
      });
    }),
    takeLease: guarded(place, async (runId) =>
      sharing.take((await runs.get(runId)).stored.lease).then(
        () => undefined,
        (error) =>
          PipelineError.is(error) && error.code === "warehouse_busy"
            ? String(error.subject.holder)
            : Promise.reject(error),
      ),
    ),
    record: guarded(place, async (runId, page, entries, lease) => {
      const { records, stored } = await runs.get(runId);
      if (lease !== "keep") await sharing[lease](stored.lease);
      await records.putJournal(page, entries);
    }),
  };
}

export function stepActivities(place: Workplace): StepActivities {
  const { sdk, runs } = place;

  async function begin(call: StepCall) {
    const context = sdk.Context.current();
    const { cancellationSignal: signal, info } = context;
    const { records, steps, workerFor } = await runs.get(call.runId);
    const log = new StoredLog(records, call, info.attempt > 1);

    async function traceOf({ rows, error, failure, output: _, ...more }: Outcome): Promise<Trace> {
      const logs = await log.close();
      // Its worker is stopping, or has been given up for dead: the step has not failed, and goes to another.
      if (error && signal.aborted && !context.cancellationDetails?.cancelRequested) throw signal.reason;
      const report: Report = {
        ...more,
        error: error && { ...error.toJSON(), stack: (error.cause as Error | undefined)?.stack },
      };
      const hasMore = error || more.checks?.length || more.reason || more.deadLetters !== undefined;
      if (hasMore) await records.put(reportKey(call, info.attempt), report);
      return { rows, logs: logs || undefined, report: hasMore ? info.attempt : undefined };
    }
    return { step: steps[call.step] as Step, worker: workerFor(log.log), signal, traceOf, context };
  }

  return {
    probeStep: guarded(place, async (call) => {
      const { step, worker, signal, traceOf } = await begin(call);
      const found = await worker.probe(step, call.keys, signal).catch((error: unknown) => {
        // Only the step's own failures name its asset.
        if (PipelineError.is(error) && error.subject.asset === step.asset) return { error };
        throw error;
      });
      if ("error" in found) return { ...(await traceOf(found)), found: "failed" };
      return "reused" in found
        ? { ...(await traceOf(found.reused)), found: "reused" }
        : { ...(await traceOf({})), found };
    }),
    attemptStep: guarded(place, async (call) => {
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
      const outcome = await worker.attempt(step, {
        keys: call.keys,
        number: call.attempt,
        signal,
        begin: tellBeginning,
      });
      place.onStep({ ...about, status: outcome.failure ? "failed" : "succeeded", error: outcome.error });
      await told;
      return { ...(await traceOf(outcome)), failure: outcome.failure };
    }),
  };
}

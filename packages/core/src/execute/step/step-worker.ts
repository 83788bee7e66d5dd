import { setTimeout as sleep } from "node:timers/promises";
import { consecutiveRuns, describeKeys } from "@segmentstream/partitions/internal";
import { PipelineError, toMilliseconds } from "@segmentstream/schema";
import { messageOf, preview } from "@segmentstream/schema/internal";
import { scopeKey, untilAborted, WHOLE_TABLE } from "@segmentstream/warehouse/internal";
import type { Log } from "../../define/context.js";
import { type AssetDefinition, labelOf } from "../../define/definitions.js";
import { inContext } from "../../errors.js";
import { watchedParams } from "../../plan/params.js";
import type { Step } from "../../plan/steps/step.js";
import type { Failure } from "../decide/retry.js";

import { PartlyDelivered } from "../export/partly-delivered.js";

import type { StepEnding } from "../record/run-recorder.js";

import { reuseResult } from "../task/run-task.js";
import { runStep } from "./run-step.js";
import type { RunContext, StepContext, Tally } from "./step-context.js";

type Keys = readonly string[] | undefined;

export interface Attempt {
  readonly keys: Keys;
  /** Counts from 1. */
  readonly number: number;
  readonly signal: AbortSignal;
  /** To be called just before the asset's own code. */
  begin(): void;
}

/** What an attempt came to. Its counts and checks are kept also when it fails. */
export type Outcome = Omit<StepEnding, "status" | "error"> & {
  readonly error?: PipelineError;
  readonly failure?: Failure;
};

/** The work itself. Both methods end promptly once their signal aborts. */
export interface StepWorker {
  /** Finds what is left to build without starting an attempt. */
  probe(step: Step, keys: Keys, signal: AbortSignal): Promise<{ readonly keys: Keys } | { readonly reused: Outcome }>;
  /** Never rejects. */
  attempt(step: Step, attempt: Attempt): Promise<Outcome>;
}

/** How long an aborted attempt waits for code that ignores its signal, before its slots go to another. */
const GRACE_MS = 1000;

/** Runs steps in this process. `logOf` gives each its log. */
export function createStepWorker(run: RunContext, logOf: (step: Step) => Log): StepWorker {
  const { project, freshness } = run;
  const tallies = new Map<Step, Tally>();

  function contextOf(
    step: Step,
    { keys, number, signal, begin }: Attempt,
    tally: Tally,
    lingering: (() => unknown)[],
  ): StepContext {
    const paramsRead = new Set<string>();
    const isWhole = keys?.length === step.keys?.length;
    return {
      ...run,
      step,
      keys,
      commitId: `${run.runId}/${step.id}${isWhole ? "" : `/${keys?.[0]}`}`,
      attempt: number,
      signal,
      log: logOf(step),
      tally,
      params: watchedParams(project.setting.params, paramsRead),
      paramsRead,
      async call(code) {
        signal.throwIfAborted();
        begin();
        const work = Promise.resolve(code());
        lingering.push(() => work);
        return untilAborted(work, signal);
      },
      linger: (stopped) => void lingering.push(stopped),
    };
  }

  return {
    async probe(step, keys, signal) {
      const asset = project.graph.asset(step.asset);
      const scope = step.each === undefined ? undefined : scopeKey(project.scopeOf(asset, step.each));
      const left = (keys ?? [WHOLE_TABLE]).filter(
        (key) => step.only !== "stale" || freshness.needOf(asset, key, scope),
      );
      if (left.length === 0) return { reused: { reason: "it is still fresh" } };
      const tally: Tally = { rows: 0, checks: [] };
      try {
        const context = contextOf(step, { keys, number: 0, signal, begin: () => {} }, tally, []);
        if (asset.kind === "task" && (await reuseResult(asset, context)))
          return { reused: { ...tally, reason: "its result was in the cache" } };
      } catch (cause) {
        throw located(asset, step, keys, cause);
      }
      return { keys: keys && left };
    },

    async attempt(step, attempt) {
      const asset = project.graph.asset(step.asset);
      const tally = { rows: 0, ...tallies.get(step), checks: [] };
      const lingering: (() => unknown)[] = [];
      let keys = attempt.keys;
      try {
        for (keys of attempt.keys ? consecutiveRuns(attempt.keys) : [undefined]) {
          await runStep(asset, contextOf(step, { ...attempt, keys }, tally, lingering));
        }
        tallies.delete(step);
        return tally;
      } catch (thrown) {
        tallies.set(step, tally);
        const partly = thrown instanceof PartlyDelivered ? thrown : undefined;
        const cause = attempt.signal.aborted ? attempt.signal.reason : partly ? partly.cause : thrown;
        await stragglers(lingering);
        const error = located(asset, step, keys, cause);
        return { ...tally, ...judged(asset, partly?.told(error) ?? error, cause, attempt, logOf(step)) };
      }
    },
  };
}

async function stragglers(lingering: readonly (() => unknown)[]): Promise<void> {
  const done = new AbortController();
  const stopped = Promise.allSettled(lingering.map(async (stop) => stop()));
  await Promise.race([stopped, sleep(GRACE_MS, undefined, { signal: done.signal })]);
  done.abort();
}

/** A `PipelineError` that names the asset and its keys. What the asset's own code threw may pass if it is tried again. */
function located(
  asset: AssetDefinition,
  { each }: Step,
  keys: readonly string[] | undefined,
  cause: unknown,
): PipelineError {
  const partition = keys && describeKeys(keys);
  const subject = { asset: asset.name, ...(partition && { partition }), ...(each !== undefined && { each }) };
  const place = [partition, each === undefined ? undefined : preview(each)].filter(Boolean).join(", ");
  const label = labelOf(asset) + (place && ` (${place})`);
  if (PipelineError.is(cause)) return cause.subject.input === asset.name ? cause : inContext(cause, label, subject);
  // Node's fetch says only "fetch failed", and keeps the reason in its cause.
  const inner = (cause as Error | undefined)?.cause;
  const message = `${label} threw: ${messageOf(cause)}${inner === undefined ? "" : ` (${messageOf(inner)})`}`;
  const remedy = `Correct the cause and run it again.${"schema" in asset ? " What it had not published is not in the table." : ""}`;
  return new PipelineError({ code: `${asset.kind}_failed`, subject, message, remedy, cause, transient: true });
}

/** Asks the asset's classifier. One that throws or gives nonsense fails the step, so that it hides nothing. */
function judged(
  asset: AssetDefinition,
  error: PipelineError,
  cause: unknown,
  { number, signal }: Attempt,
  log: Log,
): Outcome {
  const failure = (advice?: Failure["advice"]) => ({ error, failure: { transient: error.transient, advice } });
  if (signal.aborted && error.code !== "timeout") return failure();
  try {
    const decision = asset.retry?.classify?.(cause, { attempt: number });
    if (decision === undefined) return failure();
    const { action, delay } = decision as { action: "retry"; delay?: number };
    const delayMs = typeof delay === "string" ? toMilliseconds(delay) : delay;
    if (
      ["retry", "fail", "open-circuit"].includes(action) &&
      (delayMs === undefined || (Number.isFinite(delayMs) && delayMs >= 0))
    ) {
      return failure({ action, delayMs });
    }
    log.warn(`The classifier returned ${preview(decision)}, which is not a decision, so the step fails.`);
  } catch (thrown) {
    log.warn(`The classifier threw, so the step fails: ${messageOf(thrown)}`);
  }
  return failure({ action: "fail" });
}

export function timedOut(timeoutMs: number): PipelineError {
  return new PipelineError({
    code: "timeout",
    message: `The attempt took longer than its timeout of ${timeoutMs / 1000} s.`,
    remedy: "Raise timeout(), or give the step less to do.",
    transient: true,
  });
}

import { consecutiveRuns } from "@segmentstream/partitions/internal";
import { scopeKey, WHOLE_TABLE } from "@segmentstream/warehouse/internal";
import * as Effect from "effect/Effect";
import * as Exit from "effect/Exit";
import * as Scope from "effect/Scope";
import type { Log } from "../../define/context.js";
import { unsentDeadLetters } from "../../plan/freshness/unsent-dead-letters.js";
import { watchedParams } from "../../plan/params.js";
import { assetsIn } from "../../plan/steps/joint-steps.js";
import type { Step } from "../../plan/steps/step.js";
import { isUncheckedView, keysToCheck } from "../check/check-published.js";
import { failureOf, type StepError } from "../effect/failures.js";
import { fromPromise } from "../effect/promises.js";
import { withWrittenRoutes } from "../export/partly-delivered.js";
import { failureAfterTakeOver } from "../ownership/failure-after-take-over.js";
import { inStepSpan } from "../spans.js";
import { reuseResult } from "../task/run-task.js";
import { type Current, CurrentProject } from "./current-project.js";
import { leadersOf } from "./group-member.js";
import type { Attempt, Finding, Keys, Outcome } from "./outcome.js";
import { runStep } from "./run-step.js";
import type { RunContext, StepContext, Tally } from "./step-context.js";
import { judged, located } from "./step-failure.js";
import { supervise } from "./supervise.js";

/** The work itself, for both executors. Neither Effect fails, and an uninterruptible caller always gets its result. */
export interface StepWorker {
  /** Finds what is left to build without starting an attempt. */
  probe(step: Step, keys: Keys): Effect.Effect<Finding>;
  attempt(step: Step, attempt: Attempt): Effect.Effect<Outcome>;
  /** An attempt that joins the group commit of what the step reads. Undefined unless it is such a step. */
  attemptEarly?(step: Step, onQueued: () => void): Effect.Effect<Outcome> | undefined;
}

/** Runs steps in this process. `logOf` gives each its log. */
export function createStepWorker(run: RunContext, logOf: (step: Step) => Log): StepWorker {
  const { stateDir } = run;
  const projects = run.project.graph.hasInferringSource ? new CurrentProject(run) : undefined;
  const tallies = new Map<Step, Tally>();

  function contextOf(
    step: Step,
    { project, freshness, needs }: Current,
    own: Pick<StepContext, "keys" | "attempt" | "signal" | "tally" | "scope" | "begin" | "onQueued" | "leaders">,
  ): StepContext {
    const paramsRead = new Set<string>();
    const isWhole = own.keys?.length === step.keys?.length;
    // Field by field, because spreading the run into this object was the largest single cost of a tiny step.
    return {
      handle: run.handle,
      published: run.published,
      notes: run.notes,
      leaseToken: run.leaseToken,
      runId: run.runId,
      startedAt: run.startedAt,
      yes: run.yes,
      allowEmpty: run.allowEmpty,
      fields: run.fields,
      takeOver: run.takeOver,
      results: run.results,
      handOver: run.handOver,
      undeclared: run.undeclared,
      evolving: run.evolving,
      deliveries: run.deliveries,
      project,
      groups: run.groups,
      freshness,
      needs,
      stateDir,
      keys: own.keys,
      attempt: own.attempt,
      signal: own.signal,
      tally: own.tally,
      scope: own.scope,
      begin: own.begin,
      leaders: own.leaders,
      step,
      commitId: `${step.commitsAs ?? run.runId}/${step.id}${isWhole ? "" : `/${own.keys?.[0]}`}`,
      log: logOf(step),
      params: watchedParams(project.setting.params, paramsRead),
      paramsRead,
      // A step whose keys have gaps has more to do after this stretch.
      onQueued: isWhole ? own.onQueued : undefined,
    };
  }

  function* probe(step: Step, keys: Keys, signal: AbortSignal): Effect.gen.Return<Finding, StepError, Scope.Scope> {
    const current = projects ? yield* fromPromise(() => projects.for(step)) : run;
    const { project, freshness, needs } = current;
    const asset = project.graph.asset(step.asset);
    if (step.action === "send") {
      const isUnsent = unsentDeadLetters(project, run.published, asset).length > 0;
      return isUnsent ? { keys } : { reused: { reason: "its dead letters have been sent" } };
    }
    if (step.action === "check") {
      const due = keysToCheck(freshness, step, keys);
      return due.length > 0 ? { keys: keys && due } : { reused: { reason: "it has nothing new to check" } };
    }
    const each = step.each === undefined ? undefined : scopeKey(project.scopeOf(asset, step.each));
    const isStale = (key: string) => assetsIn(project.graph, [step]).some((own) => needs.of(own, key, each)?.build);
    const left = (keys ?? [WHOLE_TABLE]).filter((key) => step.only !== "stale" || isStale(key));
    if (left.length === 0 && !isUncheckedView(freshness, asset, step)) {
      const need = needs.of(asset, keys?.[0] ?? WHOLE_TABLE, each);
      const reason = need ? `it is ${need.state}, since ${need.reason}` : step.kept ? step.reason : "it is still fresh";
      if (need?.remedy) logOf(step).warn(`Not built: ${reason}. ${need.remedy}`);
      return { reused: { reason } };
    }
    const tally: Tally = { rows: 0, checks: [] };
    const context = contextOf(step, current, {
      keys,
      attempt: 0,
      signal,
      tally,
      scope: yield* Effect.scope,
      begin: () => {},
    });
    if (asset.kind === "task" && (yield* reuseResult(asset, context)))
      return { reused: { ...tally, reason: "its result was in the cache" } };
    return { keys: keys && left };
  }

  function* attempt(
    step: Step,
    { keys: all, number, begin, onQueued }: Attempt,
    signal: AbortSignal,
    leaders?: StepContext["leaders"],
  ): Effect.gen.Return<Outcome> {
    const asset = run.project.graph.asset(step.asset);
    const tally = { rows: 0, ...tallies.get(step), checks: [] };
    // In parallel, so that all the code that is still going shares one period of grace.
    const scope = Scope.makeUnsafe("parallel");
    for (const keys of all ? consecutiveRuns(run.project.graph.partitioningOf(asset), all) : [undefined]) {
      const own = { keys, attempt: number, signal, tally, scope, begin, onQueued, leaders };
      const runWith = (current: Current) =>
        runStep(current.project.graph.asset(step.asset), contextOf(step, current, own));
      const exit = yield* Effect.exit(
        projects
          ? Effect.flatMap(
              fromPromise(() => projects.for(step)),
              runWith,
            )
          : Effect.suspend(() => runWith(run)),
      );
      if (Exit.isSuccess(exit)) continue;
      tallies.set(step, tally);
      const failure = failureOf(exit.cause);
      const cause = signal.aborted ? signal.reason : failure.cause;
      yield* Scope.close(scope, exit);
      const error = located(asset, step, keys, run.takeOver ? failureAfterTakeOver(cause) : cause);
      const told = failure._tag === "PartialDelivery" ? withWrittenRoutes(error, failure.written) : error;
      return { ...tally, ...judged(asset, told, cause, { number, signal }, logOf(step)) };
    }
    tallies.delete(step);
    yield* Scope.close(scope, Exit.void);
    return tally;
  }

  return {
    probe: (step, keys) =>
      supervise(
        (signal) =>
          Effect.catchCause(Effect.scoped(Effect.gen(() => probe(step, keys, signal))), (cause) => {
            const thrown = signal.aborted ? signal.reason : failureOf(cause).cause;
            return Effect.succeed({ error: located(run.project.graph.asset(step.asset), step, keys, thrown) });
          }),
        { stateDir, log: logOf(step) },
      ),
    attempt(step, given) {
      // An asset's timeout is for building one batch, and a check may cover years.
      const timeoutMs = step.action === "check" ? undefined : given.timeoutMs;
      return supervise(
        (signal) => Effect.gen(() => attempt(step, given, signal)),
        { stateDir, log: logOf(step) },
        { timeoutMs, cancelReason: given.cancelReason, traced: inStepSpan(run, step, given.number) },
      );
    },
    attemptEarly(step, onQueued) {
      const leaders = leadersOf(step, run);
      const given = { keys: undefined, number: 1, timeoutMs: undefined, begin: () => {}, onQueued };
      return (
        leaders &&
        supervise(
          (signal) => Effect.gen(() => attempt(step, given, signal, leaders)),
          { stateDir, log: logOf(step) },
          { traced: inStepSpan(run, step, 1) },
        )
      );
    },
  };
}

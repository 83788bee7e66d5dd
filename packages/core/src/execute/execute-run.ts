import { messageOf, PipelineError } from "@segmentstream/errors";
import { sweepTemporaryFolders } from "@segmentstream/warehouse/internal";
import * as Effect from "effect/Effect";
import * as Fiber from "effect/Fiber";
import { isOwnTable, isTable } from "../define/definitions.js";
import { judging } from "../plan/freshness/needs.js";
import { readPublished } from "../plan/freshness/read-published.js";
import { holderFor, leasedBy, writtenBy } from "../plan/ownership/leased.js";
import { policiesOf } from "../plan/policies.js";
import type { Project } from "../plan/project.js";
import { checksOfStep } from "../plan/steps/check-steps.js";
import { assetsIn } from "../plan/steps/joint-steps.js";
import { correctLedger } from "./correct-ledger.js";
import { deferTo } from "./defer.js";
import { driveSteps } from "./drive-steps.js";
import { failureOf } from "./effect/failures.js";
import { abortable, fromPromise } from "./effect/promises.js";
import type { RunRequest } from "./executor.js";
import { FileLockHandoff } from "./file-lock-handoff.js";
import { RunRecorder } from "./record/run-recorder.js";
import type { RunResult } from "./record/run-types.js";
import { watchRun } from "./record/watch-run.js";
import { dueForPruning, pruneLedger } from "./retention/prune-ledger.js";
import { RunError } from "./run-error.js";
import { inRunSpan } from "./spans.js";
import { Notes } from "./step/notes.js";
import type { RunContext } from "./step/step-context.js";
import { createStepWorker } from "./step/step-worker.js";

export const executeRun = (project: Project, request: RunRequest): Promise<RunResult> =>
  inRunSpan(request, (traced) => recordedRun(project, traced));

async function recordedRun(project: Project, request: RunRequest): Promise<RunResult> {
  const recorder = new RunRecorder(request);
  sweepTemporaryFolders();
  const cancelling = new AbortController();
  const { signal } = cancelling;
  const forward = () => cancelling.abort(request.signal?.reason);
  if (request.signal?.aborted) forward();
  request.signal?.addEventListener("abort", forward);
  const stopWatching = watchRun(request.stateDir, recorder.runId, () => {
    recorder.log().info("The run has been asked to stop.");
    cancelling.abort();
  });
  recorder.logPreparation(request);
  const hasWork = request.steps.length > 0 && !signal.aborted;
  const exit = hasWork
    ? await Effect.runPromiseExit(Effect.scoped(run(project, { ...request, signal }, recorder)), { signal })
    : undefined;
  // A run that this one waited for may have been killed since it began.
  if (hasWork) sweepTemporaryFolders();
  stopWatching();
  request.signal?.removeEventListener("abort", forward);
  const failed = exit?._tag === "Failure" && !signal.aborted;
  const result = recorder.finish(failed ? asPipelineError(failureOf(exit.cause).cause) : undefined);
  if (result.status !== "succeeded") throw new RunError(result);
  return result;
}

/** The scope owns the warehouse and the lease, and gives them up only when every attempt has ended. */
function run(project: Project, request: RunRequest, recorder: RunRecorder) {
  const { steps, stateDir, waitMs, signal, yes, allowEmpty, defer, tidy } = request;
  const { graph } = project;
  const { runId, startedAt } = recorder;
  const onWait = (holder: string) => recorder.waitFor(holder);
  const waiting = { holder: holderFor(project, runId), waitMs, onWait, signal };
  const assets = assetsIn(graph, steps);
  const involved = graph.withInputs(assets);
  const written = writtenBy(project, steps);
  const checked = steps.flatMap((step) => (step.action === "check" && !step.check ? checksOfStep(graph, step) : []));
  const read = new Set([
    ...[...written].flatMap((asset) => [asset.name, ...graph.readBy(asset)]),
    ...checked.flatMap(({ on, inputs }) => [on, ...inputs]),
  ]);
  const kept = new Set([...[...written].filter(isOwnTable).map(({ name }) => name), ...(defer?.undeferred ?? [])]);
  const theirs = defer ? involved.filter(isTable).filter(({ name }) => !kept.has(name)) : [];
  const deferred = theirs.filter(({ name }) => read.has(name));
  const opened = (place: { project: Project; stateDir: string }, access: "read" | "write") =>
    Effect.acquireRelease(
      fromPromise(() => place.project.warehouse.open({ ...waiting, access, stateDir: place.stateDir })),
      (handle) => Effect.promise(() => handle.close()),
    );

  return Effect.gen(function* () {
    const handle = yield* opened({ project, stateDir }, "write");
    if (tidy) {
      const warn = (error: unknown) => recorder.log().warn(`Expired previews were not dropped: ${messageOf(error)}`);
      yield* abortable((aborted) => tidy(handle, aborted).catch(warn));
    }
    const lease = yield* Effect.acquireRelease(
      fromPromise(() => handle.lease(leasedBy(project, written, request.job), waiting)),
      (taken) => Effect.promise(() => taken.release()),
    );
    const own = involved.filter((asset) => !theirs.includes(asset as never));
    const published = yield* Effect.uninterruptible(fromPromise(() => readPublished(project, handle, own, startedAt)));
    const leased = { project, handle, published, runId, token: lease.token };
    yield* Effect.uninterruptible(fromPromise(() => correctLedger(leased, [...written])));
    const unpruned = tidy && dueForPruning(project, written, published);
    if (unpruned) {
      const warn = (error: unknown) => recorder.log().warn(`The ledger was not pruned: ${messageOf(error)}`);
      yield* Effect.uninterruptible(fromPromise(() => pruneLedger(project, handle, unpruned, leased).catch(warn)));
    }
    if (defer && theirs.length > 0) {
      const other = { project: defer.project, handle: yield* opened(defer, "read") };
      yield* Effect.uninterruptible(
        fromPromise(() => readPublished(other.project, other.handle, theirs, startedAt, published)),
      );
      yield* abortable((aborted) => deferTo(other, { project, handle }, deferred, aborted));
    }
    const handoff = handle.turns && new FileLockHandoff(handle.turns, graph, signal);
    const notes = new Notes(handoff ? { note: (some) => handoff.through(() => handle.note(some)) } : handle);
    yield* Effect.addFinalizer(() =>
      Effect.promise(async () => {
        await handoff?.stop();
        await notes.flush();
      }),
    );
    const context: RunContext = {
      ...{ project, handle, published, notes, stateDir, runId, startedAt, yes, allowEmpty },
      ...judging(project, published, startedAt),
      leaseToken: lease.token,
      span: request.span,
      takeOver: request.takenOver !== undefined,
      results: new Map(),
      groups: { concurrency: request.concurrency, queued: new Map() },
      undeclared: new Map(),
      evolving: new Map(),
      fields: new Map(),
      deliveries: new Map(),
    };
    const worker = createStepWorker(context, (step) => recorder.log(step));
    yield* Fiber.join(
      yield* Effect.forkScoped(
        driveSteps(steps, policiesOf(project, assets, request.concurrency), worker, recorder, handoff),
      ),
    );
  });
}

function asPipelineError(cause: unknown): PipelineError {
  if (PipelineError.is(cause)) return cause;
  const message = `The run stopped unexpectedly: ${messageOf(cause)}`;
  return new PipelineError({
    code: "internal_error",
    message,
    remedy: "Run it again, and report this if it recurs.",
    cause,
  });
}

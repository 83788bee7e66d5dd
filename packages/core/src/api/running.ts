import { preview as quoted } from "@segmentstream/errors";
import { inRunScope } from "@segmentstream/runtime/internal";
import { type AssetDefinition, isTable, type PipelineDefinition } from "../define/definitions.js";
import { invalidOption } from "../errors.js";
import { correctLedgerFirst } from "../execute/correct-ledger.js";
import { executeRun } from "../execute/execute-run.js";
import type { RunRequest } from "../execute/executor.js";
import { takeOver } from "../execute/ownership/take-over.js";
import { readRun } from "../execute/record/run-history.js";
import type { RunEvent, RunResult } from "../execute/record/run-types.js";
import { pruneLedgerApart, requireUnpruned } from "../execute/retention/prune-ledger.js";
import { pruneRuns } from "../execute/retention/prune-runs.js";
import { RunError } from "../execute/run-error.js";
import { inRunSpan } from "../execute/spans.js";
import { sourcesAmong } from "../inspect/list-dead-letters.js";
import { withEstimates } from "../plan/estimate.js";
import { Freshness } from "../plan/freshness/freshness.js";
import { Published } from "../plan/freshness/published.js";
import { readPublished } from "../plan/freshness/read-published.js";
import { deadLetterRouteOf, unsentDeadLetters } from "../plan/freshness/unsent-dead-letters.js";
import { afterTakeOver, inheritanceOf } from "../plan/ownership/inheritance.js";
import { paramsAsText } from "../plan/params.js";
import { explainSteps, type Plan, type PlannedSteps, planSteps } from "../plan/plan.js";
import type { Project } from "../plan/project.js";
import { requireAsset, resolveSelection } from "../plan/select-assets.js";
import { acceptSteps } from "../plan/steps/accept-steps.js";
import { withInferenceOrder } from "../plan/steps/inference-order.js";
import { assetsIn } from "../plan/steps/joint-steps.js";
import { namesOf, type Step, type StepOutline } from "../plan/steps/step.js";
import { stepsToFinish } from "../plan/steps/unfinished-work.js";
import { finishCopying } from "../preview/writing.js";
import { findSparedIn } from "../resolve/lineage/find-spared.js";
import { deferralOf, divide } from "./deferring.js";
import {
  type AcceptOptions,
  concurrencyOf,
  driverOf,
  type PlanOptions,
  type ReplayOptions,
  type RerunOptions,
  type RunOptions,
  waitMsOf,
} from "./options.js";
import { historyDirOf, look, runnableProjectOf, write } from "./place.js";

export async function plan(
  definition: PipelineDefinition,
  job: string | undefined,
  { preview, ...options }: RunOptions & PlanOptions,
): Promise<Plan> {
  const project = await runnableProjectOf(definition, options);
  const {
    steps,
    leftOut,
    kept,
    explaining = project,
  } = preview === undefined
    ? { ...(await stepsFor(project, job, options, { willRun: false })), explaining: undefined }
    : await (await import("./previews.js")).stepsOfPreview(project, preview, { ...options, job });
  const explained = explainSteps(explaining, steps);
  return {
    pipeline: project.name,
    job: job ?? null,
    target: project.setting.target,
    steps: options.estimate
      ? await look(project, "read", options, (handle) => withEstimates(project, handle, explained, options.signal))
      : explained,
    leftOut,
    kept,
  };
}

export async function run(
  definition: PipelineDefinition,
  job: string | undefined,
  options: RunOptions & PlanOptions,
): Promise<RunResult> {
  const [project, request] = await planned(definition, job, options);
  return carryOut(project, request, options).finally(() => pruneRuns(project, options.signal));
}

export async function submit(
  definition: PipelineDefinition,
  job: string | undefined,
  options: RunOptions,
): Promise<{ runId: string }> {
  const driver = driverOf(options);
  if (!driver)
    throw invalidOption(
      "Only a run on other machines can go on without this process.",
      "Give --temporal with --detach, or in code an executor.",
    );
  const [project, request] = await planned(definition, job, options);
  const runId = await driver.submit(project, request);
  await driver.follow(project, runId, { stateDir: request.stateDir, once: true });
  await pruneRuns(project, options.signal);
  return { runId };
}

async function carryOut(project: Project, request: RunRequest, options: RunOptions): Promise<RunResult> {
  project.requireResolved(assetsIn(project.graph, request.steps), { areBuilt: true });
  const driver = driverOf(options);
  if (!driver || request.signal?.aborted) return executeRun(project, request);
  const result = await inRunSpan(
    request,
    async (traced) => (await driver.follow(project, await driver.submit(project, traced), traced)) as RunResult,
  );
  if (result.status !== "succeeded") throw new RunError(result);
  return result;
}

async function planned(
  definition: PipelineDefinition,
  job: string | undefined,
  options: RunOptions & PlanOptions,
): Promise<[Project, RunRequest]> {
  const project = await runnableProjectOf(definition, options);
  // Whoever asks for an estimate does not expect the bill.
  if (options.estimate) throw invalidOption("A run cannot be an estimate.", "Give estimate to plan().");
  const request = requestOf(project, job ?? null, options);
  const { assets, uncorrected, kept, ...planned } = await stepsFor(project, job, options, { willRun: true });
  const { onWait, signal, fullRefresh } = options;
  const { stateDir, waitMs } = request;
  const takenOver = options.takeOver
    ? await takeOver(project, { assets, keepsRows: !fullRefresh, stateDir, waitMs, onWait, signal })
    : undefined;
  if (uncorrected)
    await correctLedgerFirst(project, uncorrected.assets, uncorrected.observations, {
      stateDir,
      waitMs,
      onWait,
      signal,
    });
  const tidy = tidying(project);
  if (!options.executor) return [project, { ...request, ...planned, takenOver, tidy }];
  // No one process of a run on other machines has the warehouse throughout. If this fails, the next run tries again.
  await write(project, "a run", { wait: "0s", signal }, async ({ handle, waiting }) => {
    await tidy(handle, waiting.signal);
    await pruneLedgerApart(project, handle, planned.steps, waiting);
  }).catch(() => {});
  return [project, { ...request, ...planned, takenOver }];
}

export async function replay(definition: PipelineDefinition, options: ReplayOptions): Promise<RunResult> {
  const project = await runnableProjectOf(definition, options);
  const { unordered } = options;
  if (unordered !== undefined && unordered !== "load" && unordered !== "drop")
    throw invalidOption(`The option unordered cannot be ${quoted(unordered)}.`, 'Give "load" or "drop".');
  const steps: Step[] = [];
  await look(project, "read", options, async (handle) => {
    for (const source of sourcesAmong(project, options.select)) {
      const hasDeadLetters = (await handle.deadLetters(project.tableOf(source), 1)).length > 0;
      // An earlier replay may have taken the last dead letter, and stopped before its `to` was told.
      const isOwed = async () =>
        deadLetterRouteOf(project, source) &&
        unsentDeadLetters(project, await readPublished(project, handle, [source], new Date()), source).length > 0;
      if (!hasDeadLetters && !(await isOwed())) continue;
      steps.push({
        id: `${source.name}(replay)`,
        asset: source.name,
        action: "replay",
        ...(unordered && { unordered }),
        dependsOn: [],
        reason: hasDeadLetters ? "it has dead letters" : "its dead letters may be unsent",
      });
    }
  });
  return carryOut(project, { ...requestOf(project, null, options), steps, leftOut: [] }, options);
}

export async function accept(definition: PipelineDefinition, name: string, options: AcceptOptions): Promise<RunResult> {
  const project = await runnableProjectOf(definition, options);
  const asset = requireAsset(project.graph, name);
  project.requireResolved([asset]);
  const steps = await look(project, "read", options, async (handle) =>
    acceptSteps(project, asset, await readPublished(project, handle, [asset], new Date()), options.partitions),
  );
  return executeRun(project, { ...requestOf(project, null, options), steps, leftOut: [] });
}

export async function rerun(definition: PipelineDefinition, runId: string, given: RerunOptions): Promise<RunResult> {
  const earlier = readRun(historyDirOf(definition, given), runId);
  const {
    params,
    defer,
    undeferred = [],
    output,
    steps: planned,
  } = earlier.events[0] as Extract<RunEvent, { type: "run.started" }>;
  const refusal = (why: string, remedy: string) =>
    invalidOption(`Run ${earlier.runId} ${why}.`, remedy, { run: earlier.runId });
  if (earlier.pipeline !== definition.name)
    throw refusal(`is of pipeline "${earlier.pipeline}"`, "Rerun it from there.");
  if (earlier.preview !== undefined)
    throw refusal(
      "built a preview",
      `Run "segmentstream preview create ${earlier.preview}" again, with the same flags.`,
    );
  if (output !== undefined)
    throw refusal(
      `sent its exports to ${output}, and a rerun would deliver them`,
      "Start a new run, with --output or without.",
    );
  if (earlier.status === "running") throw refusal("has not ended", "Wait for it, or cancel it.");

  const results = new Map(earlier.steps.map((result) => [result.id, result]));
  const undone = planned.flatMap((step): StepOutline[] => {
    const { status, skippedKeys } = results.get(step.id) ?? {};
    if (status !== "succeeded" && status !== "reused") return [step];
    return skippedKeys?.length ? [{ ...step, keys: skippedKeys }] : [];
  });
  if (undone.length === 0) throw refusal("left nothing undone", "Start a new run.");
  if (undone.some(({ draft, rebuilds, action }) => draft || rebuilds || action === "swap"))
    throw refusal("was a full refresh, whose new rows ended with it", "Run the full refresh again.");

  const options = { ...given, params: { ...params, ...given.params }, defer: defer ?? undefined };
  if (undone[0]?.action === "accept") throw refusal("accepts rows", "Accept them again.");
  if (undone[0]?.action === "replay")
    return replay(definition, { ...options, select: undone.map(({ asset }) => asset) });
  const project = await runnableProjectOf(definition, options);
  const [now, freezing] = [new Date(), [...project.graph.assets.values()].filter(({ freeze }) => freeze)];
  const published =
    freezing.length > 0
      ? await look(project, "read", options, (handle) => readPublished(project, handle, freezing, now))
      : new Published();
  const rest = stepsToFinish(
    project,
    { runId: earlier.runId, planned },
    undone,
    new Freshness(project, published, now),
  );
  if (rest.steps.some(({ commitsAs }) => commitsAs))
    await look(project, "read", options, (handle) => requireUnpruned(project, handle, rest.steps));
  const deferral = deferralOf(project, options);
  // What the earlier run has built is this target's, and not to be read from the other.
  const built = planned.flatMap((step) => (step.action === "build" ? namesOf(step) : []));
  const request = {
    ...requestOf(project, earlier.job, options),
    defer: deferral && { ...deferral, undeferred: [...new Set([...undeferred, ...built])] },
  };
  const steps = withInferenceOrder(project.graph, rest.steps, { inTurns: options.executor !== undefined });
  return carryOut(project, { ...request, ...rest, steps }, options);
}

export function requestOf(
  project: Project,
  job: string | null,
  options: RunOptions,
): Omit<RunRequest, "steps" | "leftOut"> {
  const { target, stateDir } = project.setting;
  const { onEvent, signal, fullRefresh = false, yes = false, allowEmpty = false } = options;
  const limits = { concurrency: concurrencyOf(options), waitMs: waitMsOf(options) };
  const params = paramsAsText(project.graph, project.setting.params, options.params);
  return {
    pipeline: project.name,
    job,
    labels: project.graph.jobs.get(job ?? "")?.labels ?? [],
    target,
    output: project.setting.output?.location,
    isInMemory: project.warehouse.isInMemory,
    params,
    stateDir,
    ...limits,
    yes: yes && fullRefresh,
    allowEmpty,
    onEvent: onEvent && ((event) => inRunScope({ stateDir }, () => onEvent(event))),
    signal,
  };
}

async function stepsFor(
  project: Project,
  job: string | undefined,
  options: RunOptions,
  { willRun }: { willRun: boolean },
): Promise<PlannedSteps & Pick<RunRequest, "defer">> {
  const { partitions, fullRefresh = false, yes = false, takeOver = false } = options;
  const [now, defer] = [new Date(), deferralOf(project, options)];
  const selection = resolveSelection(project.graph, job, options);
  const { undeferred, theirs } =
    defer && partitions === "stale" ? await divide(project, defer, selection, options, now) : {};
  const isOwn = (asset: AssetDefinition) => !undeferred || undeferred.has(asset) || !isTable(asset);
  const steps = await planSteps(project, {
    ...{ selection, partitions, fullRefresh, yes, takeOver, now, undeferred },
    runsElsewhere: options.executor !== undefined,
    signal: options.signal,
    findSpared: findSparedIn(project),
    look: (assets, use) =>
      look(project, "read", options, async (opened) => {
        // The run's lease would finish it, and so overturn what is planned here.
        if (willRun && (await opened.hasUnfinishedCopy())) await write(project, "a run", options, finishCopying);
        const handle = takeOver ? afterTakeOver(project, opened, await inheritanceOf(project, opened, assets)) : opened;
        const involved = project.graph.withInputs(assets).filter(isOwn);
        return use(await readPublished(project, handle, involved, now, theirs?.fork()), handle);
      }),
  });
  return { ...steps, defer: defer && { ...defer, undeferred: undeferred && [...undeferred].map(({ name }) => name) } };
}

/** Drops the previews that have expired. Most warehouses have none, and then none of their code is loaded. */
const tidying =
  (project: Project): NonNullable<RunRequest["tidy"]> =>
  async (handle, signal) => {
    if (!(await handle.hasCopies())) return;
    const waiting = { holder: `pipeline "${project.name}", which drops expired previews`, waitMs: 0, signal };
    await (await import("../preview/drop.js")).dropExpired({ handle, waiting });
  };

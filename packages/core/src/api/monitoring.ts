// Puts a run under the monitor, whose code most runs do not need to load.
import { PipelineError, type Problem } from "@segmentstream/errors";
import type { PipelineDefinition } from "../define/definitions.js";
import { DefinitionError, problemOf, UsageError } from "../errors.js";
import type { RunEvent } from "../execute/record/run-types.js";
import { unsettledRuns } from "../execute/record/unsettled.js";
import { RunError } from "../execute/run-error.js";
import type { Monitor } from "../monitor/monitor.js";
import { type AccessOptions, type PlaceOptions, type RunOptions, waitMsOf } from "./options.js";
import { historyDirOf, offlineProjectOf, projectOf } from "./place.js";

type Options = Omit<RunOptions, "select" | "partitions">;

/** With no one to tell, runs are taken in this many at a time. */
const MOST_UNSETTLED = 50;

export const printWarning = ({ message, remedy }: Problem): void => console.error(`${message} ${remedy}`);

async function monitorOf(
  definition: PipelineDefinition,
  { target, params, warehouse, stateDir }: PlaceOptions,
): Promise<Monitor> {
  const { Monitor } = await import("./observing.js");
  return new Monitor(projectOf(definition, { target, params, warehouse, stateDir }), printWarning);
}

/** The command also cancels a run for a fault of its code, such as an error that nothing caught. */
const faultOf = (signal: AbortSignal | undefined): PipelineError | undefined =>
  PipelineError.is(signal?.reason) && signal.reason.code !== "interrupted" ? signal.reason : undefined;

/** Publishes the warehouse's snapshot, if it has one, after something that writes. A run that fails has committed some tables too. */
export async function thenSnapshot<Result>(
  definition: PipelineDefinition,
  options: AccessOptions,
  work: Promise<Result>,
): Promise<Result> {
  const targets = definition.definitions.flatMap((each) => (each.kind === "target" ? each.options : []));
  if (![options, definition, ...targets].some(({ warehouse }) => warehouse?.publishSnapshot)) return work;
  const { signal, onWait } = options;
  const publish = async () =>
    (await monitorOf(definition, options)).publishSnapshot({ waitMs: waitMsOf(options), signal, onWait });
  const result = await work.catch(async (error: unknown) => {
    const hasWritten = error instanceof RunError && error.result.steps.some(({ attempts }) => attempts > 0);
    if (hasWritten && !signal?.aborted) await publish().catch((other: unknown) => printWarning(problemOf(other)));
    throw error;
  });
  await publish();
  return result;
}

/** Does a run that was started by hand, and then tells the channels what has changed. */
export async function monitored<Given extends Options, Result>(
  definition: PipelineDefinition,
  job: string | undefined,
  options: Given,
  run: (options: Given) => Promise<Result>,
): Promise<Result> {
  const { notifiers } = definition;
  const create = () => monitorOf(definition, options);
  let monitor = notifiers.length > 0 ? await create() : undefined;
  let unrecorded: Problem | undefined;
  try {
    // What a crash has left unsaid must not be overtaken.
    await monitor?.update();
    await monitor?.learnSecrets();
    return await thenSnapshot(
      definition,
      options,
      monitor ? withWaits(monitor, job ?? null, options, run) : run(options),
    );
  } catch (error) {
    // Whoever has typed a wrong command knows of it.
    const isSlip = error instanceof UsageError || error instanceof DefinitionError || options.signal?.aborted;
    const isRecorded = error instanceof RunError || Object(error).code === "snapshot_failed";
    const cause = faultOf(options.signal) ?? (isRecorded || isSlip ? undefined : error);
    if (cause !== undefined) unrecorded = problemOf(cause);
    throw error;
  } finally {
    const settle = async () => {
      if (unrecorded || unsettledRuns(historyDirOf(definition, options)).length > MOST_UNSETTLED)
        monitor ??= await create();
      await monitor?.afterRun(
        { job: job ?? null, unrecorded, signal: faultOf(options.signal) ? undefined : options.signal },
        () => offlineProjectOf(definition, options),
      );
    };
    // Only options that the run has refused too can fail it.
    await settle().catch(() => {});
  }
}

/** Has the monitor know how long a run waits for the warehouse. */
export async function withWaits<Given extends Options, Result>(
  monitor: Monitor,
  job: string | null,
  options: Given,
  run: (options: Given) => Promise<Result>,
): Promise<Result> {
  const waits = monitor.watchWaits(job);
  function onWait(holder: string): void {
    waits.begin(holder);
    options.onWait?.(holder);
  }
  function onEvent(event: RunEvent): unknown {
    if (event.type === "run.waiting") waits.begin(event.holder);
    else if (event.type === "step.started") void waits.end(true);
    return options.onEvent?.(event);
  }
  return run({ ...options, onWait, onEvent }).finally(() => waits.end(options.signal?.aborted === true));
}

import { PipelineError } from "@segmentstream/errors";
import type { PipelineDefinition } from "../define/definitions.js";
import { invalidOption, unknownName } from "../errors.js";
import { readRun } from "../execute/record/run-history.js";
import type { RunRecord, RunSummary } from "../execute/record/run-types.js";
import { requestCancel } from "../inspect/cancel-run.js";
import { leaseNameOf, runIdIn } from "../plan/ownership/leased.js";
import type { Project } from "../plan/project.js";
import {
  type AccessOptions,
  driverOf,
  type PlaceOptions,
  type RunLookupOptions,
  stateDirOf,
  waitMsOf,
} from "./options.js";
import { historyDirOf, projectOf } from "./place.js";

/** A run as its file has it, after fetching what its executor knows where nothing here follows it. */
async function lookUp(
  definition: PipelineDefinition,
  wanted: string,
  options: RunLookupOptions,
  cancels: boolean,
): Promise<RunRecord> {
  const [stateDir, driver] = [historyDirOf(definition, options), driverOf(options)];
  let known: RunRecord | undefined;
  try {
    known = readRun(stateDir, wanted);
  } catch (error) {
    // Another machine may have submitted it.
    if (!driver || !PipelineError.is(error) || error.code !== "unknown_run") throw error;
  }
  if (known && !(driver && known.detached)) return known;
  const runId = known?.runId ?? wanted;
  await driver?.follow(projectOf(definition, options), runId, {
    stateDir,
    ...(cancels ? { signal: AbortSignal.abort() } : { once: true }),
  });
  return readRun(stateDir, runId);
}

export const getRun = (definition: PipelineDefinition, wanted: string, options: RunLookupOptions): Promise<RunRecord> =>
  lookUp(definition, wanted, options, false);

export async function activeRunOf(
  project: Project,
  job: string,
  options: PlaceOptions & Pick<AccessOptions, "signal">,
): Promise<string | undefined> {
  const { graph, warehouse, setting } = project;
  const definition = graph.jobs.get(job);
  if (!definition) throw unknownName("job", job, graph.jobs.keys());
  const place = { stateDir: stateDirOf(options, setting.target), signal: options.signal };
  const holder = await warehouse.holderOf(leaseNameOf(project, definition), place);
  return holder && runIdIn(holder);
}

export async function cancelRun(
  definition: PipelineDefinition,
  wanted: string,
  options: RunLookupOptions,
): Promise<RunSummary> {
  const { runId, detached, executor } = await lookUp(definition, wanted, options, true);
  if (detached)
    throw invalidOption(
      `Run ${runId} is on ${executor}, and nothing here follows it.`,
      "Give its executor, or --temporal.",
    );
  return requestCancel(historyDirOf(definition, options), runId, waitMsOf(options), options.signal);
}

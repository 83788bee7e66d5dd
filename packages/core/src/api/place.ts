import type { Problem } from "@segmentstream/errors";
import { preview } from "@segmentstream/errors";
import type { Access, Warehouse, WarehouseHandle } from "@segmentstream/warehouse";
import { duckdb } from "@segmentstream/warehouse/duckdb";
import type { ListedConnection } from "../define/connection.js";
import type { PipelineDefinition, TargetDefinition } from "../define/definitions.js";
import type { RetentionOptions } from "../define/retention.js";
import { DefinitionError, invalidOption, unknownName } from "../errors.js";
import { callbackColumns } from "../execute/model/callback-columns.js";
import { connectionsOf } from "../plan/connections.js";
import { Graph } from "../plan/graph.js";
import { missingParam, resolveParams } from "../plan/params.js";
import { Project } from "../plan/project.js";
import { borrowedWarehouseProblems } from "../plan/validate/settings.js";
import { blockingProblems, withUnresolved } from "../plan/validate/validate.js";
import type { Writing } from "../preview/writing.js";
import { answer, type Engines } from "../resolve/answer.js";
import { answerNow } from "../resolve/answer-now.js";
import type { Reason } from "../resolve/binder.js";
import { expand } from "../resolve/declared.js";
import type { Asking } from "../resolve/questions.js";
import { resolve } from "../resolve/resolve.js";
import {
  type AccessOptions,
  outputOf,
  type PlaceOptions,
  type RunOptions,
  requireKnownOptions,
  stateDirOf,
  waitMsOf,
} from "./options.js";

// From a call's options to the target, warehouse and parameters that it is about.

function targetOf(graph: Graph, options: PlaceOptions): TargetDefinition | undefined {
  const name = options.target ?? (process.env.SEGMENTSTREAM_TARGET || undefined);
  const target = name === undefined ? undefined : graph.targets.get(name);
  if (name !== undefined && !target) throw unknownName("target", name, graph.targets.keys());
  return target;
}

/** As it is declared: nothing has been inferred. */
export function projectOf(given: PipelineDefinition, options: PlaceOptions): Project {
  requireKnownOptions(options);
  const { declared: definition, problems } = expand(given);
  const graph = new Graph(definition);
  const target = targetOf(graph, options);
  const warehouse = options.warehouse ?? target?.options.warehouse ?? definition.warehouse ?? duckdb();
  if (typeof warehouse.open !== "function") {
    throw invalidOption(`${preview(warehouse)} is not a warehouse.`, 'Give one such as duckdb("shop.duckdb").');
  }
  const { values, unset } = resolveParams(graph, options.params, target?.options.params);
  const output = outputOf(options);
  const exports = output !== undefined || target?.options.exports !== false;
  const name = target?.name ?? null;
  const state = { stateRoot: options.stateDir, stateDir: stateDirOf(options, name) };
  const setting = { warehouse, target: name, ...state, exports, output, params: values, unset };
  return new Project(definition, graph, setting, { declared: definition, problems, unresolved: new Map() });
}

/** Resolved as far as it can be without the warehouse. */
export function offlineProjectOf(definition: PipelineDefinition, options: PlaceOptions): Project {
  const project = projectOf(definition, options);
  return answerNow(project.setting.stateDir, resolve(project, "describe")).project;
}

/** Answers a task's questions, from the warehouse too. */
export function asking<Result>(
  project: Project,
  options: AccessOptions & Pick<RunOptions, "defer">,
  task: Asking<Result>,
): Promise<Result> {
  const { defer: target, stateDir, signal } = options;
  const engines: Engines = {
    open: (place) => openToRead(place, "read", options),
    externalsAt: target === undefined ? undefined : projectOf(project.definition, { target, stateDir }),
    signal,
    runCallback: (...given) => callbackColumns(...given, signal),
  };
  return answer(project, engines, task);
}

/** With its inputs and schemas, though perhaps not valid. */
export async function resolvedOf(
  definition: PipelineDefinition,
  options: AccessOptions,
  reason: Reason,
): Promise<Project> {
  const project = projectOf(definition, options);
  return (await asking(project, options, resolve(project, reason))).project;
}

/** A valid project, of which a table may still be unresolved. That stops only what needs it. */
export async function resolvedProjectOf(
  definition: PipelineDefinition,
  options: AccessOptions,
  reason: Reason = "run",
): Promise<Project> {
  return requireValid(await resolvedOf(definition, options, reason), options);
}

/** The same for a call that cannot wait. */
export const validProjectOf = (definition: PipelineDefinition, options: PlaceOptions): Project =>
  requireValid(offlineProjectOf(definition, options), options);

function requireValid(project: Project, options: PlaceOptions): Project {
  const problems = [...blockingProblems(project), ...chosenTargetProblems(project, options)];
  requireNone(project.definition, problems.length > 0 ? withUnresolved(project, problems) : []);
  return project;
}

function chosenTargetProblems({ definition, graph }: Project, options: PlaceOptions): Problem[] {
  const target = targetOf(graph, options);
  return target && !options.warehouse ? [...borrowedWarehouseProblems(definition, target)] : [];
}

function requireNone({ name }: PipelineDefinition, problems: readonly Problem[]): void {
  if (problems.length > 0) throw new DefinitionError(name, problems);
}

/** A valid project whose every parameter has its value. */
export async function runnableProjectOf(
  definition: PipelineDefinition,
  options: AccessOptions,
  reason?: Reason,
): Promise<Project> {
  const project = await resolvedProjectOf(definition, options, reason);
  const [unset] = project.setting.unset;
  if (unset !== undefined) throw missingParam(unset);
  return project;
}

export function historyDirOf(definition: PipelineDefinition, options: PlaceOptions): string {
  requireKnownOptions(options);
  return stateDirOf(options, targetOf(new Graph(definition), options)?.name ?? null);
}

export function locate(
  definition: PipelineDefinition,
  options: PlaceOptions,
): { warehouse: Warehouse; stateDir: string; retention?: RetentionOptions } {
  const project = projectOf(definition, options);
  // Whoever asks may write there, as a collector does.
  requireNone(definition, chosenTargetProblems(project, options));
  const { warehouse, stateDir } = project.setting;
  const { retention } = definition;
  return { warehouse, stateDir, ...(retention && { retention }) };
}

export function connectionsAt(definition: PipelineDefinition, options: PlaceOptions): ListedConnection[] {
  const { stateDir } = validProjectOf(definition, options).setting;
  return connectionsOf(definition).map((use) => ({ ...use, stateDir }));
}

export function openToRead(project: Project, access: Access, options: AccessOptions): Promise<WarehouseHandle> {
  const { onWait, signal } = options;
  const holder = `a ${access} of pipeline "${project.name}"`;
  const stateDir = stateDirOf(options, project.setting.target);
  return project.warehouse.open({ access, holder, stateDir, waitMs: waitMsOf(options), onWait, signal });
}

export async function look<Result>(
  project: Project,
  access: Access,
  options: AccessOptions,
  use: (handle: WarehouseHandle) => Promise<Result>,
): Promise<Result> {
  const handle = await openToRead(project, access, options);
  try {
    return await use(handle);
  } finally {
    await handle.close();
  }
}

/** Opens the warehouse for writing, outside a run. `what` completes "… of pipeline", for those who wait. */
export async function write<Result>(
  project: Project,
  what: string,
  options: AccessOptions,
  use: (writing: Writing) => Promise<Result>,
): Promise<Result> {
  const { onWait, signal = new AbortController().signal } = options;
  const waiting = { holder: `${what} of pipeline "${project.name}"`, waitMs: waitMsOf(options), onWait, signal };
  const handle = await project.warehouse.open({ ...waiting, access: "write", stateDir: project.setting.stateDir });
  return use({ project, handle, waiting }).finally(() => handle.close());
}

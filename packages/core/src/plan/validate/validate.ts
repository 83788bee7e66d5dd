import type { Problem } from "@segmentstream/errors";
import { listNames } from "@segmentstream/errors";
import { type Definition, isAsset, isTable, type JobDefinition } from "../../define/definitions.js";
import type { Graph } from "../graph.js";
import type { Project } from "../project.js";
import { partitioningsOfJob } from "../schedules.js";
import { leadingAssets, needOwnJobs } from "../select-assets.js";
import { isName, matching, parseSelector, unmatched } from "../selectors.js";
import { withKnownColumns } from "../source-schema.js";
import { deadlineProblems, notifierProblems } from "./alerts.js";
import { assetProblems } from "./assets.js";
import { checkProblems } from "./checks.js";
import { connectionProblems } from "./connections.js";
import { exportProblems, sharedDestinations } from "./exports.js";
import { detourProblems, groupProblems } from "./groups.js";
import { keyTypeProblems } from "./key-types.js";
import { modelProblems } from "./models.js";
import { nameProblems } from "./names.js";
import { type Problems, problem, queryProblem, unknownAssets } from "./problems.js";
import { retentionProblems } from "./retention.js";
import { LABEL, valueProblems } from "./rules.js";
import { scheduleProblems } from "./schedules.js";
import { borrowedWarehouseProblems, paramProblems, resourceProblems, targetProblems } from "./settings.js";
import { sourceProblems } from "./sources.js";
import { tableProblems } from "./tables.js";
import { taskProblems } from "./tasks.js";

/** Every problem of a pipeline. It reads SQL files and calls synchronous query callbacks, and does nothing else. */
export const validate = (project: Project): Problem[] => [
  ...withUnresolved(project, blockingProblems(project)),
  ...[...project.graph.targets.values()].flatMap((target) => [
    ...borrowedWarehouseProblems(project.definition, target),
  ]),
];

/** Adds why tables are unresolved, unless some problems say so already. It is no fault that a source has yet to load. */
export function withUnresolved({ resolution }: Project, problems: readonly Problem[]): Problem[] {
  const said = new Set(problems.map(({ message }) => message));
  return [
    ...problems,
    ...[...new Set([...resolution.unresolved.values()].flat())].filter(
      ({ code, message }) => code !== "not_loaded" && !said.has(message),
    ),
  ];
}

/** Those that stop any call. A target that borrows the warehouse stops only its own. */
export function blockingProblems(project: Project): Problem[] {
  const { definition, graph } = project;
  return [
    ...project.resolution.problems,
    ...nameProblems(definition),
    ...definition.definitions.flatMap((each) => [...definitionProblems(project, each)]),
    ...connectionProblems(definition),
    ...definition.notifiers.flatMap((each) => [...notifierProblems(graph, definition.name, each)]),
    ...retentionProblems(definition),
    ...cycleProblems(graph),
    ...detourProblems(graph),
    ...sharedDestinations(project),
  ];
}

export function* definitionProblems(project: Project, definition: Definition): Problems {
  const { graph } = project;
  for (const misuse of definition.misuses)
    yield problem(definition, "invalid_builder", misuse, "Correct its chain of calls.");
  if (definition.misuses.length > 0) return;
  if (isAsset(definition)) yield* assetProblems(graph, definition);
  if (isAsset(definition)) yield* deadlineProblems(graph, definition);
  if (isTable(definition)) yield* tableProblems(project, definition);
  yield* keyTypeProblems(graph, definition);
  switch (definition.kind) {
    case "source":
      return yield* sourceProblems(project, withKnownColumns(definition, project.setting.params));
    case "model":
      return yield* modelProblems(project, definition);
    case "task":
      return yield* taskProblems(definition);
    case "export":
      return yield* exportProblems(project, definition);
    case "check":
      return yield* checkProblems(project, definition);
    case "job":
      return yield* jobProblems(graph, definition);
    case "schedule":
      return yield* scheduleProblems(graph, definition);
    case "resource":
      return yield* resourceProblems(definition);
    case "group":
      return yield* groupProblems(graph, definition);
    case "target":
      return yield* targetProblems(project, definition);
    case "param":
      return yield* paramProblems(definition);
  }
}

function* jobProblems(graph: Graph, job: JobDefinition): Problems {
  if (job.select.length === 0) yield problem(job, "unfinished", "selects nothing", "Name assets with select().");
  for (const [verb, selectors] of [
    ["selects", job.select],
    ["excludes", job.exclude],
  ] as const) {
    const patterns = selectors.map((text) => parseSelector(text).pattern);
    yield* unknownAssets(graph, job, verb, patterns.filter(isName));
    for (const pattern of patterns.filter((each) => !isName(each) && matching(each, graph.assets).length === 0))
      yield queryProblem(job, unmatched(pattern, graph.assets));
  }
  for (const label of job.labels) yield* valueProblems(job, "labels()", label, LABEL, true);
  const sets = partitioningsOfJob(graph, job);
  const clashing = sets.filter((set) => sets.some((other) => needOwnJobs(set, other)));
  if (clashing.length === 0) return;
  const leading = leadingAssets(graph, job);
  const examples = clashing.map(
    ({ domain }) => leading.find((asset) => graph.partitioningOf(asset)?.domain === domain)?.name,
  );
  const predicate = `selects assets on different calendars or key sets: ${listNames(examples as string[])}`;
  yield problem(
    job,
    "several_calendars",
    predicate,
    "Make a job for each. An asset that a job does not select stays an input.",
  );
}

function* cycleProblems(graph: Graph): Problems {
  for (const path of graph.sort().cycles) {
    const remedy = "Remove one of these from() or after() calls.";
    yield problem(graph.asset(path[0] as string), "cycle", `depends on itself: ${path.join(" → ")}`, remedy);
  }
}

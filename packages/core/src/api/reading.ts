import { redact } from "@segmentstream/errors";
import { redactTokens, redactValue } from "@segmentstream/errors/internal";
import { inRunScope } from "@segmentstream/runtime/internal";
import { isTable, type PipelineDefinition } from "../define/definitions.js";
import type { Discovery } from "../define/discovery.js";
import type { Discovering } from "../discover/discover-asset.js";
import { invalidOption } from "../errors.js";
import { type Pages, selectRows } from "../execute/read-table.js";
import { requireReadable } from "../execute/step/require-input.js";
import { bindAll, type SqlValidation } from "../inspect/bind-sql.js";
import { type CheckReport, checkReportOf } from "../inspect/check-report.js";
import { type DeadLetter, listDeadLetters, withDeadLettersAmong } from "../inspect/list-dead-letters.js";
import type { PipelineStatus } from "../inspect/status.js";
import { readPublished } from "../plan/freshness/read-published.js";
import { requireAsset, resolveSelection, selectAssets } from "../plan/select-assets.js";
import { requireKnownForm } from "../plan/select-keys.js";
import {
  type AccessOptions,
  type CheckOptions,
  type DiscoverOptions,
  type ListDeadLettersOptions,
  positiveCount,
  type ReadOptions,
  type RunOptions,
} from "./options.js";
import { asking, look, openToRead, projectOf, resolvedProjectOf, runnableProjectOf } from "./place.js";

export async function* readPages(definition: PipelineDefinition, name: string, options: ReadOptions): Pages {
  const project = await resolvedProjectOf(definition, options, "look");
  const asset = requireAsset(project.graph, name);
  if (project.resolution.unresolved.has(name)) project.requireResolved([asset]);
  if (!isTable(asset))
    throw invalidOption(`The ${asset.kind} "${name}" is not a table.`, "A task's result is the output of its step.");
  const limit = options.limit === undefined ? undefined : positiveCount("limit", options.limit);
  const handle = await openToRead(project, "read", options);
  try {
    const published = await readPublished(project, handle, asset.kind === "external" ? [] : [asset], new Date());
    await requireReadable({ project, handle, published }, asset);
    yield* selectRows(project, handle, asset, options.signal, limit);
  } finally {
    await handle.close();
  }
}

export async function status(definition: PipelineDefinition, options: AccessOptions): Promise<PipelineStatus> {
  const project = await runnableProjectOf(definition, options, "look");
  const { statusOf } = await import("./observing.js");
  return look(project, "read", options, (handle) => statusOf(project, handle, new Date(), options.signal));
}

export async function runChecks(
  definition: PipelineDefinition,
  job: string | undefined,
  options: RunOptions & Pick<CheckOptions, "onRows">,
): Promise<CheckReport> {
  const project = await runnableProjectOf(definition, options, "look");
  const { partitions, signal, onRows } = options;
  requireKnownForm(partitions);
  if (partitions === "stale")
    throw invalidOption(
      "Checks that run alone cannot be limited to what is stale.",
      "Name partitions, or use a stale run.",
    );
  const assets = selectAssets(project.graph, resolveSelection(project.graph, job, options));
  project.requireResolved(assets);
  return look(project, "read", options, (handle) =>
    checkReportOf(assets, { project, handle, partitions, signal, onRows }),
  );
}

export async function deadLetters(
  definition: PipelineDefinition,
  options: ListDeadLettersOptions,
): Promise<DeadLetter[]> {
  const project = await resolvedProjectOf(definition, options, "describe");
  const assets = withDeadLettersAmong(project, options.select);
  const limit = options.limit === undefined ? undefined : positiveCount("limit", options.limit);
  return look(project, "read", options, (handle) => listDeadLetters(project, handle, assets, limit));
}

export async function validateSql(definition: PipelineDefinition, options: AccessOptions): Promise<SqlValidation> {
  const project = projectOf(definition, options);
  return asking(project, options, bindAll(project));
}

export async function discover(
  definition: PipelineDefinition,
  name: string,
  { day, onLog, ...options }: DiscoverOptions,
): Promise<Discovery> {
  const project = projectOf(definition, options);
  const say = (message: string) => void onLog?.(redact(String(message)));
  const { discoverAsset } = await import("../discover/discover-asset.js");
  const { stateDir } = project.setting;
  const discovering: Discovering = {
    day,
    stateDir,
    limit: positiveCount("limit", options.limit ?? 1000),
    log: Object.assign((message: string) => say(message), { info: say, warn: say }),
    signal: options.signal ?? new AbortController().signal,
    look: (about, use) => look(about, "read", options, use),
    ask: (about, task) => asking(about, options, task),
  };
  const found = await inRunScope({ stateDir, log: say }, () => discoverAsset(project, name, discovering));
  const notes = found.notes.map((note) => ({ ...note, message: redact(note.message) }));
  // An answer may have a token for the name of a field.
  return redactValue({ ...found, notes }, redactTokens);
}

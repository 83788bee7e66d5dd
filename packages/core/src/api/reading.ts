import { PipelineError } from "@segmentstream/schema";
import { didYouMean } from "@segmentstream/schema/internal";
import { duckdb } from "@segmentstream/warehouse/duckdb";
import { tableKey, tableLabel } from "@segmentstream/warehouse/internal";
import { isTable, type PipelineDefinition } from "../define/definitions.js";
import type { Discovery } from "../define/discovery.js";
import { invalidOption } from "../errors.js";
import { requireReadable } from "../execute/step/require-input.js";
import { bindAll, type SqlValidation } from "../inspect/bind-sql.js";
import { type DeadLetter, listLetters, sourcesAmong } from "../inspect/list-letters.js";
import { collect, type Pages, selectRows } from "../inspect/read-table.js";
import { type Status, statusOf } from "../inspect/status.js";
import { readPublished } from "../plan/freshness/read-published.js";
import type { Project } from "../plan/project.js";
import { requireAsset } from "../plan/select-assets.js";
import { renameSchemas } from "../plan/sql-text.js";
import { validate } from "../plan/validate/validate.js";
import {
  type DeadLetterQuery,
  type DiscoverOptions,
  type PlaceOptions,
  positiveCount,
  type ReadOptions,
  type RowsOptions,
  stateDirOf,
} from "./options.js";
import { look, openToLook, projectOf, runnableProjectOf, validProjectOf } from "./place.js";

export interface QueryResult {
  readonly columns: readonly string[];
  /** Values are exact, as for `read`. A type that `t` lacks, such as an interval, is text. */
  readonly rows: Record<string, unknown>[];
}

export async function* readPages(definition: PipelineDefinition, name: string, options: RowsOptions): Pages {
  const project = validProjectOf(definition, options);
  const asset = requireAsset(project.graph, name);
  if (!isTable(asset))
    throw invalidOption(`The ${asset.kind} "${name}" is not a table.`, "A task's result is the output of its step.");
  const limit = options.limit === undefined ? undefined : positiveCount("limit", options.limit);
  const handle = await openToLook(project, "read", options);
  try {
    const published = await readPublished(project, handle, asset.kind === "external" ? [] : [asset], new Date());
    await requireReadable({ project, handle, published }, asset);
    yield* selectRows(project, handle, asset, options.signal, limit);
  } finally {
    await handle.close();
  }
}

export async function query(definition: PipelineDefinition, text: string, options: ReadOptions): Promise<QueryResult> {
  const project = projectOf(definition, options);
  const { prefix, dialect } = project.warehouse;
  const named: string[] = [];
  // A tier's name works whatever the prefix.
  const sql = renameSchemas(dialect, String(text), (schema, name) => {
    named.push(`${schema}.${name}`);
    const isOurs = prefix !== "" && project.assetByTable.has(tableKey({ schema: prefix + schema, name }));
    return isOurs ? dialect.identifier(prefix + schema) : undefined;
  });
  return look(project, "query", options, async (handle) => {
    let columns: readonly string[] = [];
    const onColumns = (names: readonly string[]) => {
      columns = names;
    };
    const rows = await collect(handle.query(sql, { onColumns, signal: options.signal })).catch((error: unknown) => {
      throw PipelineError.is(error) && error.code === "unknown_table" ? withNearTable(project, error, named) : error;
    });
    return { columns, rows };
  });
}

function withNearTable(
  { assetByTable, warehouse, setting, graph }: Project,
  error: PipelineError,
  named: readonly string[],
): PipelineError {
  // Some warehouses name it with its schema, prefix and all.
  const missing = String(error.subject.table);
  const bare = missing.slice(missing.lastIndexOf(".") + 1);
  const asked = named.find((name) => name.endsWith(`.${bare}`)) ?? missing;
  const tables = [...assetByTable.keys()].map((key) => JSON.parse(key) as [string, string]);
  const labels = tables.map(([schema, name]) => tableLabel({ schema: schema.replace(warehouse.prefix, ""), name }));
  const namesake = labels.find((label) => label !== asked && label.endsWith(`.${bare}`));
  const hint = labels.includes(asked)
    ? ` It has not been built${setting.target ? ` on target "${setting.target}"` : graph.targets.size > 0 ? " without a target: choose one with --target" : ""}.`
    : namesake
      ? ` Did you mean "${namesake}"?`
      : didYouMean(asked, labels);
  return new PipelineError({
    ...error.toJSON(),
    message: `The table "${asked}" does not exist.${hint}`,
    cause: error.cause,
  });
}

export async function status(definition: PipelineDefinition, options: ReadOptions): Promise<Status> {
  const project = runnableProjectOf(definition, options);
  return look(project, "read", options, (handle) => statusOf(project, handle, new Date()));
}

export async function deadLetters(definition: PipelineDefinition, options: DeadLetterQuery): Promise<DeadLetter[]> {
  const project = validProjectOf(definition, options);
  const sources = sourcesAmong(project, options.select);
  const limit = options.limit === undefined ? undefined : positiveCount("limit", options.limit);
  return look(project, "read", options, (handle) => listLetters(project, handle, sources, limit));
}

export async function validateSql(definition: PipelineDefinition, options: PlaceOptions): Promise<SqlValidation> {
  const problems = validate(projectOf(definition, options));
  const project = projectOf(definition, { ...options, warehouse: duckdb(":memory:") });
  return look(project, "read", options, (handle) => bindAll(project, handle, problems));
}

export async function discover(
  definition: PipelineDefinition,
  name: string,
  { day, onLog, ...options }: DiscoverOptions,
): Promise<Discovery> {
  const project = projectOf(definition, options);
  const say = (message: string) => void onLog?.(String(message));
  const { discoverAsset } = await import("../discover/discover-asset.js");
  return discoverAsset(project, name, {
    day,
    stateDir: stateDirOf(options, project.setting.target),
    limit: positiveCount("limit", options.limit ?? 1000),
    log: Object.assign((message: string) => say(message), { info: say, warn: say }),
    signal: options.signal ?? new AbortController().signal,
    look: (about, use) => look(about, "read", options, use),
  });
}

import { didYouMean, PipelineError } from "@segmentstream/errors";
import { tableKey, tableLabel } from "@segmentstream/warehouse/internal";
import type { PipelineDefinition } from "../define/definitions.js";
import { collect } from "../execute/read-table.js";
import type { Project } from "../plan/project.js";
import { renameSchemas } from "../plan/sql-text.js";
import type { AccessOptions } from "./options.js";
import { look, projectOf } from "./place.js";

export interface QueryResult {
  readonly columns: readonly string[];
  /** Values are exact, as for `read`. A type that `t` lacks, such as an interval, is text. */
  readonly rows: Record<string, unknown>[];
}

export async function query(
  definition: PipelineDefinition,
  text: string,
  options: AccessOptions,
): Promise<QueryResult> {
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

import { listNames, messageOf, PipelineError, preview } from "@segmentstream/errors";
import { type Schema, t } from "@segmentstream/schema";
import { schemaFaults } from "@segmentstream/schema/internal";
import type { Warehouse, WarehouseHandle } from "@segmentstream/warehouse";
import { duckdb } from "@segmentstream/warehouse/duckdb";
import { tableLabel, VALID_FROM, VALID_TO } from "@segmentstream/warehouse/internal";
import type { Log } from "../define/context.js";
import { type ExternalDefinition, isTable, labelOf, type TableDefinition } from "../define/definitions.js";
import type { Discovery } from "../define/discovery.js";
import { DefinitionError, inContext, invalidOption } from "../errors.js";
import { Graph } from "../plan/graph.js";
import { Project } from "../plan/project.js";
import { requireAsset } from "../plan/select-assets.js";
import { givenSchemaOf } from "../plan/tables.js";
import { validate } from "../plan/validate/validate.js";
import { discoverModel } from "./discover-model.js";
import { discoverSource } from "./discover-source.js";
import { fromColumns } from "./from-columns.js";

/** What discovering one asset works with. */
export interface Discovering {
  /** The day of a daily source to sample. */
  readonly day: string | undefined;
  readonly limit: number;
  readonly stateDir: string;
  readonly log: Log;
  readonly signal: AbortSignal;
  look<Result>(project: Project, use: (handle: WarehouseHandle) => Promise<Result>): Promise<Result>;
}

/** The problems that leave nothing to look at. All that come of a missing schema must pass. */
const FATAL = ["unfinished", "unknown_input", "not_a_table"];

export async function discoverAsset(project: Project, name: string, discovering: Discovering): Promise<Discovery> {
  const wanted = requireAsset(project.graph, name);
  if (!isTable(wanted))
    throw invalidOption(`The ${wanted.kind} "${name}" has no schema.`, "Name a source, a model or an external.");
  const problems = validate(project);
  const found = new Map<string, Schema>();

  async function discover(table: TableDefinition, waiting: readonly string[]): Promise<Discovery> {
    const isCycle = waiting.includes(table.name);
    const fatal = problems.filter(({ code, subject }) =>
      isCycle ? code === "cycle" : FATAL.includes(code) && subject.asset === table.name,
    );
    if (fatal.length > 0) throw new DefinitionError(project.name, fatal);
    for (const input of table.inputs.map((each) => project.graph.asset(each)).filter(isTable)) {
      if (!found.has(input.name) && Object.keys(givenSchemaOf(input) ?? {}).length === 0)
        found.set(input.name, (await discover(input, [...waiting, table.name])).schema);
    }
    return discoverTable(table, found, project, discovering).catch((error: unknown) => {
      throw discovering.signal.aborted ? discovering.signal.reason : located(error, table);
    });
  }

  const discovery = await discover(wanted, []);
  if (found.size === 0) return discovery;
  const message = `This rests on the schemas that were discovered for ${listNames(found.keys())}. Declare those first.`;
  return { ...discovery, notes: [{ message }, ...discovery.notes] };
}

async function discoverTable(
  table: TableDefinition,
  found: ReadonlyMap<string, Schema>,
  project: Project,
  discovering: Discovering,
): Promise<Discovery> {
  const discovery = await (table.kind === "model"
    ? discoverModel(withSchemas(project, found, duckdb(":memory:")), table, discovering)
    : table.kind === "source"
      ? discoverSource(withSchemas(project, found), table, discovering)
      : discoverExternal(project, table, discovering));
  const [fault] = schemaFaults(discovery.schema);
  if (!fault) return discovery;
  throw new PipelineError({
    code: "invalid_schema",
    subject: { column: fault.column },
    message: fault.column === undefined ? "It has no columns." : `Its column ${preview(fault.column)} ${fault.reason}.`,
    remedy: "Give each column a name of its own.",
  });
}

function discoverExternal(project: Project, external: ExternalDefinition, { look }: Discovering): Promise<Discovery> {
  const table = project.tableOf(external);
  return look(project, async (handle) => {
    if (await handle.has(table))
      return fromColumns(await handle.columnsOf(`select * from ${project.dialect.table(table)}`), "a view");
    throw new PipelineError({
      code: "missing_input",
      subject: { table: tableLabel(table) },
      message: `There is no table ${tableLabel(table)}.`,
      remedy: "Create the table, or correct the external's tier() or table().",
    });
  });
}

/** The project as it would be if its tables declared what was found. */
function withSchemas(project: Project, found: ReadonlyMap<string, Schema>, warehouse?: Warehouse): Project {
  const definitions = project.definition.definitions.map((each) => {
    if (!isTable(each) || !found.has(each.name)) return each;
    const history = each.write?.kind === "history" && { [VALID_FROM]: t.timestamp(), [VALID_TO]: t.timestamp() };
    return { ...each, schema: { ...found.get(each.name), ...history } };
  });
  const definition = { ...project.definition, definitions };
  return new Project(definition, new Graph(definition), {
    ...project.setting,
    warehouse: warehouse ?? project.warehouse,
  });
}

function located(cause: unknown, table: TableDefinition): PipelineError {
  const subject = { asset: table.name };
  if (PipelineError.is(cause)) return cause.name === "UsageError" ? cause : inContext(cause, labelOf(table), subject);
  const message = `${labelOf(table)} threw: ${messageOf(cause)}`;
  return new PipelineError({ code: `${table.kind}_failed`, subject, message, remedy: "Correct the cause.", cause });
}

import { didYouMean, listNames, PipelineError, type Problem } from "@segmentstream/errors";
import { type Schema, t } from "@segmentstream/schema";
import { schemaFaults } from "@segmentstream/schema/internal";
import type { WarehouseHandle } from "@segmentstream/warehouse";
import { type Definition, isTable } from "../define/definitions.js";
import { violationsSql } from "../plan/checks/check-sql.js";
import { compileModel, undeclaredInput } from "../plan/compile-query.js";
import { routeConditions } from "../plan/export-sql.js";
import type { Project } from "../plan/project.js";
import { shapeSql } from "../plan/source-sql.js";
import { givenSchemaOf, hasPrevious, partitionOf } from "../plan/tables.js";
import { problem, queryProblem } from "../plan/validate/problems.js";

/** What binding a pipeline's SQL found. */
export interface SqlValidation {
  /** Those of `validate`, then those of the SQL. */
  readonly problems: readonly Problem[];
  /** How many models, checks, shapes and exports were bound. */
  readonly checked: number;
  /** Those that could not be: their SQL is decided at run time, or is spelt only for other warehouses than DuckDB. */
  readonly unchecked: readonly string[];
}

interface Statement {
  readonly sql: string;
  readonly inputs: ReadonlyMap<string, Schema>;
  /** The columns that it must give. */
  readonly gives?: Schema;
}

const UNKNOWN_COLUMN = /Referenced column "?([^"\n]+?)"? (?:was )?not found|does not have a column named "([^"\n]+)"/;
const MOST_UNKNOWN = 50;

/** Binds the SQL of every definition that has none of `known`'s problems against empty tables. */
export async function bindAll(
  project: Project,
  handle: WarehouseHandle,
  known: readonly Problem[],
): Promise<SqlValidation> {
  const isSound = ({ kind, name }: Definition) =>
    !known.some(({ subject }) => (subject[kind] ?? subject.asset) === name);
  const candidates = project.definition.definitions
    .filter(isSound)
    .map((definition) => ({ definition, ...prepared(project, definition) }));
  const found = await Promise.all(
    candidates.map(({ definition, statement, problems = [] }) =>
      statement ? bind(project, handle, definition, statement) : problems,
    ),
  );
  return {
    problems: [...known, ...found.flat()],
    checked: candidates.filter(({ statement }) => statement).length,
    unchecked: candidates.flatMap(({ definition, unchecked }) => (unchecked ? definition.name : [])),
  };
}

/** Validation has built the SQL for the pipeline's own warehouse, which may be spelt otherwise than DuckDB's. */
function prepared(
  project: Project,
  definition: Definition,
): { statement?: Statement; unchecked?: boolean; problems?: Problem[] } {
  try {
    const unchecked = definition.kind === "model" && !project.queryOf(definition);
    return { statement: statementOf(project, definition), unchecked };
  } catch (error) {
    const problem = queryProblem(definition, error);
    return problem.code === "missing_spelling" ? { unchecked: true } : { problems: [problem] };
  }
}

function statementOf(project: Project, definition: Definition): Statement | undefined {
  const { graph } = project;
  const names =
    definition.kind === "check"
      ? [definition.on, ...definition.inputs]
      : "inputs" in definition
        ? definition.inputs
        : [];
  const tables = names.map((name) => graph.asset(name)).filter(isTable);
  if (tables.some((table) => schemaFaults(table.schema).length > 0)) return undefined;
  const inputs = new Map(tables.map((table) => [table.name, table.schema]));
  const calendar = isTable(definition) ? graph.calendarOf(definition) : undefined;
  const partition = calendar && partitionOf(calendar, [calendar.first]);

  if (definition.kind === "model") {
    const sql = (partition ? compileModel(project, definition, partition) : project.queryOf(definition))?.sql;
    if (hasPrevious(definition)) inputs.set("previous", definition.schema);
    return sql === undefined ? undefined : { sql, inputs, gives: givenSchemaOf(definition) };
  }
  if (definition.kind === "source" && definition.shape) {
    const sql = shapeSql(project, definition, {
      params: project.setting.params,
      partition,
      each: undefined,
      cursor: undefined,
    });
    return { sql, inputs: inputs.set("records", { record: t.json() }) };
  }
  if (definition.kind === "export") {
    const conditions = routeConditions(project, definition).map((condition) => `(${condition}\n)`);
    return {
      sql: `select 1 from "row" where ${conditions.join(" or ")}`,
      inputs: new Map([["row", tables[0]?.schema as Schema]]),
    };
  }
  return definition.kind === "check" && definition.body.kind === "violations"
    ? { sql: violationsSql(project, definition), inputs }
    : undefined;
}

/** The engine stops at the first unknown column, so each is reported, made to exist, and the statement bound again. */
async function bind(
  project: Project,
  handle: WarehouseHandle,
  definition: Definition,
  { sql, inputs, gives }: Statement,
): Promise<Problem[]> {
  const { dialect } = project;
  const problems: Problem[] = [];
  const invented: { column: string; everywhere: boolean }[] = [];
  const columns = [...new Set([...inputs.values()].flatMap(Object.keys))];
  for (;;) {
    const tables = [...inputs].map(([name, schema], index) => {
      const more = invented
        .filter(({ everywhere }) => everywhere || index === 0)
        .map(({ column }) => `, null as ${dialect.identifier(column)}`);
      const empty = project.selectNothing({ schema });
      return { name, sql: more.length > 0 ? `select *${more.join("")} from (${empty})` : empty };
    });
    // A star would take the invented columns along.
    const strays = invented
      .filter(({ column }) => gives && !Object.hasOwn(gives, column))
      .map(({ column }) => dialect.literal(column));
    const whole = dialect.withInputs(tables, sql);
    try {
      await handle.columnsOf(
        strays.length > 0 ? `select columns(lambda name: name not in (${strays})) from (${whole}\n)` : whole,
        gives,
      );
      return problems;
    } catch (error) {
      if (!PipelineError.is(error)) throw error;
      const [, bare, qualified] = UNKNOWN_COLUMN.exec(error.message) ?? [];
      const column = bare ?? qualified;
      if (
        column !== undefined &&
        invented.length < MOST_UNKNOWN &&
        !invented.some((other) => other.column === column)
      ) {
        const predicate = `names the column "${column}", which is not there.${didYouMean(column, columns)}`;
        problems.push(
          problem(definition, "unknown_column", predicate, `Its inputs have ${listNames(columns, 30)}.`, { column }),
        );
        invented.push({ column, everywhere: qualified !== undefined });
        continue;
      }
      // Any other error may come of the invented columns.
      if (invented.length > 0 && error.code !== "schema_mismatch") return problems;
      if (error.code === "invalid_sql" && /\{\{\s*\w+|\{%/.test(sql))
        return [
          problem(
            definition,
            "invalid_sql",
            "has Jinja in its SQL",
            "Write an input by its bare name, and a value as $name.",
          ),
        ];
      const named =
        error.code === "unknown_table"
          ? undeclaredInput(project, String(error.subject.table), [...inputs.keys()])
          : error;
      return [...problems, queryProblem(definition, named)];
    }
  }
}

import { PipelineError } from "@segmentstream/errors";
import { type ColumnType, exactValue } from "@segmentstream/schema";
import type { CheckDefinition } from "../../define/definitions.js";
import { comparedValue, groupingOf } from "../compared-value.js";
import { compileQuery } from "../compile-query.js";
import type { Project } from "../project.js";
import { othersOf } from "./cyclic-checks.js";

/** In a built-in rule's result, how many rows share the offending value. */
export const OCCURRENCES = "_ss_rows";

/**
 * A `SELECT` with assets by their bare names. For `rowCount` it gives the count; for the other rules, what is wrong.
 */
export function violationsSql(project: Project, check: CheckDefinition): string {
  const { identifier, literal } = project.dialect;
  const { body: rule } = check;
  const from = `from ${identifier(check.on)} as _ss_checked`;
  const column = (name: string) => `_ss_checked.${identifier(name)}`;
  const typeOf = (name: string) => project.graph.table(check.on).schema[name];
  const compared = (value: string, name: string) => comparedValue(project.dialect, value, typeOf(name));
  const grouping = (name: string) => groupingOf(project.dialect, column(name), typeOf(name));
  const counted = (names: readonly string[], where: string) =>
    `select ${names.map(column).join(", ")}, count(*) as ${OCCURRENCES} ${from} where ${where} group by ${names.map(grouping).join(", ")}`;

  switch (rule.kind) {
    case "rowCount":
      return `select count(*) as ${OCCURRENCES} ${from}`;
    case "unique":
      return `${counted(rule.columns, rule.columns.map((name) => `${column(name)} is not null`).join(" or "))} having count(*) > 1`;
    case "accepted": {
      const type = typeOf(rule.column);
      // Its table is unresolved, so this is never run.
      if (!type) return counted([rule.column], "false");
      // One null in the list would make `not in` pass everything.
      const given = rule.values.filter((value) => value != null).map((value) => literal(exactValue(type, value)));
      // A decimal is text here, which not every warehouse compares with a number.
      const values = type.kind === "decimal" ? given.map((value) => project.dialect.cast(value, type)) : given;
      return counted(
        [rule.column],
        `${compared(column(rule.column), rule.column)} ${values.length > 0 ? `not in (${values.join(", ")})` : "is not null"}`,
      );
    }
    case "references": {
      const [theirs, ours] = [`_ss_other.${identifier(rule.key)}`, column(rule.column)].map((value) =>
        compared(value, rule.column),
      );
      // A column that has only been null matches nothing, and may not be comparable.
      const types = [typeOf(rule.column), project.graph.table(rule.asset).schema[rule.key]];
      const isEqual = types.some((type) => type?.inferred === "unknown") ? "false" : `${theirs} = ${ours}`;
      const match = `select 1 from ${identifier(rule.asset)} as _ss_other where ${isEqual}`;
      return counted([rule.column], `${column(rule.column)} is not null and not exists (${match})`);
    }
    case "violations": {
      const compiled = compileQuery(project, rule.body, [check.on, ...check.inputs]);
      if (compiled) return compiled.sql;
      throw new PipelineError({
        code: "invalid_query",
        message: "Its query callback is async.",
        remedy: "Return the query directly.",
      });
    }
  }
}

/** The same for every row that breaks a rule, with all its columns. Undefined for `rowCount`, which blames no row. */
export function failingRowsSql(project: Project, check: CheckDefinition): string | undefined {
  const { body: rule, on } = check;
  if (rule.kind === "rowCount") return undefined;
  if (rule.kind === "violations") return violationsSql(project, check);
  const { dialect, graph } = project;
  const columns = rule.kind === "unique" ? rule.columns : [rule.column];
  const values = Object.fromEntries(columns.map((name) => [name, graph.table(on).schema[name] as ColumnType]));
  const isWrong = dialect.isAmong("_ss_row", violationsSql(project, check), { values });
  return `select _ss_row.* from ${dialect.identifier(on)} as _ss_row where ${isWrong}`;
}

export interface CheckedSql {
  /** Selects the rows of a check's own table, which are those of `keys`. */
  readonly sql: string;
  readonly keys: readonly string[] | undefined;
  /** By name, the rows of other tables that are not published yet. */
  readonly staged?: ReadonlyMap<string, string>;
}

/** Puts a check's tables in front of some SQL. */
export function withCheckInputs(project: Project, check: CheckDefinition, checked: CheckedSql, sql: string): string {
  const { graph, dialect } = project;
  const columns = Object.keys(graph.table(check.on).schema).map(dialect.identifier);
  const others = othersOf(check).map((name) => {
    const [edge, staged] = [graph.narrowingEdgeOf(check, name), checked.staged?.get(name)];
    if (staged) return { name, sql: staged };
    return { name, sql: edge ? project.selectAlong(edge, checked.keys) : project.selectFrom(graph.table(name)) };
  });
  const own = { name: check.on, sql: `select ${columns.join(", ")} from (${checked.sql}) as _ss_staged` };
  return dialect.withInputs([own, ...others], sql);
}

import { type ColumnType, typeName } from "@segmentstream/schema";
import { misfitOf, schemaFaults } from "@segmentstream/schema/internal";
import { type CheckDefinition, isTable, type TableDefinition } from "../../define/definitions.js";
import { violationsSql } from "../checks/check-sql.js";
import type { Project } from "../project.js";
import { isQueryBody } from "./models.js";
import { notTables, type Problems, problem, queryProblem, unknownAssets, unknownColumns } from "./problems.js";

const ENDINGS = "End it with unique, accepted, references, rowCount or violations.";

export function* checkProblems(project: Project, check: CheckDefinition): Problems {
  const { graph } = project;
  if (check.on === undefined) yield problem(check, "unfinished", "is on no asset", "Name one with on().");
  else yield* unknownAssets(graph, check, "is on", [check.on]);
  yield* unknownAssets(graph, check, "reads", check.inputs);
  if (check.body === undefined) yield problem(check, "unfinished", "has no rule", ENDINGS);
  const table = graph.assets.get(check.on);
  yield* notTables(graph, check, "names", [check.on, ...check.inputs]);
  if (table && isTable(table) && check.body) yield* ruleProblems(project, check, table);
}

function* ruleProblems(project: Project, check: CheckDefinition, table: TableDefinition): Problems {
  const rule = check.body;
  const invalid = (predicate: string, remedy: string) => problem(check, "invalid_check", predicate, remedy);
  switch (rule.kind) {
    case "unique":
      if (rule.columns.length === 0) yield invalid("names no column", 'Name one or more, as in unique("id").');
      return yield* unknownColumns(check, table, rule.columns);
    case "accepted": {
      yield* unknownColumns(check, table, [rule.column]);
      if (rule.values.length === 0) yield invalid("accepts no values", "Give an array of the values that are allowed.");
      const type = columnOf(table, rule.column);
      if (type && ["json", "array", "struct"].includes(type.kind)) {
        return yield invalid(`lists values for a column of type ${type.kind}`, "Use violations() for nested values.");
      }
      for (const value of rule.values) {
        const misfit = type && misfitOf({ ...type, nullable: true }, value);
        if (misfit)
          yield invalid(
            `accepts a value that "${rule.column}" cannot hold: ${misfit.description}`,
            "Correct the value.",
          );
      }
      return;
    }
    case "references": {
      yield* unknownColumns(check, table, [rule.column]);
      const found = project.graph.assets.get(rule.asset);
      const other = found && isTable(found) ? found : undefined;
      if (other) yield* unknownColumns(check, other, [rule.key]);
      const [from, to] = [columnOf(table, rule.column), other && columnOf(other, rule.key)];
      // A column that has only been null has no type yet.
      if (from && to && from.inferred !== "unknown" && to.inferred !== "unknown" && familyOf(from) !== familyOf(to)) {
        const predicate = `compares "${rule.column}" (${typeName(from)}) with "${rule.key}" (${typeName(to)})`;
        yield invalid(predicate, "Declare both columns with the same type.");
      }
      return;
    }
    case "rowCount": {
      const { min = 0, max = Number.MAX_SAFE_INTEGER } = rule;
      if (
        (rule.min ?? rule.max) === undefined ||
        !Number.isInteger(min) ||
        !Number.isInteger(max) ||
        min < 0 ||
        min > max
      ) {
        yield invalid("has no usable bounds", "Give whole numbers, as in rowCount({ min: 1, max: 1000 }).");
      }
      return;
    }
    case "violations":
      if (!isQueryBody(rule.body)) return yield invalid("has no query", "Give violations() a callback or SQL.");
      try {
        violationsSql(project, check);
      } catch (error) {
        yield queryProblem(check, error);
      }
  }
}

function columnOf({ schema }: TableDefinition, column: string): ColumnType | undefined {
  return schemaFaults(schema).length === 0 && Object.hasOwn(schema, column) ? schema[column] : undefined;
}

const familyOf = ({ kind }: ColumnType): string => (/^int\d/.test(kind) || kind === "decimal" ? "exact number" : kind);

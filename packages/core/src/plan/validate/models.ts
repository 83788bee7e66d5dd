import { didYouMean } from "@segmentstream/errors";
import { isRecord } from "@segmentstream/schema/internal";
import type { ModelDefinition, QueryBody } from "../../define/definitions.js";
import type { Project } from "../project.js";
import { isSql } from "../sql-text.js";
import { givenSchemaOf, hasPrevious } from "../tables.js";
import { notTables, type Problems, problem, queryProblem } from "./problems.js";

export const isQueryBody = (body: QueryBody): boolean =>
  "query" in body
    ? typeof body.query === "function"
    : isSql(body.sql) ||
      (isRecord(body.sql) && Object.values(body.sql).every((sql) => sql === undefined || isSql(sql)));

export function* modelProblems(project: Project, model: ModelDefinition): Problems {
  yield* notTables(
    project.graph,
    model,
    "reads",
    model.inputs.filter((name) => project.graph.assets.get(name)?.kind === "task"),
  );
  if (hasPrevious(model) && model.inputs.some((name) => String(name).toLowerCase() === "previous")) {
    yield problem(
      model,
      "reserved_name",
      'reads an asset called "previous", which is the name of its own rows',
      "Rename that asset.",
    );
  }
  if (model.body === undefined || !isQueryBody(model.body)) {
    yield problem(model, "unfinished", "has no query", "End it with query(callback) or sql(text or file URL).");
    return;
  }
  let selected: readonly string[] | undefined;
  try {
    const query = project.queryOf(model);
    selected = query?.columns;
    if (!query && model.write?.kind === "view") {
      yield problem(
        model,
        "invalid_query",
        "is a view, but its query is decided at run time",
        "Return the query directly, or drop view().",
      );
    }
  } catch (error) {
    yield queryProblem(model, error);
  }
  const declared = Object.keys(givenSchemaOf(model) ?? {});
  if (!selected || declared.length === 0) return;
  const mismatch = (column: string, predicate: string) =>
    problem(model, "schema_mismatch", predicate, "Select exactly the schema's columns.", { column });
  for (const [index, column] of selected.entries()) {
    if (selected.indexOf(column) < index) yield mismatch(column, `selects "${column}" twice`);
    else if (!declared.includes(column)) {
      yield mismatch(column, `selects "${column}", which its schema does not declare.${didYouMean(column, declared)}`);
    }
  }
  for (const column of declared)
    if (!selected.includes(column)) yield mismatch(column, `declares "${column}" but does not select it`);
}

import { PipelineError, preview } from "@segmentstream/errors";
import type { Expression, Kysely } from "kysely";
import type { ExportDefinition } from "../define/definitions.js";
import { boundValues } from "./bound-values.js";
import { callQuery, compileBuilt } from "./compile-query.js";
import type { Project } from "./project.js";
import { bindSql } from "./sql-text.js";

/** The SQL of each route's condition, on a table called `row`. */
export function routeConditions(project: Project, { routes }: ExportDefinition): string[] {
  return routes.map(({ condition = "true" }) => {
    if (typeof condition === "string")
      return bindSql(project.dialect, condition, boundValues(project, project.dialect, project.setting.params)).sql;
    const built = callQuery(project, (db, context) =>
      (db as Kysely<never>).selectNoFrom((eb) => {
        const expression = typeof condition === "function" ? condition(eb as never, context) : condition;
        if (typeof (expression as Expression<unknown> | undefined)?.toOperationNode !== "function")
          throw notACondition(expression);
        return eb.parens(expression as Expression<unknown>).as("matches");
      }),
    );
    // Only the expression: a subquery would be run as a join, which shuffles the rows.
    const alias = ` as ${project.dialect.identifier("matches")}`;
    return compileBuilt(project, built, []).sql.slice("select ".length, -alias.length);
  });
}

function notACondition(value: unknown): PipelineError {
  return new PipelineError({
    code: "invalid_query",
    message: `A route's condition is ${preview(value)}.`,
    remedy: 'Give SQL, as in "paid", or a Kysely expression, as in (eb) => eb("paid", "=", true).',
  });
}

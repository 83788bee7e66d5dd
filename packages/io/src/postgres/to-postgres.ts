import type { Destination } from "@segmentstream/core";
import { PipelineError, type Problem, type Schema } from "@segmentstream/schema";
import { postgresNameProblems } from "@segmentstream/warehouse/internal";
import { invalidOption } from "../files/check-options.js";
import { checkArguments, DESTINATION_CHECKS } from "./check-options.js";
import { connector, serverOf } from "./connect.js";
import type { PostgresUrl, ToPostgresOptions } from "./options.js";
import { tableSql } from "./table-name.js";

const CALLER = "toPostgres()";

/**
 * Writes to a table in one transaction. It replaces the rows, or those of a daily export's days, or merges on the export's
 * key. It needs `npm install pg pg-copy-streams`, and Postgres 14 or later.
 *
 * @example
 * e.from("scores").primaryKey("id").write(toPostgres(secret("url"), { table: "app.scores", mode: "merge" }));
 */
export function toPostgres(url: PostgresUrl, options: ToPostgresOptions): Destination {
  const { settings, problems } = checkArguments<ToPostgresOptions>(CALLER, url, options, DESTINATION_CHECKS);
  const { table = "", mode = "replace" } = settings;
  if (problems.length === 0 && table === "")
    problems.push(invalidOption("table", `${CALLER} needs a table.`, 'Give one such as { table: "public.orders" }.'));

  const problemsOf = ({ schema, primaryKey }: { schema: Schema; primaryKey: readonly string[] }): Problem[] => [
    ...problems,
    ...postgresNameProblems({ table: { schema: "", name: "" }, schema }),
    ...(mode === "merge" && primaryKey.length === 0
      ? [invalidOption("mode", `${CALLER} cannot merge without a key.`, "Give the export a primaryKey().")]
      : []),
  ];
  return {
    describe: () => ({ kind: "postgres", server: serverOf(url), table, mode }),
    ...(url && table && { place: `${tableSql(table)} at ${serverOf(url)}` }),
    problems: problemsOf,
    async open(context) {
      const [problem] = problemsOf(context);
      if (problem) throw new PipelineError(problem);
      const { TableDelivery } = await import("./write/table-delivery.js");
      return new TableDelivery(await connector(CALLER, url, context.owner)(context.signal), table, mode, context);
    },
  };
}

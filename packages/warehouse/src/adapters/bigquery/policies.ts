import { listNames, PipelineError } from "@segmentstream/errors";
import { tableLabel } from "../../contract/ledger.js";
import type { TableName } from "../../contract/warehouse.js";
import { reasonOf } from "./errors.js";
import type { Session } from "./session.js";
import type { Field } from "./sql/types.js";

/** The paths of the fields, at any depth, that have a policy tag or a data policy. */
const protectedFields = (fields: readonly Field[] = [], prefix = ""): string[] =>
  fields.flatMap(({ name, policyTags, dataPolicies, fields: inner }) => [
    ...(policyTags?.names?.length || dataPolicies?.length ? [prefix + name] : []),
    ...protectedFields(inner, `${prefix}${name}.`),
  ]);

function rowAccessPoliciesOf({ catalog }: Session, table: TableName): Promise<string[]> {
  return catalog.rowAccessPolicies(table).catch((error: unknown) => {
    if (reasonOf(error) !== "accessDenied") throw error;
    throw new PipelineError({
      code: "access_denied",
      subject: { table: tableLabel(table) },
      message: `${tableLabel(table)} must be rewritten, which would remove any row access policies, and the account may not list them.`,
      remedy: `Give the account the permission bigquery.rowAccessPolicies.list on the dataset ${table.schema}. The role BigQuery Data Owner has it. The table was not changed.`,
      cause: (error as PipelineError).cause,
    });
  });
}

/**
 * Refuses to go on if truncating or dropping a table would remove its policies. Putting them back afterwards would leave
 * the rows open meanwhile, and for good if the run died. The table is looked up again, since a step can take hours.
 */
export async function requireNoPolicies(session: Session, table: TableName): Promise<void> {
  const stored = await session.catalog.get(table);
  if (!stored || stored.type === "VIEW") return;
  const [columns, rows] = [protectedFields(stored.schema.fields), await rowAccessPoliciesOf(session, table)];
  const policies = [
    ...(rows.length > 0 ? [`its row access policies (${listNames(rows)})`] : []),
    ...(columns.length > 0 ? [`the policy tags or data policies of its columns (${listNames(columns)})`] : []),
  ];
  if (policies.length === 0) return;
  throw new PipelineError({
    code: "protected_table",
    subject: { table: tableLabel(table) },
    message: `This change would rewrite or drop ${tableLabel(table)}, and BigQuery would remove ${policies.join(" and ")}.`,
    remedy:
      "Keep the asset's columns, partitions and kind as they were, and put any new column last. To make the change anyway, remove the policies, run again and put them back. The table was not changed.",
  });
}

/** By the catalog, which costs no job. A row access policy can make a full table look empty to a query. */
export async function mayBeEmpty({ catalog }: Session, table: TableName): Promise<boolean> {
  if ((await catalog.get(table))?.numRows !== "0") return false;
  const policies = await catalog.rowAccessPolicies(table).catch((error: unknown) => {
    if (reasonOf(error) !== "accessDenied") throw error;
    return [];
  });
  return policies.length === 0;
}

import { compareSchemas, PipelineError, type Schema, t } from "@segmentstream/schema";
import { plural } from "@segmentstream/schema/internal";
import type { Change } from "../contract/change.js";
import { tableLabel } from "../contract/ledger.js";
import type { TableName } from "../contract/warehouse.js";
import { inSlice } from "./slice.js";
import type { Transaction } from "./transaction.js";

/** How a table was last published. */
export interface Shape {
  readonly schema: Schema;
  readonly layout: string;
}

/** Column order counts, because rows may be appended by position. */
export const hasShape = (stored: Shape | undefined, { schema, layout }: Shape): boolean =>
  stored?.layout === layout && JSON.stringify(stored.schema) === JSON.stringify(schema);

/**
 * Whether an existing table can be migrated to the change's shape with its rows. If not it must be built anew, and this
 * throws rather than lose a row that the change would keep.
 */
export async function canMigrate(
  transaction: Pick<Transaction, "dialect" | "all">,
  change: Change,
  stored: Shape | undefined,
): Promise<boolean> {
  const { dialect } = transaction;
  const obstacle = obstacleTo(change, stored);
  if (obstacle === undefined) return true;
  const sliced = [change.days?.column, change.scope?.column].filter((column) => column !== undefined);
  const canTell =
    change.mode.kind === "replace" &&
    sliced.every((column) => stored?.schema[column]?.kind === change.schema[column]?.kind);
  const kept = await transaction.all(
    `select 1 from ${dialect.table(change.table)} ${canTell ? `where (${inSlice(dialect, change)}) is not true` : ""} limit 1`,
  );
  if (kept.length === 0) return false;
  throw new PipelineError({
    code: stored ? "incompatible_schema" : "name_taken",
    subject: { table: tableLabel(change.table) },
    message: `${tableLabel(change.table)} has rows that this step would keep, but ${obstacle}.`,
    remedy: `${stored ? "Undo the change" : "Give the asset another table()"}, or build the table anew with --full-refresh. Nothing was changed.`,
  });
}

function obstacleTo({ schema, layout }: Change, stored: Shape | undefined): string | undefined {
  if (!stored) return "the pipeline did not create it";
  if (stored.layout !== layout)
    return `it was ${stored.layout || "unpartitioned"} and is now ${layout || "unpartitioned"}`;
  const lossy = compareSchemas(stored.schema, schema).filter((change) => !change.lossless);
  return lossy.length > 0 ? lossy.map((change) => change.description).join(", and ") : undefined;
}

/** Throws if a table, whose columns are `present`, has a row whose values of `columns` no row of its draft has. */
export async function requireKept(
  transaction: Pick<Transaction, "dialect" | "all">,
  { table, draft, present }: { table: TableName; draft: TableName; present: readonly string[] },
  columns: readonly string[],
): Promise<void> {
  const { dialect } = transaction;
  // As text, since a refresh may be changing their types; and by equalities, which every warehouse can hash.
  const same = columns.map((name) => {
    const [now, before] = ["_ss_new", "_ss_old"].map((side) =>
      dialect.cast(`${side}.${dialect.identifier(name)}`, t.string()),
    );
    return `coalesce(${now}, '') = coalesce(${before}, '') and (${now} is null) = (${before} is null)`;
  });
  const isLost = columns.every((name) => present.includes(name))
    ? `not exists (select 1 from ${dialect.table(draft)} as _ss_new where ${same.join(" and ")})`
    : "true";
  const [found] = await transaction.all(
    `select count(*) as lost from ${dialect.table(table)} as _ss_old where ${isLost}`,
  );
  const lost = Number(found?.lost);
  if (lost === 0) return;
  throw new PipelineError({
    code: "would_discard",
    subject: { table: tableLabel(table) },
    message: `The full refresh did not rebuild ${plural(lost, "row")} of ${tableLabel(table)}.`,
    remedy: "Add --yes to discard them. The table was not changed.",
  });
}

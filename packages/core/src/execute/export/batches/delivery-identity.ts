// Stops an edit that would lose track of what was delivered, and so send every row again and remove none.
import { listNames, PipelineError, plural } from "@segmentstream/errors";
import type { TableName } from "@segmentstream/warehouse";
import { tableLabel } from "@segmentstream/warehouse/internal";
import type { BatchDestination } from "../../../define/batch-destination.js";
import type { ExportDefinition } from "../../../define/definitions.js";
import {
  deliveryNameOf,
  deliveryTableOf,
  isForSameDestination,
  isOfSameKind,
  outboxOf,
} from "../../../plan/delivery-tables.js";
import { undeclaredAmong } from "../../../plan/ownership/undeclared.js";
import { collect } from "../../read-table.js";
import type { StepContext } from "../../step/step-context.js";
import { progressOf } from "./progress.js";

/** What is stored with the delivered rows. */
type Identity = {
  readonly id: string;
  readonly key: readonly string[];
  readonly params: readonly string[];
  readonly connection: string | null;
  readonly removes: boolean;
  readonly columns: readonly string[];
};

export const identityOf = (
  { primaryKey = [] }: ExportDefinition,
  { id, params = [], connection, removals }: BatchDestination,
  columns: readonly string[] = [],
): Identity => ({
  ...{ id, key: primaryKey, params: params.toSorted() },
  ...{ connection: connection?.key ?? null, removes: removals === "send", columns },
});

export const storedWith = async (table: TableName, { handle }: StepContext): Promise<Identity | undefined> =>
  (await handle.state(table, {}))?.value as Identity | undefined;

/** How many rows a destination may have: the delivered ones, and those that a delivery had sent when it was cut short. */
export async function rowsSentBy(
  delivered: TableName,
  { project, handle, signal }: Pick<StepContext, "project" | "handle" | "signal">,
): Promise<number> {
  const sql = `select count(*) as _ss_rows from ${project.dialect.table(delivered)}`;
  const settled = Number((await collect(handle.query(sql, { signal })))[0]?._ss_rows);
  const progress = await progressOf((await handle.ledger([outboxOf(delivered)]))[0], handle);
  if (!progress || progress.isSettled) return settled;
  return settled + Math.max(0, progress.upTo - progress.removed - progress.changed);
}

export const otherKey = ({ id }: BatchDestination, what: string): PipelineError =>
  new PipelineError({
    code: "incompatible_schema",
    subject: { destination: id },
    message: `${what}, so its rows cannot be matched with those that ${id} was sent.`,
    remedy: "Undo the change. Or give the destination a new id, to send every row as new and remove none of the old.",
  });

export function requireSameKey(
  { primaryKey = [] }: ExportDefinition,
  destination: BatchDestination,
  key: readonly string[] = primaryKey,
): void {
  if (String(key.toSorted()) !== String(primaryKey.toSorted()))
    throw otherKey(destination, `Its primary key was ${listNames(key)} and is now ${listNames(primaryKey)}`);
}

/** Before a first delivery, looks for earlier ones under another name of the export or of its destination. */
export async function requireNotRenamed(
  exported: ExportDefinition,
  destination: BatchDestination,
  table: TableName,
  context: StepContext,
): Promise<void> {
  const now = identityOf(exported, destination);
  const { id } = now;
  for (const former of undeclaredAmong(context.project, await context.handle.ledger())) {
    if (!isOfSameKind(former.table, table)) continue;
    const then = { ...now, ...(await storedWith(former.table, context)) };
    const isRenamed = former.asset !== deliveryNameOf(exported);
    // With both names changed, these are all that is left to know it by.
    const isAlike =
      now.connection !== null && then.connection === now.connection && String(then.key) === String(now.key);
    if (isRenamed && !isAlike && !isForSameDestination(former.table, table)) continue;
    if ((await rowsSentBy(former.table, context)) === 0) continue;
    const hasOtherParams = String(then.params) !== String(now.params);
    const undo = [
      isRenamed && `write changes({ name: "${former.asset}" })`,
      then.id !== id && `give the destination the option id: ${JSON.stringify(then.id)}`,
      hasOtherParams && `let the destination name the parameters ${JSON.stringify(then.params)}, as it did`,
    ];
    throw new PipelineError({
      code: "export_renamed",
      subject: { destination: id, table: tableLabel(former.table) },
      message: isRenamed
        ? `The export "${former.asset}", which is no longer declared, has sent rows to ${then.id}.`
        : `It has sent its rows to ${then.id}, and would now send them all to ${then.id === id ? "it again, under other parameters" : id}.`,
      remedy: `If these are the same rows in the same place, ${undo.filter(Boolean).join(", and ")}. To send every row as new, first run: segmentstream prune ${former.asset} --yes`,
    });
  }
}

/** Nothing would ever remove the rows of a route that is no longer declared. */
export async function requireNoDroppedRoute(exported: ExportDefinition, context: StepContext): Promise<void> {
  const { project, handle } = context;
  for (const { table, asset } of undeclaredAmong(project, await handle.ledger())) {
    const former = asset === deliveryNameOf(exported) ? await storedWith(table, context) : undefined;
    if (!former?.removes) continue;
    const rows = await rowsSentBy(table, context);
    if (rows === 0) continue;
    throw new PipelineError({
      code: "route_dropped",
      subject: { destination: former.id, table: tableLabel(table) },
      message: `It no longer has a route to ${former.id}, where up to ${plural(rows, "row")} would stay for good.`,
      remedy: `To remove them, run once with that destination in route("false", …). To leave them there, run: segmentstream prune ${asset} --yes`,
    });
  }
}

/** Rows sent without `changes()` are not recorded, so a record that it has left would be wrong once it is back. */
export async function requireNoRecord(
  exported: ExportDefinition,
  destination: BatchDestination,
  { project, handle }: StepContext,
): Promise<void> {
  const table = deliveryTableOf(project, exported, destination, "delivered");
  const former = undeclaredAmong(project, await handle.ledger()).find(
    (record) => isOfSameKind(record.table, table) && isForSameDestination(record.table, table),
  );
  if (!former) return;
  throw new PipelineError({
    code: "changes_dropped",
    subject: { destination: destination.id, table: tableLabel(former.table) },
    message: `It no longer has changes(), and would send ${destination.id} the rows that it already has.`,
    remedy: `Put changes() back. To send every row in each run, first run: segmentstream prune ${former.asset} --yes`,
  });
}

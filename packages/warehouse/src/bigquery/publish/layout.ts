import type { Schema } from "@segmentstream/schema";
import { tableKey } from "../../contract/ledger.js";
import type { TableName } from "../../contract/warehouse.js";
import { digestOf } from "../../publish/digest.js";
import type { Stored } from "../catalog.js";
import type { Session } from "../session.js";
import { identifier, referenceTo } from "../sql/spelling.js";
import { type Field, fieldsOf, isStoredAs } from "../sql/types.js";

/** A table as it must be stored. */
export interface Layout {
  readonly table: TableName;
  readonly schema: Schema;
  /** The column of its native partitions, a day each. */
  readonly partition: string | undefined;
}

export const isTable = (stored: Stored | undefined): stored is Stored & { type: "TABLE" } => stored?.type === "TABLE";

const hasPartitions = ({ timePartitioning: by, rangePartitioning }: Stored, { partition }: Layout): boolean =>
  !rangePartitioning && (partition === undefined ? !by : by?.type === "DAY" && by.field === partition);

export const hasLayout = (stored: Stored | undefined, layout: Layout): boolean =>
  isTable(stored) && hasPartitions(stored, layout) && isStoredAs(stored.schema.fields ?? [], layout.schema);

/** Gives a table its layout, and keeps its rows, which `rows` selects. New columns at the end cost nothing. */
export async function migrate(session: Session, stored: Stored, layout: Layout, rows: string): Promise<void> {
  const present = stored.schema.fields ?? [];
  const columns = Object.entries(layout.schema);
  const isAdditive =
    hasPartitions(stored, layout) && isStoredAs(present, Object.fromEntries(columns.slice(0, present.length)));
  if (!isAdditive) return rewrite(session, stored, layout, rows);
  const added: Field[] = fieldsOf(layout.schema).slice(present.length);
  await session.catalog.patch(layout.table, { schema: { fields: [...present, ...added] } });
}

/** Where a table's successor is built, when one cannot simply replace the other. */
const successorOf = (table: TableName): TableName => ({
  schema: table.schema,
  name: `_ss_next_${digestOf(tableKey(table))}`,
});

/**
 * Makes `rows` the whole table, with this layout. A query's own write is atomic and keeps the table's grants, but it
 * cannot change the partitioning or replace a view: then the successor is built in full before the old one is dropped.
 */
export async function rewrite(
  session: Session,
  stored: Stored | undefined,
  layout: Layout,
  rows: string,
): Promise<void> {
  const { table, schema, partition } = layout;
  const inPlace = !stored || (isTable(stored) && hasPartitions(stored, layout));
  const keepsClustering = stored?.clustering?.fields.every((name) => Object.hasOwn(schema, name));
  if (!inPlace) await session.catalog.drop(successorOf(table));
  await session.run(rows, {
    commits: true,
    destinationTable: referenceTo(session.settings.project, inPlace ? table : successorOf(table)),
    writeDisposition: "WRITE_TRUNCATE",
    ...(partition !== undefined && {
      timePartitioning: inPlace && stored ? stored.timePartitioning : { type: "DAY", field: partition },
    }),
    ...(keepsClustering && { clustering: stored?.clustering }),
  });
  if (inPlace) return;
  await session.catalog.drop(table);
  await succeed(session.until(), table);
}

async function succeed(session: Session, table: TableName): Promise<void> {
  await session.run(
    `alter table if exists ${session.dialect.table(successorOf(table))} rename to ${identifier(table.name)}`,
  );
}

/** Finishes or undoes a change of layout that a dead run left halfway. `names` are the tables of its dataset. */
export async function recover(session: Session, table: TableName, names: readonly string[]): Promise<void> {
  if (!names.includes(successorOf(table).name)) return;
  if (await session.catalog.get(table)) await session.catalog.drop(successorOf(table));
  else await succeed(session, table);
}

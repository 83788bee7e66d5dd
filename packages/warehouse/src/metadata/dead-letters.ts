import { type ColumnType, t } from "@segmentstream/schema";
import type { Adapter } from "../contract/adapter.js";
import type { Change, DeadLetterChange } from "../contract/change.js";
import { type DeadLetter, scopeKey, tableKey } from "../contract/ledger.js";
import type { TableName } from "../contract/warehouse.js";
import { amongTexts, type Operation } from "./operation.js";
import type { Metadata } from "./tables.js";

const FIELDS = {
  id: "id",
  runId: "run_id",
  rejectedAt: "rejected_at",
  partition: "partition_key",
  scope: "scope",
  origin: "origin",
  column: "column_name",
  reason: "reason",
  raw: "raw",
  hint: "hint",
  key: "row_key",
  cursor: "cursor_value",
  superseded: "superseded",
} satisfies Record<keyof DeadLetter, string>;

/** With `map` applied to the texts that come from the record itself. */
export const withTexts = (deadLetter: DeadLetter, map: ((text: string) => string) | undefined): DeadLetter =>
  map
    ? {
        ...deadLetter,
        raw: map(deadLetter.raw),
        reason: map(deadLetter.reason),
        origin: map(deadLetter.origin),
        hint: deadLetter.hint && map(deadLetter.hint),
        cursor: deadLetter.cursor && map(deadLetter.cursor),
      }
    : deadLetter;

export async function readDeadLetters(
  adapter: Adapter,
  metadata: Metadata,
  table: TableName,
  { format, limit }: { format: number; limit: number | undefined },
): Promise<DeadLetter[]> {
  const { identifier, literal } = adapter.dialect;
  const rows = await adapter.all(
    `select ${Object.entries(FIELDS).map(([field, column]) => `${format === 1 && field === "cursor" ? adapter.dialect.cast("null", t.string()) : column} as ${identifier(field)}`)}
     from ${metadata.sql("dead_letters")} where ${metadata.about(table)}
     order by ${adapter.deadLetterOrder} ${limit === undefined ? "" : `limit ${literal(limit)}`}`,
  );
  return rows.map((row) => withTexts(row as never, adapter.escapes?.unescape));
}

export async function countDeadLetters(
  adapter: Adapter,
  metadata: Metadata,
  tables: readonly TableName[],
): Promise<number[]> {
  const rows = await adapter.all(
    `select table_schema, table_name, count(*) as n from ${metadata.sql("dead_letters")}
     where ${metadata.aboutAny(tables)} group by table_schema, table_name`,
  );
  const counts = new Map<string, number>();
  for (const { table_schema: schema, table_name: name, n } of rows) {
    const key = tableKey({ schema, name } as TableName);
    counts.set(key, (counts.get(key) ?? 0) + Number(n));
  }
  return tables.map((table) => counts.get(tableKey(table)) ?? 0);
}

/** What a commit did to its table's rows. */
export interface RowChange {
  /** Whether the table kept none of them. */
  readonly anew: boolean;
  /** Selects the keys that it merged, or the values that it replaced by. */
  readonly touched?: string | undefined;
}

/** A dead letter lasts as long as its row would have. */
export function planDeadLetters(
  metadata: Metadata,
  { table, schema, mode, range, scope }: Change,
  { add, newest = [], unordered = [], resolve = [], replacesUnplaced }: DeadLetterChange,
  { anew, touched }: RowChange,
): Operation[] {
  const { identifier, literal, isTextAt } = metadata.dialect;
  const [stored, about] = [metadata.sql("dead_letters"), metadata.about(table)];
  const inScope = `${about} ${scope ? `and scope = ${literal(scopeKey(scope))}` : ""}`;
  const keys = range && [...range.partitions.map(({ key }) => key), ...(replacesUnplaced ? [""] : [])];
  const inSlice = `${inScope} ${keys ? `and partition_key in (${keys.map(literal)})` : ""}`;
  const dropping = (condition: string) => `delete from ${stored} where ${condition}`;
  const isTouched = (names: readonly string[]) => {
    const same = names.map((name, index) =>
      isTextAt(`_ss_new.${identifier(name)}`, schema[name] as ColumnType, "row_key", index),
    );
    return `row_key is not null and exists (select 1 from (${touched}) as _ss_new where ${same.join(" and ")})`;
  };

  const operations: Operation[] = [];
  const isEmptied = (mode.kind === "merge" || mode.kind === "replaceBy") && touched === undefined;
  if (resolve.length > 0) operations.push(amongTexts(dropping(`${about} and id in`), resolve));
  else if (anew) operations.push(dropping(about));
  else if (mode.kind === "replace" || mode.kind === "history" || isEmptied) operations.push(dropping(inSlice));
  else if (mode.kind === "replaceBy") operations.push(dropping(`${inSlice} and ${isTouched(mode.columns)}`));
  // An inclusive cursor reads a bad record again, and it is still one record.
  const again = add
    .filter(({ key }) => mode.kind === "merge" || (mode.kind === "replaceBy" && key === null))
    .map(({ raw }) => raw);
  if (again.length > 0) operations.push(amongTexts(dropping(`${inSlice} and raw in`), again));
  if (add.length > 0) operations.push({ into: "dead_letters", rows: add.map((each) => rowOf(table, each)) });
  // A replay is of older records, so it supersedes nothing.
  if (mode.kind === "merge" && !isEmptied && resolve.length === 0) {
    const superseding = `update ${stored} set superseded = true where ${inScope} and ${isTouched(mode.key)}`;
    operations.push(newest.length > 0 ? amongTexts(`${superseding} and id not in`, newest) : superseding);
    if (unordered.length > 0)
      operations.push(
        amongTexts(`update ${stored} set superseded = null where ${about} and superseded and id in`, unordered),
      );
  }
  return operations;
}

function rowOf(table: TableName, deadLetter: DeadLetter): object {
  const row: Record<string, unknown> = { table_schema: table.schema, table_name: table.name };
  for (const [field, column] of Object.entries(FIELDS)) row[column] = deadLetter[field as keyof DeadLetter];
  return row;
}

import { type ColumnType, type Schema, t } from "@segmentstream/schema";
import type { Change, LetterChange } from "../contract/change.js";
import { type DeadLetter, scopeKey } from "../contract/ledger.js";
import type { TableName } from "../contract/warehouse.js";
import { isAbout } from "./rows-about.js";
import type { Transaction } from "./transaction.js";

export const letterColumns = (): Schema => ({
  ...Object.fromEntries(
    "table_schema table_name id run_id partition_key scope origin column_name reason raw hint row_key"
      .split(" ")
      .map((name) => [name, t.string()]),
  ),
  rejected_at: t.timestamp(),
  superseded: t.boolean(),
});

/** What differs between the warehouses' tables of dead letters. */
export interface LetterTable {
  readonly sql: string;
  /** A column that grows in the order that they were added. */
  readonly order: string;
  /** A condition: that `value` is what a letter's `row_key` has at this index. */
  isKey(value: string, index: number, type: ColumnType): string;
}

export async function readLetters(
  transaction: Transaction,
  letters: LetterTable,
  table: TableName,
  limit?: number,
): Promise<DeadLetter[]> {
  const { dialect } = transaction;
  return (await transaction.all(
    `select id, run_id as "runId", rejected_at as "rejectedAt", partition_key as partition, scope, origin,
       column_name as "column", reason, raw, hint, row_key as key, superseded
     from ${letters.sql} where ${isAbout(dialect, table)} order by ${letters.order} ${limit === undefined ? "" : `limit ${dialect.literal(limit)}`}`,
  )) as never;
}

export interface Following extends LetterChange {
  /** Whether the table kept none of its rows. */
  readonly anew: boolean;
  /** Selects the keys that the change merged, or the values that it replaced by. */
  readonly touched: string | undefined;
  /** A `SELECT` of these texts, for a warehouse whose statements are too short to list them. */
  among?(texts: readonly string[]): Promise<string>;
  /** Adds rows of `letterColumns`. */
  append(rows: object[]): Promise<unknown>;
}

/** Follows a change in its transaction: a letter lasts as long as its row would have. */
export async function followLetters(
  transaction: Pick<Transaction, "dialect" | "run">,
  letters: LetterTable,
  { table, schema, mode, days, scope }: Change,
  { add, newest = [], resolve = [], replacesDayless, anew, touched, among, append }: Following,
): Promise<void> {
  const { identifier, literal } = transaction.dialect;
  const about = isAbout(transaction.dialect, table);
  const inScope = `${about} ${scope ? `and scope = ${literal(scopeKey(scope))}` : ""}`;
  const keys = days && [...days.windows.map(({ key }) => key), ...(replacesDayless ? [""] : [])];
  const inSlice = `${inScope} ${keys ? `and partition_key in (${keys.map(literal)})` : ""}`;
  const drop = (condition: string) => transaction.run(`delete from ${letters.sql} where ${condition}`);
  const listed = async (texts: readonly string[]) => (await among?.(texts)) ?? texts.map(literal).join(", ");
  const isTouched = (names: readonly string[]) => {
    const same = names.map((name, index) =>
      letters.isKey(`_ss_new.${identifier(name)}`, index, schema[name] as ColumnType),
    );
    return `row_key is not null and exists (select 1 from (${touched}) as _ss_new where ${same.join(" and ")})`;
  };

  const isEmptied = mode.kind === "merge" && touched === undefined;
  if (resolve.length > 0) await drop(`${about} and id in (${await listed(resolve)})`);
  else if (anew) await drop(about);
  else if (mode.kind === "replace" || mode.kind === "history" || isEmptied) await drop(inSlice);
  else if (mode.kind === "replaceBy") await drop(`${inSlice} and ${isTouched(mode.columns)}`);
  // An inclusive cursor reads a bad record again, and it is still one record.
  const again = add
    .filter(({ key }) => mode.kind === "merge" || (mode.kind === "replaceBy" && key === null))
    .map(({ raw }) => raw);
  if (again.length > 0) await drop(`${inSlice} and raw in (${await listed(again)})`);
  if (add.length > 0) await append(add.map((letter) => rowOf(table, letter)));
  // A replay is of older records, so it supersedes nothing.
  if (mode.kind === "merge" && !isEmptied && resolve.length === 0) {
    const isOlder = newest.length > 0 ? `and id not in (${await listed(newest)})` : "";
    await transaction.run(
      `update ${letters.sql} set superseded = true where ${inScope} ${isOlder} and ${isTouched(mode.key)}`,
    );
  }
}

function rowOf(table: TableName, { runId, rejectedAt, partition, column, key, ...letter }: DeadLetter): object {
  const renamed = {
    run_id: runId,
    rejected_at: rejectedAt,
    partition_key: partition,
    column_name: column,
    row_key: key,
  };
  return { table_schema: table.schema, table_name: table.name, ...renamed, ...letter };
}

import type { Json } from "@segmentstream/schema";
import { parseJson, toJsonText } from "@segmentstream/schema/internal";
import type { Dialect } from "../contract/dialect.js";
import type { SourceState } from "../contract/ledger.js";
import type { TableName } from "../contract/warehouse.js";
import { isAbout } from "./rows-about.js";
import type { Transaction } from "./transaction.js";

/** The latest state of each table and scope. Apart from the ledger, since a list of files grows with every commit. */
export class SourceStates {
  constructor(readonly table: string) {}

  get definition(): string {
    return `create table ${this.table} (table_schema varchar, table_name varchar, scope varchar, checkpoints integer, state varchar)`;
  }

  async read(transaction: Transaction, table: TableName, scope: string): Promise<SourceState | undefined> {
    const { literal } = transaction.dialect;
    const [row] = await transaction.all(
      `select checkpoints, state from ${this.table} where ${isAbout(transaction.dialect, table)} and scope = ${literal(scope)}`,
    );
    return row && { value: parseJson(row.state as string), checkpoints: row.checkpoints as number };
  }

  async write(transaction: Transaction, table: TableName, scope: string, value: Json): Promise<void> {
    const { literal } = transaction.dialect;
    const state = literal(toJsonText(value));
    const changed = await transaction.run(
      `update ${this.table} set checkpoints = checkpoints + 1, state = ${state} where ${isAbout(transaction.dialect, table)} and scope = ${literal(scope)}`,
    );
    if (changed > 0) return;
    await transaction.run(
      `insert into ${this.table} values (${[table.schema, table.name, scope].map(literal)}, 1, ${state})`,
    );
  }

  /** A state says which rows the table has, so it does not outlive them. The scope that is `renewed` goes on counting. */
  async forget(transaction: Transaction, table: TableName, renewed: string | undefined): Promise<void> {
    await transaction.run(`delete from ${this.table} where ${isForgotten(transaction.dialect, table, renewed)}`);
  }
}

export const isForgotten = (dialect: Dialect, table: TableName, renewed: string | undefined): string =>
  isAbout(dialect, table) + (renewed === undefined ? "" : ` and scope <> ${dialect.literal(renewed)}`);

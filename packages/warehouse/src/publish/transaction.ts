import type { ColumnType } from "@segmentstream/schema";
import type { Dialect } from "../contract/dialect.js";

/** Somewhere to run statements: all that the steps of publishing which adapters share need of one. */
export interface Transaction {
  readonly dialect: Dialect;
  /** A condition that two values are the same, where `is not distinct from` would not tell. */
  isSame?(a: string, b: string, type: ColumnType): string;
  /** Gives the number of rows that the last statement wrote. */
  run(sql: string): Promise<number>;
  /** The rows of a small result. */
  all(sql: string): Promise<Record<string, unknown>[]>;
}

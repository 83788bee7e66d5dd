/** A row's place in its delivery, from 0. */
export const NUMBER = "_ss_number";

export type Row = Record<string, unknown>;

/** The rows from `start` up to but not including `end`. */
export interface Span {
  readonly start: number;
  readonly end: number;
}

/** The rows of a `SELECT`, with their `NUMBER` in an order. They are called `_ss_row` there. */
export const numbered = (sql: string, order: readonly string[]): string =>
  `select *, row_number() over (order by ${order.join(", ")}) - 1 as ${NUMBER} from (${sql}) as _ss_row`;

/** A span in parts of at most `size` rows. */
export function* partsOf({ start, end }: Span, size: number): Generator<Span> {
  for (let at = start; at < end; at += size) yield { start: at, end: Math.min(end, at + size) };
}

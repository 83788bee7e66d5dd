// A date that was pasted without its format is a plain number, which only the dates around it give away.
import { GENERAL, type NumberFormat } from "./number-formats.js";

/** How many days such a number may lie before or after the column's dates. */
const MARGIN = 3653;

interface Extent {
  count: number;
  low: number;
  high: number;
}

/** The numbers of a column that are dates, and the format that they lack. */
export interface SerialRange extends Readonly<Pick<Extent, "low" | "high">> {
  readonly format: NumberFormat;
}

const emptyExtent = (): Extent => ({ count: 0, low: Number.POSITIVE_INFINITY, high: Number.NEGATIVE_INFINITY });

/** Finds the columns of dates in which some cells have no format. */
export class SerialDates {
  readonly #columns: ({ dates: Extent; numbers: Extent; format: NumberFormat } | undefined)[] = [];

  /** It may be the header, so what stands above it says nothing of what follows. */
  addText(column: number): void {
    const seen = this.#columns[column];
    if (seen && !(seen.dates.count && seen.numbers.count)) this.#columns[column] = undefined;
  }

  addNumber(column: number, value: number, format: NumberFormat): void {
    this.#columns[column] ??= { dates: emptyExtent(), numbers: emptyExtent(), format };
    const seen = this.#columns[column];
    const isDate = format.kind === "date" || format.kind === "dateTime";
    if (isDate) seen.format = format;
    const extent = isDate ? seen.dates : seen.numbers;
    extent.count++;
    // A number with a format of its own was meant as one.
    extent.low = Math.min(extent.low, isDate || format === GENERAL ? value : Number.NEGATIVE_INFINITY);
    extent.high = Math.max(extent.high, value);
  }

  /** By column. A lone date among several numbers is rather their heading. */
  get ranges(): Map<number, SerialRange> {
    const ranges = new Map<number, SerialRange>();
    for (const [column, seen] of this.#columns.entries()) {
      if (!seen?.numbers.count || seen.dates.count < Math.min(2, seen.numbers.count)) continue;
      const { dates, numbers, format } = seen;
      if (numbers.low >= dates.low - MARGIN && numbers.high <= dates.high + MARGIN)
        ranges.set(column, { low: numbers.low, high: numbers.high, format });
    }
    return ranges;
  }
}

import { NO_VALUE } from "@segmentstream/schema/internal";
import type { Cells } from "../rows/parse-rows.js";
import { isTime, isValue, isYear } from "../rows/row-kinds.js";

const SAMPLE_ROWS = 20;

/** Whether a cell is empty, or has only what stands for that, such as `--`. */
export const isVoid = (cell: string | null | undefined): boolean => !cell || /^[\s–—-]*$/.test(cell);

export const isWord = (cell: string | null | undefined): boolean =>
  !isVoid(cell) && !isValue(cell as string) && !NO_VALUE.test(cell as string);

/** How a value is written: as a time, as a year, or with so many places. */
export const formOf = (cell: string): "time" | "year" | number =>
  isTime(cell) ? "time" : isYear(cell) ? "year" : (/[.,](\d+)\D*$/.exec(cell)?.[1]?.length ?? 0);

/** What the first rows of a table have in each column. A row that is not data stands out against that. */
export class ColumnKinds {
  rows = 0;
  readonly #values: number[] = [];
  readonly #words: number[] = [];
  /** Of each column's values. */
  readonly forms: Set<ReturnType<typeof formOf>>[] = [];

  get isComplete(): boolean {
    return this.rows >= SAMPLE_ROWS;
  }

  add(cells: Cells): void {
    if (this.isComplete) return;
    this.rows++;
    for (const [at, cell] of cells.entries()) {
      const counts = isValue(cell) ? this.#values : isWord(cell) ? this.#words : [];
      counts[at] = (counts[at] ?? 0) + 1;
      if (counts === this.#values) this.forms[at] = (this.forms[at] ?? new Set()).add(formOf(cell as string));
    }
  }

  /** Whether it has numbers or times, and no words. */
  hasValues(at: number): boolean {
    return (this.#values[at] ?? 0) > 0 && !this.#words[at];
  }

  /** The share of the rows that have anything in it. */
  filled(at: number): number {
    return ((this.#values[at] ?? 0) + (this.#words[at] ?? 0)) / Math.max(this.rows, 1);
  }
}

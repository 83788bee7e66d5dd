import type { FileRecord } from "../dead-letters/rejected-record.js";
import type { ReadSession } from "../read-session.js";
import { plainText } from "../values/plain.js";
import type { ColumnKinds } from "./body/column-kinds.js";
import { FILLED, usualRow } from "./body/usual-rows.js";
import type { Header } from "./header/find-header.js";
import { placeName } from "./header/headless.js";
import type { Cells } from "./rows/parse-rows.js";
import { type RowPattern, suitsValuePatterns } from "./rows/row-pattern.js";

/** How many more suspects some files may have between them, beyond one in a hundred rows of each. */
export interface SuspectBudget {
  left: number;
}

export const suspectBudget = ({ schema }: ReadSession): SuspectBudget => ({
  left: Math.min(1000, 20_000 / Object.keys(schema).length),
});

const MOST_SUSPECTS = 100_000;

/**
 * Learns which columns hold only plain values, which need a cast and no rule. If the source keeps dead letters, some
 * rows may be exceptions, and only those need to be checked. It must be shown every row that its pattern does not match.
 */
export class PlainCells {
  /** The columns whose values are plain, except in the suspects. */
  readonly columns: Map<string, { at: number; pattern: string; whole: RegExp; hasSuspects?: boolean }> = new Map();
  /** The rows with such an exception, by their positions among those that DuckDB gives of the file. */
  readonly suspects: Map<number, { record: FileRecord; cells: Cells }> = new Map();
  /** The places that have no header and that no column reads, while they have been empty. */
  #unnamed: number[];
  #usual: RowPattern | undefined;

  constructor(
    private readonly header: Header,
    private readonly session: ReadSession,
    private readonly budget: SuspectBudget,
  ) {
    const read = new Set([...header.matches.values()].flat());
    this.#unnamed = session.raw ? [] : header.names.flatMap((name, at) => (name === "" && !read.has(at) ? at : []));
    if (session.raw || !suitsValuePatterns(header)) return;
    for (const [column, type] of Object.entries(session.schema)) {
      const value = plainText(type, { ...session.optionsFor(column), delimiter: header.delimiter });
      const [at] = header.matches.get(column) ?? [];
      // A place has one pattern, though two columns may read it.
      if (!value || at === undefined || !read.delete(at)) continue;
      const pattern = type.kind === "string" ? FILLED : `(?:${value}|"(?:${value})"${type.nullable ? "|" : ""})`;
      this.columns.set(column, { at, pattern, whole: new RegExp(`^(?:${value})$`) });
    }
  }

  readonly usual = (kinds: ColumnKinds): RowPattern => {
    if (this.#usual) return this.#usual;
    const values: string[] = [];
    for (const { at, pattern } of this.columns.values()) values[at] = pattern;
    for (const at of this.#unnamed) values[at] = '(?:"")?';
    this.#usual = usualRow(this.header, values, this.session.options, kinds);
    return this.#usual;
  };

  add(cells: Cells, position: number, record: () => FileRecord): void {
    const filled = this.#unnamed.filter((at) => cells[at]);
    if (filled.length > 0) {
      this.session.ignoreNested(filled.map(placeName));
      [this.#unnamed, this.#usual] = [this.#unnamed.filter((at) => !cells[at]), undefined];
    }
    for (const [name, column] of this.columns) {
      const cell = cells[column.at] ?? null;
      if (cell === null ? this.session.schema[name]?.nullable : column.whole.test(cell)) continue;
      column.hasSuspects = true;
      // A copy, since a part of a string keeps all of it in memory.
      if (this.#hasRoom(position)) this.suspects.set(position, structuredClone({ record: record(), cells }));
      else if (this.columns.delete(name)) this.#usual = undefined;
    }
  }

  /** A column with more exceptions is likely just spelt otherwise, and DuckDB reads those more quickly. */
  #hasRoom(rows: number): boolean {
    if (!this.session.mayReject || this.session.filtersBadRecords) return false;
    return this.suspects.size < Math.min(rows / 100, MOST_SUSPECTS) || this.budget.left-- > 0;
  }
}

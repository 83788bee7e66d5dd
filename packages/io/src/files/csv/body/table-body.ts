import { loosely } from "../../match-columns.js";
import type { FromFilesOptions } from "../../options.js";
import type { HeadRow } from "../header/head.js";
import type { Row } from "../rows/row-cursor.js";
import { flawOf, isBlank, isLoneNote, isTime, isValue, looksLikeComment, usedCells } from "../rows/row-kinds.js";
import { hasLabel } from "../totals/total-labels.js";
import { ColumnKinds } from "./column-kinds.js";
import { type Gap, judgeHeader, type Verdict } from "./next-table.js";

/** A row below the header. One that is `data` may still be malformed, or a total. */
export interface SortedRow {
  readonly kind: "data" | "filler" | "header";
  readonly row: Row;
  /** Whether it is set off as the beginning of something else would be. */
  readonly isSetOff?: boolean;
  /** Whether it is a line of words after a gap, above rows that fit the table but may be another's. */
  readonly isTitle?: boolean;
}

export interface TableEnd {
  /** The first row that is not the table's. */
  readonly row: Row;
  readonly verdict: Verdict;
  readonly follows: "table" | "notes";
}

/** More lines than this are not a title or footnotes. */
const MOST_NOTES = 100;
const RULE = /^[_=-]{4,}\s*$/;

/** Sorts the rows below a header into data and other rows, and finds where the table ends. */
export class TableBody {
  readonly kinds: ColumnKinds = new ColumnKinds();
  end: TableEnd | undefined;
  /** What has come since the last row of data. */
  #gap: Gap | undefined;
  /** Rows after a gap, which wait for a later one to show what they are. */
  #held: SortedRow[] = [];
  #nextHeader: Row | undefined;
  #hasLooseRows = false;
  readonly #looseNames: string[] = [];

  constructor(
    private readonly header: HeadRow,
    private readonly options: Pick<FromFilesOptions, "table" | "repeatedHeaders" | "notes">,
  ) {}

  /** Whether rows that look as usual need not be shown to it. */
  get isSteady(): boolean {
    return this.kinds.isComplete && !this.#gap && !this.#nextHeader;
  }

  /** Gives the rows that are now settled. */
  add(row: Row): SortedRow[] {
    const { names } = this.header;
    const isComment = this.#isComment(row);
    if (isComment || isBlank(row) || (RULE.test(row.text) && flawOf(row, names))) {
      // A row that has a gap below it and none above is no header.
      const above = this.#gap ? [] : this.#release();
      this.#gap = { ...this.#gap, [isComment ? "hasComment" : "hasBlank"]: true };
      this.#held.push({ kind: "filler", row });
      return this.#held.length === 1 ? [...above, ...this.#held.splice(0)] : [];
    }
    if (this.#nextHeader && this.#endsAt(this.#nextHeader, row)) return [];
    if (this.#isHeader(row)) return this.#repeat(row);
    const settled = this.#nextHeader && !this.#isNote(this.#nextHeader) ? this.#goOn() : [];
    const isNote = this.#isNote(row);
    const mayBeHeader = !(isNote && usedCells(row.cells) === 1) && this.#judge(row, "unseen");
    if ((isNote || mayBeHeader) && this.options.table !== "only") {
      this.#held.push({ kind: "data", row });
      this.#nextHeader = mayBeHeader ? row : undefined;
      return settled;
    }
    const rows = [...settled, ...this.#goOn(), ...this.#release({ kind: "data", row })];
    if (!this.kinds.isComplete && !flawOf(row, names) && !hasLabel(row, names)) this.kinds.add(row.cells);
    return rows;
  }

  /** At the end of the file. */
  finish(): SortedRow[] {
    if (this.#nextHeader && this.#endsAt(this.#nextHeader, undefined)) return [];
    const notes = this.#waiting();
    const [row] = notes;
    if (!row || !notes.every((note) => this.#isFootnote(note))) return this.#release();
    if (this.options.notes === "skip") return this.#release().map(({ row }) => ({ kind: "filler", row }));
    if (this.options.notes === "keep" && this.options.table === undefined) return this.#release();
    // A note that is malformed as a row is refused as one, or becomes a dead letter.
    if (this.options.table === undefined && notes.every((note) => flawOf(note, this.header.names)))
      return this.#release().map((held) => ({ ...held, isSetOff: true }));
    this.end = { row, verdict: "likely", follows: "notes" };
    return [];
  }

  /** The table goes on, so the lines of one cell that have waited are titles. */
  #goOn(): SortedRow[] {
    if (this.kinds.rows === 0) return this.#release();
    this.#hasLooseRows ||= this.#gap !== undefined;
    const { names, delimiter } = this.header;
    // A row with a stray quote has no cells to count.
    const widthOf = ({ isBroken, text, cells }: Row) => (isBroken ? text.split(delimiter) : cells).length;
    this.#held = this.#held.map((held) => ({
      ...held,
      isTitle: held.kind === "data" && widthOf(held.row) < Math.min(2, usedCells(names)),
    }));
    return this.#release();
  }

  #waiting(): Row[] {
    return this.#held.filter(({ kind }) => kind === "data").map(({ row }) => row);
  }

  #release(...more: SortedRow[]): SortedRow[] {
    [this.#gap, this.#nextHeader] = [undefined, undefined];
    const rows = this.#held.length > 0 ? [...this.#held.splice(0), ...more] : more;
    if (this.options.notes !== "skip") return rows;
    return rows.map((each) =>
      each.isTitle || isLoneNote(each.row, this.header.names) ? { kind: "filler", row: each.row } : each,
    );
  }

  #judge(row: Row, next: Row | undefined | "unseen") {
    const { header, kinds } = this;
    return judgeHeader(row, next, { header, kinds, gap: this.#gap, hasLooseRows: this.#hasLooseRows });
  }

  #endsAt(header: Row, next: Row | undefined): boolean {
    const verdict = this.#judge(header, next);
    if (verdict) this.end = { row: this.#waiting()[0] as Row, verdict, follows: "table" };
    return verdict !== undefined;
  }

  /** One that would fit the table is a comment only among others, in a file that begins with them. */
  #isComment(row: Row): boolean {
    if (!looksLikeComment(row)) return false;
    return flawOf(row, this.header.names) !== undefined || (this.header.isCommented && this.#gap !== undefined);
  }

  /** After a gap: some words, perhaps after a footnote's mark. */
  #isNote({ cells, isBroken }: Row): boolean {
    const used = usedCells(cells);
    const isWords =
      used < Math.min(3, this.header.names.length) && !isValue(cells[used - 1] ?? null) && !isTime(cells[0] ?? null);
    return (
      this.#gap !== undefined && isWords && (!isBroken || this.#waiting().length > 0) && this.#held.length < MOST_NOTES
    );
  }

  /** A spreadsheet pads a note with empty cells, and then only its words and the other rows tell it from data. */
  #isFootnote(row: Row): boolean {
    const { header, kinds } = this;
    if (flawOf(row, header.names)) return true;
    const isProse = row.cells.some((cell) => (cell ?? "").split(" ").length > 3);
    const lacksCells = header.names.some(
      (_, at) => at >= usedCells(row.cells) && kinds.filled(at) > (isProse ? 0.5 : 0.99),
    );
    return (
      this.#isNote(row) &&
      !this.#hasLooseRows &&
      lacksCells &&
      (isProse || (kinds.hasValues(0) && !isValue(row.cells[0] ?? null)))
    );
  }

  /** In one column, a value that is the column's name tells too little. */
  #isHeader({ cells }: Row): boolean {
    const { cells: names, text } = this.header;
    const { repeatedHeaders } = this.options;
    if (isValue(cells[0] ?? null) && cells[0] !== names[0]) return false;
    if (text === "" || repeatedHeaders === "keep" || usedCells(cells) !== usedCells(names)) return false;
    if (usedCells(names) === 1 && !repeatedHeaders && !this.kinds.hasValues(0)) return false;
    return names.every((name, at) => name === cells[at] || this.#looseName(at) === loosely(cells[at] ?? ""));
  }

  #looseName(at: number): string {
    this.#looseNames[at] ??= loosely(this.header.cells[at] ?? "");
    return this.#looseNames[at];
  }

  /** The titles above a repeated header go with it. */
  #repeat(row: Row): SortedRow[] {
    const { table, repeatedHeaders } = this.options;
    const [title] = this.#waiting();
    const isSetOff = Boolean(this.#gap?.hasComment || title);
    if (this.#gap && typeof table === "number" && !repeatedHeaders) {
      this.end = { row: title ?? row, verdict: "sure", follows: "table" };
      return [];
    }
    const isTitle = (held: SortedRow) => flawOf(held.row, this.header.names) !== undefined;
    const above = this.#release().map((held): SortedRow => (isTitle(held) ? { ...held, kind: "filler" } : held));
    return [...above, { kind: "header", row, isSetOff }];
  }
}

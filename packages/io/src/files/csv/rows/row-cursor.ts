import { countLines } from "../../text/strings.js";
import { type ParsedRow, parseRows, unpadded } from "./parse-rows.js";
import { endOfRow, type RowPattern } from "./row-pattern.js";

export interface Row extends ParsedRow {
  readonly line: number;
}

/** Rows that were passed over, since they match a pattern. */
export interface Run {
  readonly text: string;
  readonly count: number;
}

const QUOTE_OR_LINE_END = /["\r\n]/g;
const LINE_END = /\r\n?|\n/g;
/** A call to the parser costs as much as several rows, so it is given ever more text while each row is asked for. */
const MOST_READ_AHEAD = 8192;

export const withoutLineEnd = ({ text }: ParsedRow): string => text.slice(0, text.endsWith("\r\n") ? -2 : -1);

/** Moves through the whole rows of the text that it has been given so far. */
export class RowCursor {
  /** The text that will be appended next. */
  upcoming = "";
  #at = 0;
  /** The next rows, last first, if they have been parsed already. */
  #ahead: ParsedRow[] = [];
  #readAhead = 0;

  constructor(
    private text: string,
    private readonly delimiter: string,
    public line: number = 1,
  ) {}

  get rest(): string {
    return this.text.slice(this.#at);
  }

  append(more: string): void {
    [this.text, this.#at] = [this.rest + more, 0];
  }

  next(): Row | undefined {
    const { line } = this;
    const row = this.#ahead.pop() ?? this.#parse();
    if (!row) return undefined;
    this.#at += row.text.length;
    this.line += countLines(row.text);
    return { text: row.text, cells: row.cells, isBroken: row.isBroken, line };
  }

  /** Passes the rows that match, but not one that no other follows, since the last row of a table must be looked at. */
  skip(pattern: RowPattern, most: number = Number.POSITIVE_INFINITY): Run | undefined {
    const { text } = this;
    const start = this.#at;
    let next = endOfRow(pattern, text, start);
    if (next === 0) return undefined;
    let end = pattern.lines && most > text.length ? this.#lastOfLines(pattern.lines) : start;
    let count = countLines(text.slice(start, end));
    const endOfLines = end;
    this.line += count;
    for (next = endOfRow(pattern, text, end); count < most; count++) {
      const after = endOfRow(pattern, text, next);
      if (after === 0) break;
      [end, next] = [next, after];
    }
    if (next === text.length && count < most && endOfRow(pattern, this.upcoming, 0) > 0)
      [end, count] = [next, count + 1];
    if (count === 0) return undefined;
    [this.#at, this.#ahead, this.#readAhead] = [end, [], 0];
    this.line += countLines(text.slice(endOfLines, end));
    return { text: text.slice(start, end), count };
  }

  /** Where the last of the lines that match begins. */
  #lastOfLines(lines: RegExp): number {
    let end = this.#at;
    for (lines.lastIndex = end; lines.test(this.text); ) end = lines.lastIndex;
    return end === this.#at ? end : Math.max(this.text.lastIndexOf("\n", end - 2) + 1, this.#at);
  }

  #parse(): ParsedRow | undefined {
    const { text, delimiter } = this;
    QUOTE_OR_LINE_END.lastIndex = this.#at;
    const stop = QUOTE_OR_LINE_END.exec(text);
    if (!stop) return undefined;
    if (stop[0] !== '"') {
      const cells = text.slice(this.#at, stop.index).split(delimiter).map(unpadded);
      return { text: text.slice(this.#at, this.#endOfLine(stop.index)), cells, isBroken: false };
    }
    for (let length = this.#readAhead; ; ) {
      const found = this.#endOfLine(this.#at + length);
      const end = found || Math.max(text.lastIndexOf("\n"), text.lastIndexOf("\r")) + 1;
      this.#ahead = parseRows(text.slice(this.#at, end), delimiter).reverse();
      this.#readAhead = Math.min(2 * (end - this.#at), MOST_READ_AHEAD);
      if (this.#ahead.length > 0 || !found) break;
      length = 4 * (end - this.#at);
    }
    return this.#ahead.pop();
  }

  /** Zero if no line ends there or later. */
  #endOfLine(from: number): number {
    LINE_END.lastIndex = from;
    LINE_END.test(this.text);
    return LINE_END.lastIndex;
  }
}

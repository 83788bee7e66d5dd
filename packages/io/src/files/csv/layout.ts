/** A quoted cell. A quote opens one only at the start of a cell. */
const QUOTED = '"[^"]*(?:""[^"]*)*"(?!")';

/**
 * Where a CSV file's records end, and which of them DuckDB would misread. DuckDB parses the cells, but it refuses mixed
 * line ends and rows of spaces, numbers records instead of lines, and cannot say whether padding was inside quotes.
 */
export class Layout {
  readonly #record: RegExp;
  readonly #tidyRecords: RegExp;
  readonly #padding: RegExp;
  readonly #blank: RegExp;
  readonly #doubtful: RegExp;
  readonly #quoted = new RegExp(QUOTED, "y");
  readonly #mayBePadded: RegExp;
  readonly #comma: string;
  readonly #tidyCell: string;

  constructor(
    readonly delimiter: string,
    readonly lineEnd: "\n" | "\r\n",
  ) {
    const comma = `\\x${delimiter.charCodeAt(0).toString(16).padStart(2, "0")}`;
    const pads = " \t".replace(delimiter, "");
    const [pad, rest] = [`[${pads}]`, `[^${comma}\r\n]*`];
    const cell = `(?:${pad}*${QUOTED}|(?!${pad}*"))${rest}`;
    const tidyCell = `(?:[^"${pads}${comma}\r\n]${rest}(?<!${pad})|${QUOTED}|)`;
    this.#record = new RegExp(`(${cell}(?:${comma}${cell})*)(\r\n?|\n)`, "y");
    [this.#comma, this.#tidyCell] = [comma, tidyCell];
    this.#tidyRecords = this.#runOf(`${tidyCell}(?:${comma}${tidyCell})*`);
    this.#padding = new RegExp(
      `(?<=^|${comma})(?:${pad}*(${QUOTED})${pad}*|${pad}+)|(?<!${pad})${pad}+(?=${comma}|$)`,
      "g",
    );
    this.#blank = new RegExp(`^[${pads}${comma}]*$`);
    this.#mayBePadded = new RegExp(`(?:^|["${comma}])${pad}|${pad}(?:${comma}|$)`);
    this.#doubtful = new RegExp(`\n${comma}`);
  }

  /** The record that starts at `from`, unless the text ends first. */
  recordAt(text: string, from: number): { text: string; lineEnd: string; end: number } | undefined {
    this.#record.lastIndex = from;
    const match = this.#record.exec(text);
    return match ? { text: match[1] as string, lineEnd: match[2] as string, end: this.#record.lastIndex } : undefined;
  }

  /** Where the whole records from `from` on that need no tidying end. */
  endOfTidy(text: string, from: number): number {
    if (from === 0 && this.#isBare(text)) return text.lastIndexOf("\n") + 1;
    return endOfRun(this.#tidyRecords, text, from);
  }

  /** For `endOfRun`: empty lines, and tidy records of just these cells. Any cell fits where there is no pattern. */
  tidyRecordsOf(cells: readonly (string | undefined)[]): RegExp {
    return this.#runOf(`(?:${cells.map((cell) => cell ?? this.#tidyCell).join(this.#comma)})?`);
  }

  /** A record without the padding around its cells. A blank row becomes an empty line, which DuckDB skips. */
  tidy(record: string): string {
    if (this.isBlank(record)) return "";
    return this.#mayBePadded.test(record) ? record.replace(this.#padding, "$1") : record;
  }

  /** A tidy record's cells, with their quotes. Undefined if text follows a closing quote. */
  cellsOf(record: string): string[] | undefined {
    const cells: string[] = [];
    for (let at = 0; at <= record.length; ) {
      let end = record.indexOf(this.delimiter, at);
      if (record[at] === '"') {
        this.#quoted.lastIndex = at;
        end = this.#quoted.test(record) ? this.#quoted.lastIndex : at;
        if (end < record.length && record[end] !== this.delimiter) return undefined;
      } else if (end < 0) end = record.length;
      cells.push(record.slice(at, end));
      at = end + 1;
    }
    return cells;
  }

  isBlank(record: string): boolean {
    return this.#blank.test(record);
  }

  #runOf(record: string): RegExp {
    return new RegExp(`(?:(?!${this.#comma}+[\r\n])${record}${this.lineEnd}){0,256}`, "y");
  }

  #isBare(text: string): boolean {
    const hasAny = ['"', " ", "\t", "\r"].some((mark) => mark !== this.delimiter && text.includes(mark));
    return this.lineEnd === "\n" && !hasAny && !text.startsWith(this.delimiter) && !this.#doubtful.test(text);
  }
}

/** Where the matches of a sticky pattern end, one after another. One match of them all would overflow the stack. */
export function endOfRun(pattern: RegExp, text: string, from: number): number {
  for (let end = from; ; end = pattern.lastIndex) {
    pattern.lastIndex = end;
    pattern.test(text);
    if (pattern.lastIndex === end) return end;
  }
}

const layouts = new Map<string, Layout>();

export function layoutOf(delimiter: string, lineEnd: "\n" | "\r\n" = "\n"): Layout {
  const layout = layouts.get(delimiter + lineEnd) ?? new Layout(delimiter, lineEnd);
  layouts.set(delimiter + lineEnd, layout);
  return layout;
}

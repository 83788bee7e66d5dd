import { countLines } from "../../text/strings.js";
import { type Row, RowCursor } from "../rows/row-cursor.js";
import { hasNames, looksLikeComment } from "../rows/row-kinds.js";

export const DELIMITERS: readonly string[] = [",", "\t", ";", "|"];
/** Stands in where a file has one column, so that `Smith, John` stays whole. */
export const UNIT_SEPARATOR = "\x1f";
export const HEAD_RECORDS = 100;

/** Where a row begins in a file's text. */
export interface Start {
  readonly offset: number;
  readonly line: number;
}

export const TOP: Start = { offset: 0, line: 1 };

/** A row that may be the header. */
export interface HeadRow extends Row, Start {
  readonly delimiter: string;
  readonly lineEnd: "\n" | "\r\n";
  readonly names: readonly string[];
  /** Whether a comment comes before it. */
  readonly isCommented: boolean;
}

/** The names that a header has more than once. */
export function repeatedIn(names: readonly string[]): Set<string> {
  const seen = new Set<string>();
  return new Set(names.filter((name) => name !== "" && (seen.has(name) || !seen.add(name))));
}

/** In a header of two rows, a name that is repeated takes that of its group: `2023` below `Clicks` is `Clicks 2023`. */
function namesOf(row: Row, above: Row | undefined): string[] {
  const names = row.cells.map((cell) => cell ?? "");
  if (!above || !hasNames(row) || !above.cells.slice(1).some(Boolean)) return names;
  const repeated = repeatedIn(names);
  let group = "";
  const joined = names.map((name, at) => {
    // A merged cell has its text in its first place only.
    group = above.cells[at] ?? group;
    return repeated.has(name) ? `${group} ${name}`.trim() : name || (above.cells[at] ?? "");
  });
  return repeated.size > 0 && repeatedIn(joined).size === 0 ? joined : names;
}

/** The rows of a file's beginning, each parsed only once it is asked for. */
export function* headRows(head: string, delimiter: string, from: Start = TOP): Generator<HeadRow, undefined> {
  const cursor = new RowCursor(head.slice(from.offset), delimiter, from.line);
  let [offset, isCommented] = [from.offset, false];
  let above: Row | undefined;
  for (let row = cursor.next(); row; [above, row] = [row, cursor.next()]) {
    const lineEnd = row.text.endsWith("\r\n") ? "\r\n" : "\n";
    yield { ...row, delimiter, lineEnd, names: namesOf(row, above), offset, isCommented };
    offset += row.text.length;
    isCommented ||= looksLikeComment(row);
  }
}

/** The first of some rows. */
export function* take<Item>(items: Iterable<Item>, count: number): Generator<Item> {
  let left = count;
  for (const item of items) {
    yield item;
    if (--left === 0) return;
  }
}

/** Where the rows below a header begin. That of a file with no header takes no room. */
export const below = ({ offset, line, text }: HeadRow): Start => ({
  offset: offset + text.length,
  line: line + countLines(text),
});

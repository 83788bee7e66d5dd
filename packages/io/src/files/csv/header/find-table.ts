import { hasNames, isBlank, isLoneNote, isValue, isWordy, looksLikeComment, usedCells } from "../rows/row-kinds.js";
import {
  DELIMITERS,
  HEAD_RECORDS,
  type HeadRow,
  headRows,
  repeatedIn,
  type Start,
  take,
  UNIT_SEPARATOR,
} from "./head.js";

const MOST_TITLES = 50;

/** Where a table begins. */
export interface Table {
  /** Its header, or its first row if it has none. */
  readonly row: HeadRow;
  /** Undefined if it has one column. */
  readonly delimiter: string | undefined;
  /** How many rows that are not blank or comments come before it. */
  readonly titles: number;
}

interface Candidate extends HeadRow {
  readonly used: number;
  /** What lies between it and the row before. */
  readonly gap: "blank" | "comment" | undefined;
}

/** With no declared names to look for, a table begins with the first row that the rows below it fit. */
export function findTable(head: string, stated: string | undefined, from: Start, hasHeader = true): Table | undefined {
  const delimiters = stated === undefined ? DELIMITERS : [stated];
  const all = delimiters.map((delimiter) => candidatesIn(head, delimiter, from));
  const [best] = all
    .flatMap((rows) => tableIn(rows, stated !== undefined, hasHeader) ?? [])
    // A line that has tabs between its cells may have a comma in one.
    .filter(({ row }) => stated !== undefined || !row.names.some((name) => /\S\t\S/.test(name)))
    .sort(
      (a, b) =>
        b.fit - a.fit ||
        Number(cutsNumbers(a.row)) - Number(cutsNumbers(b.row)) ||
        b.row.names.length - a.row.names.length,
    );
  const [lone] = candidatesIn(head, UNIT_SEPARATOR, from);
  const isLoneFirst = best && lone && isSectionOf(best.row, lone, all.flat());
  if (best && !isLoneFirst) return best;
  const [row = lone] = (stated === undefined ? all.find((rows) => !isLoneFirst && isRagged(rows)) : all[0]) ?? [];
  return row && { row, delimiter: row.delimiter === UNIT_SEPARATOR ? undefined : row.delimiter, titles: 0 };
}

/** In `1,5;2,5` the commas are decimal marks. */
const cutsNumbers = (row: HeadRow): boolean => row.delimiter === "," && /\d,\d/.test(row.text);

/** Whether a table of one column, from `lone` on, is closed by a comment before `row`. */
const isSectionOf = (row: HeadRow, lone: Candidate, rows: readonly Candidate[]): boolean =>
  lone.gap === "comment" && rows.some(({ line, gap }) => gap === "comment" && line > lone.line + 1 && line <= row.line);

function candidatesIn(head: string, delimiter: string, from: Start): Candidate[] {
  const rows = [...take(headRows(head, delimiter, from), HEAD_RECORDS)];
  const candidates: Candidate[] = [];
  let gap: Candidate["gap"];
  for (const [index, row] of rows.entries()) {
    if (looksLikeComment(row) && !isRowAfterAll(row, rows[index + 1], gap ? undefined : candidates.at(-1)))
      gap = "comment";
    else if (isBlank(row) || (!row.isBroken && usedCells(row.cells) === 0)) gap ??= "blank";
    else if (!row.isBroken) {
      candidates.push({ ...row, used: usedCells(row.cells), gap });
      gap = undefined;
    }
  }
  return candidates;
}

/** `# id,name` above values is a header, and `# of users,5` below a row of its width is data. */
function isRowAfterAll(row: HeadRow, next: HeadRow | undefined, above: HeadRow | undefined): boolean {
  const { length } = row.cells;
  if (usedCells(row.cells) < 2) return false;
  if (above) return above.cells.length === length;
  if (!next || next.cells.length !== length || looksLikeComment(next) || isBlank(next)) return false;
  return !isWordy(next) || (row.offset === 0 && !row.text.includes(", "));
}

/** Rows of several cells that fit no header are not one column. The reader then names the first that does not fit. */
const isRagged = (rows: readonly Candidate[]): boolean =>
  (rows[0]?.used ?? 0) > 1 && 2 * rows.filter(({ used }) => used > 1).length > rows.length;

const fits = ({ cells, used }: Candidate, header: Candidate): boolean =>
  cells.length >= header.used && used <= header.cells.length;

function tableIn(
  rows: readonly Candidate[],
  isStated: boolean,
  hasHeader: boolean,
): (Table & { fit: number }) | undefined {
  for (const [titles, header] of rows.slice(0, MOST_TITLES).entries()) {
    if (header.cells.length < 2) continue;
    const below = sectionOf(header, rows.slice(titles + 1)).filter(
      (row) => header.used < 3 || !isLoneNote(row, header.names),
    );
    const fitting = below.filter((row) => fits(row, header));
    if (2 * fitting.length < below.length || isTitle(header, below) || isAboveHeader(header, below)) continue;
    const above = rows.slice(0, titles);
    // With no header to show where the data begins, a short first row must not pass for a title.
    if (!hasHeader && !header.gap && above.some((row) => row.used > 1 || !isWordy(row))) return undefined;
    if (hasHeader && titles > 0 && !isStated && !standsOut(header, above, fitting)) return undefined;
    return { row: header, delimiter: header.delimiter, titles, fit: fitting.length + 1 };
  }
  return undefined;
}

/** The rows up to where another table may begin. A blank line also parts a table from a list of facts above it. */
function sectionOf(header: Candidate, below: readonly Candidate[]): readonly Candidate[] {
  const end = below.findIndex(({ gap }) => gap);
  const [rows, next] = [below.slice(0, end), below[end]];
  if (!next || !isWordy(header) || !isFull(header) || header.used < 2) return below;
  if (next.gap === "comment") return rows;
  const hasValues = header.cells.some((_, at) => rows.every(({ cells }) => isValue(cells[at] ?? null)));
  const isFacts = header.names[0]?.endsWith(":") || (header.used === 2 && next.used > 2 && rows.length < 5);
  return rows.length > 0 && hasValues && !isFacts && rows.every((row) => fits(row, header)) ? rows : below;
}

/** A spreadsheet pads a title with empty cells. The header then comes soon, and is longer. */
function isTitle(row: Candidate, below: readonly Candidate[]): boolean {
  const longer = below.slice(0, MOST_TITLES).find(({ used }) => used > row.used);
  if (!longer || !hasNames(longer)) return false;
  // The columns that name the rows may have no header.
  const named = row.used === 1 ? Math.min(longer.names.findIndex(Boolean), longer.used - 2) : 0;
  return (row.used === 1 || below.indexOf(longer) < 5) && isFull(longer, named);
}

/** Notes, or the names of groups of columns, leave gaps or repeat. The header below them does not, and the values begin after it. */
function isAboveHeader(row: Candidate, below: readonly Candidate[]): boolean {
  const at = below.findIndex((each) => !hasNames(each)) - 1;
  const [header, body] = [below[at], below.slice(at + 1)];
  if (!header || at >= 5 || !isFull(header) || header.used < Math.max(row.used, 3)) return false;
  const hasGaps = (each: Candidate) => !isFull(each) || each.used === 1 || repeatedIn(each.names).size > 0;
  return [row, ...below.slice(0, at)].every(hasGaps) && 2 * body.filter(hasNames).length < body.length;
}

const isFull = ({ names, used }: Candidate, from = 1): boolean => !names.slice(from || 1, used).includes("");

/** `Smith, John` below `name` is a column's first value, unless something sets it apart as a header. */
function standsOut(header: Candidate, titles: readonly Candidate[], body: readonly Candidate[]): boolean {
  const last = titles.at(-1) as Candidate;
  const isSetOff =
    header.line > last.line + 1 || titles.some(({ cells, gap }, at) => cells.length > 1 || (gap && at > 0));
  const isProse = /\s/.test(last.cells[0] ?? "") && header.used > 2;
  if (isValue(header.cells[0] ?? null)) return false;
  return isSetOff || isProse || (hasNames(header) && !body.every(isWordy));
}

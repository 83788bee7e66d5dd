// Most rows need no attention from us, and DuckDB parses them. A pattern tells those from the others without parsing them.
import { literalPattern } from "../../text/strings.js";
import type { HeadRow } from "../header/head.js";

/** All its expressions are sticky. */
export interface RowPattern {
  /** They match one row between them. A wide row takes several. */
  readonly parts: readonly RegExp[];
  /** Matches many rows at once, if they have a line each. */
  readonly lines: RegExp | undefined;
}

const IN_QUOTES = '[^"]*';
/** V8 does not optimise a longer expression, and refuses a much longer one. */
const LONGEST_SOURCE = 16_000;

/** Whether a separator could not also be part of a number or a time, so that a row's pattern may include theirs. */
export const suitsValuePatterns = ({ delimiter }: HeadRow): boolean => !/[\w.:+ -]/.test(delimiter);

/** Any cell that DuckDB reads as it is meant: one with no padding. */
export function tidyCell(delimiter: string): string {
  const mark = literalPattern(delimiter);
  return `(?:[^" \t${mark}\r\n][^${mark}\r\n]*(?<![ \t])|"${IN_QUOTES}(?:""${IN_QUOTES})*"|)`;
}

/** Of a row that is not blank, has these cells and perhaps empty ones after them, and does not begin with `unless`. */
export function rowPattern({ delimiter, lineEnd }: HeadRow, cells: readonly string[], unless = "(?!)"): RowPattern {
  const mark = literalPattern(delimiter);
  const sources = [`(?!${mark}*[\r\n]|${unless})`];
  for (const [at, cell] of cells.entries()) {
    const step = cell + (at + 1 < cells.length ? mark : `${mark}*${lineEnd}`);
    const last = sources.pop() as string;
    sources.push(...(last.length + step.length > LONGEST_SOURCE ? [last, step] : [last + step]));
  }
  const line = sources.length === 1 && sources[0]?.replaceAll(IN_QUOTES, '[^"\r\n]*');
  return {
    parts: sources.map((source) => new RegExp(source, "y")),
    // More at once could overflow the stack.
    lines: line ? new RegExp(`(?:${line}){1,256}`, "y") : undefined,
  };
}

/** Of the rows that DuckDB can be given as they are. */
export const tidyRow = (header: HeadRow): RowPattern =>
  rowPattern(header, Array(header.names.length).fill(tidyCell(header.delimiter)));

/** Where the row that starts at `from` ends, or 0 if it does not match. */
export function endOfRow(pattern: RowPattern, text: string, from: number): number {
  let end = from;
  for (const part of pattern.parts) {
    part.lastIndex = end;
    if (!part.test(text)) return 0;
    end = part.lastIndex;
  }
  return end;
}

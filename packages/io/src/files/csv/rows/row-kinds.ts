import type { Cells, ParsedRow } from "./parse-rows.js";

/** `#1001` is an order's number, and `#fff` a colour. */
export const COMMENT_START: string = "#(?:[ #=\r\n-])";
const COMMENT = new RegExp(`^"?${COMMENT_START}`);

/** Whether a cell is a number, an amount or a time, and so is hardly a name. */
export const isValue = (cell: string | null): boolean =>
  cell !== null && /^[-−+(\p{Sc} ]*\d[\d\s.,:/'TZ+%)\p{Sc}-]*$/u.test(cell);

export const isTime = (cell: string | null): boolean =>
  isValue(cell) && /\d[-/:]\d|^\d\d?\.\d\d?\.\d\d(\d\d)?\b/.test(cell ?? "");

export const isWordy = ({ cells }: ParsedRow): boolean => !cells.some(isValue);

export const isYear = (cell: string | null): boolean => /^(19|20)\d\d$/.test(cell ?? "");

/** Whether its cells may be the names of columns: words, or several years. */
export function hasNames({ cells }: ParsedRow): boolean {
  const values = cells.filter(isValue);
  return values.length !== 1 && values.every(isYear);
}

/** The number of cells up to the last that is not empty. */
export const usedCells = (cells: Cells): number => cells.findLastIndex(Boolean) + 1;

export const isBlank = ({ cells, isBroken }: ParsedRow): boolean => !isBroken && cells.every((cell) => cell === null);

/** Whether it begins as a comment does. It may still be a row, as `# of users,5` is. */
export const looksLikeComment = ({ text, cells }: ParsedRow): boolean =>
  COMMENT.test(text) || (cells[0] === "#" && usedCells(cells) === 1);

/** Some words on a line of their own, with no separator after them, in a table of several columns. */
export const isLoneNote = ({ cells }: ParsedRow, names: readonly string[]): boolean =>
  cells.length < usedCells(names) && !cells.slice(0, -1).some(Boolean) && /\p{L}.* .*\p{L}/su.test(cells.at(-1) ?? "");

export interface Flaw {
  readonly what: string;
  readonly remedy: string;
}

export const STRAY_QUOTE: Flaw = {
  what: "has text after a closing quote",
  remedy: 'Inside quotes, write a quote twice: "5"" disk".',
};

/** Why a row does not fit its header. Empty cells may follow the last, and so may empty names. */
export function flawOf({ cells, isBroken }: ParsedRow, names: readonly string[]): Flaw | undefined {
  if (isBroken) return STRAY_QUOTE;
  const isLonger = usedCells(cells) > names.length;
  if (!isLonger && cells.length >= usedCells(names)) return undefined;
  return {
    what: `has ${isLonger ? "more" : "fewer"} cells than the header, which has ${names.length} ${names.length === 1 ? "cell" : "cells"}`,
    remedy: "Quote each cell that holds the separator, and remove rows that are not data, such as notes.",
  };
}

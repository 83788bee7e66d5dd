import { type HeadRow, headRows } from "./head.js";

const YEAR = /^(19|20)\d\d$/;

/** Whether a cell is a number, an amount or a time, and so is hardly a name. */
export const isValue = (cell: string): boolean => /^[-+(\p{Sc} ]*\d[\d\s.,:/'TZ+%)\p{Sc}-]*$/u.test(cell);

const isTime = (cell: string): boolean => /\d[-/:]\d/.test(cell);

/**
 * Whether a row seems to be the first record of a file with no header: it has a value of the same kind wherever the
 * next row has one. Years and days above amounts are names.
 */
export function looksLikeData(head: string, { names, layout, offset }: HeadRow): boolean {
  const [, next] = [...headRows(head.slice(offset), layout.delimiter)].filter((row) => row.names.some(Boolean));
  const pairs = (next?.names ?? names)
    .map((below, at) => ({ below, cell: names[at] ?? "" }))
    .filter(({ below, cell }) => isValue(below) && cell !== "");
  return (
    pairs.every(({ cell, below }) => isValue(cell) && isTime(cell) === isTime(below)) &&
    pairs.some(({ cell }) => !YEAR.test(cell))
  );
}

export const ADD_HEADER = "Add a first row that names the columns.";

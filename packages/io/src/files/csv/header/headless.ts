import { headerFor, loosely } from "../../match-columns.js";
import type { ReadSession } from "../../read-session.js";
import { isValue, isYear } from "../rows/row-kinds.js";
import { type HeadRow, headRows, take } from "./head.js";

const ADDRESS = /^[^\s@]+@[^\s@]+\.\w+$/;
const PLACE_NAME = /^column\d+$/;

const isTime = (cell: string): boolean => /\d[-/:]\d/.test(cell);

/** As the days of a month or a range of sizes are, after a word. */
function isSeries([first = "", ...rest]: readonly string[]): boolean {
  const numbers = rest.filter((name) => /^\d+$/.test(name)).map(Number);
  const steps = new Set(numbers.slice(1).map((number, at) => number - (numbers[at] as number)));
  return !isValue(first) && numbers.length > 2 && steps.size === 1 && [...steps].every((step) => step > 0);
}

/**
 * Whether a row seems to be the first record of a file with no header: it has a value of the same kind wherever the
 * next row has one. Years, days and a series of numbers above amounts are names.
 */
export function looksLikeData(head: string, row: HeadRow): boolean {
  const { names } = row;
  const [, next] = [...take(headRows(head, row.delimiter, row), 5)].filter((each) => each.names.some(Boolean));
  if (names.some((name, at) => ADDRESS.test(name) && ADDRESS.test(next?.names[at] ?? ""))) return true;
  if (next && isSeries(names) && !isSeries(next.names)) return false;
  const pairs = (next?.names ?? names)
    .map((below, at) => ({ below, cell: names[at] ?? "" }))
    .filter(({ below, cell }) => isValue(below) && cell !== "");
  return (
    pairs.every(
      ({ cell, below }) => /^(n\/a|null)$/i.test(cell) || (isValue(cell) && isTime(cell) === isTime(below)),
    ) && pairs.some(({ cell }) => !isYear(cell))
  );
}

export const NO_HEADER = "If it has none, set header: false.";

export const placeName = (index: number): string => `column_${index + 1}`;

/**
 * Stands in for the header of a file that has none, above its first row. The declared columns are its cells in order,
 * unless one asks for a cell by its place, as `column_3` does.
 */
export function standInHeader(first: HeadRow, session: ReadSession): HeadRow {
  const declared = session.raw ? [] : Object.keys(session.declared ?? session.schema);
  const wanted = declared.map((column) => headerFor(column, session));
  const isByPlace = wanted.some((name) => PLACE_NAME.test(loosely(name)));
  const places = first.cells.map((_, index) => (isByPlace ? undefined : wanted[index]) ?? placeName(index));
  // With no names to go by, a row of another width may have its cells in other places.
  const isWhole = !isByPlace && wanted.length > 0 && !session.declared;
  const names = isWhole ? wanted : places;
  return { ...first, text: "", cells: names, names };
}

import type { Row } from "../rows/row-cursor.js";
import { isValue } from "../rows/row-kinds.js";
import { isVoid, isWord } from "./column-kinds.js";

const FEWEST_ROWS = 3;

/** Whether a table's first row has only units or descriptions: words above columns of values, and nothing above the others. */
export function isUnitsRow({ cells }: Row, below: readonly Row[]): boolean {
  const filled = [...cells.keys()].filter((at) => !isVoid(cells[at]));
  const hasValues = (at: number) => {
    const others = below.map((row) => row.cells[at] ?? null);
    return others.filter(isValue).length >= FEWEST_ROWS && !others.some(isWord);
  };
  const standsOut = filled.length > 1 || (filled.length === 1 && filled[0] !== 0);
  return standsOut && filled.every((at) => isWord(cells[at]) && hasValues(at));
}

import type { ColumnKinds } from "../body/column-kinds.js";
import type { HeadRow } from "../header/head.js";
import type { Row } from "../rows/row-cursor.js";
import { findLabelled } from "./labelled-totals.js";
import { findOutline } from "./outline.js";
import { overcounted, summaryRows } from "./summary-rows.js";
import { isMostlyEqual, Sums } from "./sums.js";
import { hintOf } from "./total-labels.js";

export interface Totals {
  /** In order. */
  readonly evident: readonly Row[];
  /** Rows that may as well be data, in a table with no evident total. */
  readonly doubtful: readonly Row[];
  /** A grand total that the other rows hold several times over, so that some of those are totals too. */
  readonly overcounted?: Row | undefined;
}

/** Totals that only their numbers give away are looked for in a table that can be held in memory. */
const MOST_CELLS = 250_000;

const inOrder = (rows: readonly Row[]): Row[] => [...new Set(rows)].sort((a, b) => a.line - b.line);

/** Reads every row of a table, and gives those that are totals of the others. */
export async function findTotals(rows: AsyncIterable<Row>, header: HeadRow, kinds: ColumnKinds): Promise<Totals> {
  const held: Row[] = [];
  const isWhole = () => held.length * header.names.length <= MOST_CELLS;
  const labelled = await findLabelled(rows, header, kinds, (row) => isWhole() && held.push(row) > 0);
  if (!isWhole()) return labelled.evident.length > 0 ? { evident: labelled.evident, doubtful: [] } : labelled;
  // If the last total counts the rows that seemed to be subtotals, they are data.
  const last = held.at(-1);
  const mayBeData = (row: Row) => row === last || !hintOf(row, header.names, kinds)?.lacks;
  if (
    last &&
    labelled.evident.length > 0 &&
    labelled.evident.every(mayBeData) &&
    [...labelled.evident, ...labelled.doubtful].includes(last)
  ) {
    const { equal, amounts, weight } = Sums.of(held.slice(0, -1)).compare(last.cells, 0);
    if (equal === amounts && weight > 1) return { evident: [last], doubtful: [] };
  }
  const known = new Set(labelled.evident.map(({ line }) => line));
  const isTotal = ({ line }: Row) => known.has(line);
  const outline = findOutline(held, isTotal);
  const found = outline ?? summaryRows(held, isTotal, (row) => hintOf(row, header.names, kinds));
  const evident = inOrder([...labelled.evident, ...found.evident]);
  const totals = new Set(evident);
  const doubtful = inOrder([...labelled.doubtful, ...found.doubtful]).filter((row) => !totals.has(row));
  if (evident.length === 0) return { evident, doubtful };
  // A table's own totals settle the doubt, by counting those rows or not.
  const unsure = new Set(doubtful);
  const rest = Sums.of(held.filter((row) => !totals.has(row) && !unsure.has(row)));
  if (evident.some(({ cells }) => isMostlyEqual(rest.compare(cells, 0)))) for (const row of doubtful) totals.add(row);
  return { evident: inOrder([...totals]), doubtful: [], overcounted: overcounted(held, totals) };
}

import { type ColumnKinds, isVoid, isWord } from "../body/column-kinds.js";
import type { HeadRow } from "../header/head.js";
import type { Row } from "../rows/row-cursor.js";
import { flawOf } from "../rows/row-kinds.js";
import type { Totals } from "./find-totals.js";
import { type Comparison, isAmount, isMostlyEqual, isMostlyMore, Sums } from "./sums.js";
import { type Hint, hintOf } from "./total-labels.js";

/** Rates and averages do not add up, so one long amount that does is enough. A few short ones may by chance. */
function addsUp(
  { rows, amounts, equal, digits, weight }: Comparison,
  { label, isLeading, lacks }: Hint,
  isExpected: boolean,
) {
  if (rows === 0 || equal === 0 || (label === "none" && digits < 2 && equal < 2)) return false;
  if (rows > 1) return 2 * equal > amounts || digits > 2;
  const isLabelled = label !== "none" && (lacks > 0 || (isLeading && label !== "part" && isExpected));
  return equal === amounts && (isLabelled || equal > 2 || (equal > 1 && weight > 4));
}

/** Once a table has had such a subtotal, the next may be of a single row. */
const groupHint = (hint: Hint, earlier: readonly Row[]): Hint =>
  earlier.length > 0 ? { ...hint, label: "part" } : hint;

/** A total has the period of the rows that it adds up. An entry with no description has its own day. */
const hasOwnTime = ({ cells }: Row, { label, at }: Hint, others: readonly (Row | undefined)[]): boolean =>
  label === "none" &&
  at > 0 &&
  !others.some((other) => cells.slice(0, at).some((cell, place) => cell === other?.cells[place]));

/** The numbers before a label are keys, unless it has none after it. */
const amountsFrom = ({ cells }: Row, { at }: Hint): number => (cells.slice(at).some(isAmount) ? at : 0);

/** Whether the cells before a label are a row of their own, as with two tables side by side. */
const isBesideData = ({ cells }: Row, { at }: Hint): boolean =>
  isVoid(cells[at - 1]) && cells.slice(0, at).some(isAmount) && cells.slice(0, at).some(isWord);

/** Those that have a label, or no name. `hold` is given each row that is one of them or is well formed, and says if it kept it. */
export async function findLabelled(
  rows: AsyncIterable<Row>,
  header: HeadRow,
  kinds: ColumnKinds,
  hold: (row: Row) => boolean,
): Promise<Totals> {
  const { names } = header;
  const evident: Row[] = [];
  const all = new Sums();
  /** Since the last row of totals. */
  let group = new Sums();
  /** Rows that are labelled plainly, and that no data has followed yet. */
  let closing: Row[] = [];
  /** Rows with no name that are the sum of their group. */
  const unnamed: Row[] = [];
  let [first, last]: (Row | undefined)[] = [];
  const doubtful: Row[] = [];
  let isHeld = true;
  let previous: Row | undefined;
  /** A row with a day of its own, which is data. */
  let dated: Row | undefined;
  for await (const row of rows) {
    let hint = hintOf(row, names, kinds);
    if (hint && first && hasOwnTime(row, hint, [first, previous])) [hint, dated] = [undefined, row];
    previous = row;
    if (!hint && flawOf(row, names)) continue;
    isHeld = hold(row);
    const label = hint?.label ?? "none";
    const isSum = (sums: Sums) =>
      hint && addsUp(sums.compare(row.cells, amountsFrom(row, hint)), hint, evident.length > 0);
    const isPlain = label === "plain" && (hint?.lacks || all.rows === 0);
    if (hint?.isMisplaced || isPlain || (label !== "none" && (isSum(group) || isSum(all)))) {
      (hint && !hint.isMisplaced && isBesideData(row, hint) ? doubtful : evident).push(row);
      group = new Sums();
    } else if (hint && label === "none" && addsUp(group.compare(row.cells, hint.at), groupHint(hint, unnamed), true)) {
      unnamed.push(row);
      [group, last] = [new Sums(), undefined];
    } else if (label === "plain") closing.push(row);
    else {
      Sums.add(row.cells, all, group);
      [first, last, closing] = [first ?? row, row, []];
    }
  }

  // A title such as `Total: The Movie` is a total only by its size, or beside others that are.
  const mayBeTitle = ({ cells }: Row) =>
    cells.some((cell) => /[:：]\s*\p{L}/u.test(cell ?? "")) && !isMostlyMore(all.compare(cells, 0));
  if (evident.length === 0 && closing.length === 1 && closing.every(mayBeTitle)) doubtful.push(...closing.splice(0));

  // More rows than can be held do not add up to the last by chance, whatever it is called.
  if (!isHeld && last && !hintOf(last, names, kinds) && isMostlyEqual(all.compare(last.cells, 0, true)))
    closing.push(last);

  for (const row of new Set([last, first])) {
    const hint = row && hintOf(row, names, kinds);
    if (!hint || row === dated) continue;
    const others = all.compare(row.cells, hint.at, true);
    // A short amount of `total gym`, at the top of a list, is the sum of the others by chance.
    if (row !== last && hint.label === "part" && hint.lacks === 0 && !kinds.hasValues(hint.at) && others.weight < 2)
      continue;
    const isCandidate = hint.label === "none" ? row === last : hint.label === "bare" && hint.isLeading;
    const outweighs = isCandidate && isMostlyMore(others);
    // A query's last row may be the group of nulls. A report, which begins with comments, may list only its top rows.
    const standsOut = hint.label === "none" ? header.isCommented && others.rows > 1 : hint.lacks > 0;
    const isAmongValues = hint.label === "part" && kinds.hasValues(hint.at);
    const isEmptied = isCandidate && row === last && hint.lacks > 1 && others.rows > 2;
    if (addsUp(others, hint, true) || isAmongValues || isEmptied || (outweighs && standsOut)) closing.push(row);
    else if (outweighs && others.rows > (others.notLess > others.equal ? 1 : 2)) doubtful.push(row);
  }
  return {
    evident: [...evident, ...unnamed, ...closing].sort((a, b) => a.line - b.line),
    doubtful,
  };
}

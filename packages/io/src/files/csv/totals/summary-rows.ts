// Rows that sum a table up under a name that tells nothing, such as `All`, `Average` or `Net Income`.
import { type ColumnKinds, isVoid, isWord } from "../body/column-kinds.js";
import type { Row } from "../rows/row-cursor.js";
import { isTime } from "../rows/row-kinds.js";
import type { Totals } from "./find-totals.js";
import { LEVELS } from "./outline.js";
import { isAmount, isMostlyEqual, isMostlyMore, Sums } from "./sums.js";
import { type Hint, keyOf } from "./total-labels.js";

const MOST_SUMMARY_ROWS = 12;
const BALANCE = /balance|saldo|solde|kontostand/i;

const nameOf = ({ cells }: Row): string => cells[keyOf(cells)] ?? "";
/** The `Łącznie` of `Łącznie: konto`, and the `Итого` of `Итого (аккаунт)`. */
const stemOf = (row: Row): string | undefined => /^(\p{L}+(?: \p{L}+)?)\s?(?:[:：(（]| [-–—] )/u.exec(nameOf(row))?.[1];

export const outweighs = (last: Row, others: readonly Row[]): boolean =>
  isWord(nameOf(last)) && isMostlyMore(Sums.of(others).compare(last.cells, 0));

/** Whether the last row is unlike the first ones, as a total would be. That is quick to tell. */
export const standsOut = (last: Row, top: readonly Row[], kinds: ColumnKinds): boolean =>
  outweighs(last, top) ||
  (isWord(nameOf(last)) && last.cells.some((cell, at) => isVoid(cell) && kinds.filled(at) > 0.5));

/** The last rows, if they begin alike, have a label or lack a cell that all the others have, and one outweighs those. */
function closingBlock(data: readonly Row[], isLabelled: boolean): Row[] {
  const last = data.at(-1) as Row;
  const stem = stemOf(last);
  const start = data.findLastIndex((row) => stemOf(row) !== stem) + 1;
  const [above, block] = [data.slice(0, start), data.slice(start)];
  const isLacking = (at: number) =>
    block.every(({ cells }) => isVoid(cells[at])) && above.every(({ cells }) => !isVoid(cells[at]));
  const isApart = (isLabelled && block.length > 1) || last.cells.some((_, at) => isLacking(at));
  if (!stem || block.length > MOST_SUMMARY_ROWS || !isApart) return [];
  const sums = Sums.of(above);
  return block.some(({ cells }) => isMostlyMore(sums.compare(cells, 0))) ? block : [];
}

/** A difference of the two totals before it, and the few rows below the last total if one of them is the mean. */
function derivedRows(rows: readonly Row[], isTotal: (row: Row) => boolean): Row[] {
  const [totals, found]: [Row[], Row[]] = [[], []];
  for (const [index, row] of rows.entries()) {
    const [before, latest] = totals.slice(-2);
    if (isTotal(row)) totals.push(row);
    else if (before && latest && latest === rows[index - 1]) {
      const difference = Sums.of([latest])
        .times(-1, Sums.of([before]))
        .compare(row.cells, 0);
      const isInGroup = rows.slice(index + 1, index + 2).some(({ cells }) => cells.some(isAmount));
      if (!isMostlyEqual(difference) || difference.weight < (isInGroup ? 4 : 2)) continue;
      totals.push(row);
      found.push(row);
    }
  }
  const end = rows.findLastIndex(isTotal) + 1;
  const [data, tail] = [rows.slice(0, end).filter((row) => !isTotal(row)), rows.slice(end)];
  if (data.length < 2 || tail.length === 0 || tail.length > MOST_SUMMARY_ROWS / 2) return found;
  const means = Sums.of(data).times(1 / data.length);
  const isMean = ({ cells }: Row) => {
    const mean = means.compare(cells, 0);
    return isMostlyEqual(mean) && mean.weight > 2;
  };
  return tail.some(isMean) ? [...found, ...tail] : found;
}

/** Users and sessions are counted once in a total, which is then a little less than their sum. */
function isNearSum({ cells }: Row, others: readonly Row[]): boolean {
  const sums = Sums.of(others);
  const [low, high] = [sums.times(0.8).compare(cells, 0), sums.times(1.01).compare(cells, 0)];
  return sums.rows > 2 && low.amounts > 1 && low.notLess === low.amounts && high.notLess === 0;
}

export function summaryRows(
  rows: readonly Row[],
  isTotal: (row: Row) => boolean,
  hintOf: (row: Row) => Hint | undefined,
): Totals {
  const [evident, doubtful]: [Row[], Row[]] = [derivedRows(rows, isTotal), []];
  const derived = new Set(evident);
  const data = rows.filter((row) => !isTotal(row) && !derived.has(row));
  if (data.length < 3) return { evident, doubtful };
  const [first, last] = [data[0], data.at(-1)] as [Row, Row];
  const [isLabelled, hasColon] = [hintOf(last)?.label === "bare", /[:：]/.test(nameOf(last))];
  const block = closingBlock(data, isLabelled);
  if (isLabelled || hasColon) (isLabelled || block.length > 1 ? evident : doubtful).push(...block);
  if (BALANCE.test(last.cells[0] ?? "") && data.every((row) => row === last || isTime(row.cells[0] ?? null)))
    evident.push(last);

  const all = Sums.of(data);
  if (hintOf(first)?.label === "none" && isNearSum(first, data.slice(1))) doubtful.push(first);
  for (const row of [last, first]) {
    const others = all.compare(row.cells, 0, true);
    if (
      (isAmount(nameOf(row)) && others.equal < 2) ||
      !isMostlyEqual(others) ||
      others.weight < (others.rows > 2 ? 3 : 5)
    )
      continue;
    // Where entries cancel out, one that is repeated is the sum of the rest.
    const isRepeat = data.some((other) => other !== row && isMostlyEqual(Sums.of([other]).compare(row.cells, 0)));
    if (others.digits < 2 || isRepeat) continue;
    // A statement's closing balance is the sum of its opening one and its entries.
    if (row === last && BALANCE.test(first.text) && BALANCE.test(last.text)) evident.push(first, last);
    else (others.equal > 1 && others.weight > 5 && others.rows > 2 ? evident : doubtful).push(row);
    break;
  }
  return { evident, doubtful };
}

/** The last row, if it is a total of which the rows that are left add up to a multiple. With so few, it is their mean. */
export function overcounted(rows: readonly Row[], totals: ReadonlySet<Row>): Row | undefined {
  const last = rows.at(-1);
  if (!last || totals.size !== 1 || !totals.has(last)) return undefined;
  const sums = Sums.of(rows.slice(0, -1));
  const isMultiple = (times: number) => {
    const share = sums.times(1 / times).compare(last.cells, 0);
    return sums.rows > times && isMostlyEqual(share) && share.weight > 1;
  };
  return LEVELS.some(isMultiple) ? last : undefined;
}

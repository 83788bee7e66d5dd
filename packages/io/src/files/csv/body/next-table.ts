import { loosely } from "../../match-columns.js";
import type { HeadRow } from "../header/head.js";
import type { Row } from "../rows/row-cursor.js";
import { flawOf, hasNames, isValue, isWordy, usedCells } from "../rows/row-kinds.js";
import { hasLabel } from "../totals/total-labels.js";
import { type ColumnKinds, formOf, isVoid, isWord } from "./column-kinds.js";

/** The lines between two rows. */
export interface Gap {
  readonly hasBlank?: boolean;
  readonly hasComment?: boolean;
}

interface Above {
  readonly header: HeadRow;
  readonly kinds: ColumnKinds;
  readonly gap: Gap | undefined;
  /** Whether the table has gone on after a gap before. */
  readonly hasLooseRows: boolean;
}

/** A load refuses what is not `sure`, and `discover` asks about what is only `possible`. */
export type Verdict = "sure" | "likely" | "possible";

const caseOf = (name: string | null): string =>
  /^\p{Lu}\P{Ll}*$/u.test(name ?? "") ? "upper" : /^\p{Lu}/u.test(name ?? "") ? "title" : "lower";
/** What people write in place of a number. */
const STAND_IN = /^(pending|tb[adc]|free|error|invalid|void|cancell?ed|refunded|waived|(un)?paid|not? .*)$/i;

/** Whether a row has a value in another form than its column's one, such as `400` below `10.00` and `20.00`. */
const breaksForm = ({ cells }: Row, { forms, rows }: ColumnKinds): boolean =>
  cells.some((cell, at) => {
    const [form, other] = forms[at] ?? [];
    return (
      rows > 1 &&
      (form === 2 || form === "time") &&
      other === undefined &&
      isValue(cell) &&
      formOf(cell as string) !== form
    );
  });

/**
 * Whether a row is the header of another table. To end a table by mistake would lose its other rows, so what may as well
 * be a bad row is never `sure`. While the next row is `unseen`, any answer means that it may be.
 */
export function judgeHeader(
  row: Row,
  next: Row | undefined | "unseen",
  { header, kinds, gap, hasLooseRows }: Above,
): Verdict | undefined {
  const { names } = header;
  const cells = row.cells.slice(0, usedCells(row.cells));
  const isSection = gap?.hasComment && (gap.hasBlank || header.isCommented);
  if (cells.length === 0 || isValue(cells[0] ?? null) || cells.slice(1).some(isVoid)) return undefined;
  const hasValues = names.some((_, at) => kinds.hasValues(at));
  if (!gap && (!hasValues || flawOf(row, names))) return undefined;
  // Years and months are names too, if the table above has the same.
  const hasSameNames = cells.length === usedCells(names) && cells.slice(1).every((cell, at) => cell === names[at + 1]);
  if (header.text !== "" && cells.length > 2 && hasSameNames && !isWordy(row)) return gap ? "sure" : "possible";
  /** A year or a day is a name above a column that has none. */
  const isName = (cell: string | null, at: number) => {
    const form = isValue(cell) ? formOf(cell as string) : "word";
    return form === "word" || (typeof form === "string" && kinds.hasValues(at) && !kinds.forms[at]?.has(form));
  };
  const isNames = flawOf(row, names) ? hasNames(row) : cells.every(isName);
  if (isNames ? !isWordy(row) && hasLabel(row, names) : !isSection || hasLabel(row, names)) return undefined;

  if (flawOf(row, names)) {
    if (isSection || next === "unseen") return "sure";
    if (!next || !flawOf(next, names) || usedCells(next.cells) > row.cells.length) return undefined;
    return next.cells.length >= cells.length && !isWordy(next) ? "sure" : "likely";
  }

  const known = new Set(header.text === "" ? [] : names.filter(Boolean).map(loosely));
  const shared = cells.filter((cell) => known.has(loosely(cell ?? ""))).length;
  const words = cells.filter((cell, at) => kinds.hasValues(at) && isWord(cell)).length;
  const isAboveValues = next === "unseen" || (next !== undefined && !isWordy(next));
  if (!gap || (isNames && !isWordy(row))) {
    if (!isAboveValues || (words === 0 && isWordy(row)) || cells.some((cell) => STAND_IN.test(cell ?? "")))
      return undefined;
    if (next === "unseen" || (gap && !isWordy(row))) return isSection ? "sure" : "possible";
    // With no gap to set it off, it must be written as the header is, and differ from a row with one bad value.
    const cases = cells.filter(isWord).map(caseOf);
    const isAlike = cases.every((each) => names.some((name) => caseOf(name) === each));
    const isDistinct = words > 1 || !cases.includes("lower") || breaksForm(next as Row, kinds);
    return shared > 0 || (isAlike && isDistinct && new Set(cells).size === cells.length) ? "possible" : undefined;
  }
  if (isSection && (words > 0 || (kinds.rows === 0 && isWordy(row) && isAboveValues))) return "sure";
  if (words > 0 && shared > 0) return "sure";
  if (words > 0 && next && !hasLooseRows && words * kinds.rows > 1) return "likely";
  if (words > 0) return judgeHeader(row, next, { header, kinds, gap: undefined, hasLooseRows });
  return !hasValues && isWordy(row) && (isSection || (shared > 0 && names.length > 1)) ? "likely" : undefined;
}

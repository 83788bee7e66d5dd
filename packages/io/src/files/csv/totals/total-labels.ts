// What a row shows by itself of being a row of totals.
import { type ColumnKinds, isVoid } from "../body/column-kinds.js";
import type { Cells, ParsedRow } from "../rows/parse-rows.js";
import { flawOf, isTime, usedCells } from "../rows/row-kinds.js";
import { isAmount } from "./sums.js";

/** A label is looked for in so many cells, and past the last that has a name. */
export const LABEL_CELLS = 10;

/** A pattern with no escaped letter, which then matches in either case. */
export const anyCase = (source: string): string =>
  source.replace(/[a-zа-я]/gi, (letter) => `[${letter.toLowerCase()}${letter.toUpperCase()}]`);

/** Every label starts or ends in one of these ways, which are quick to look for. */
export const LABEL_START: string = `(?:${anyCase("tota|su(?:mm?(?:a|e)?(?![^ -@\t\r\n|])|b.?tot)|grand.?t|gesamt|insges|zwischens|итого|всего|[合总總][計计]")})`;
export const LABEL_END: string = `(?:${anyCase(" total")}|[合总總][計计])`;

const WORD = "totals?|totale|totales|totaal|totalt|sum|summe|summa|suma|gesamt|insgesamt|итого|всего|[合总總][計计]";
/** No firm is called so. */
const PLAIN = new RegExp(
  `^(?:(?:grand|sub)[ -]?totals?:?|gesamt(?:summe|ergebnis)|zwischensumme|total g[eé](?:n[eé])?ral)$|^(?:${WORD})\\s?[:：]`,
  "i",
);
const BARE = new RegExp(`^(?:${WORD})(?:$| [-–—] | (?:of|for) | \\()|^[合总總][計计]`, "i");
const PART = new RegExp(`^(?:${WORD}|(?:grand|sub)[ -]?totals?) `, "i");
const OF_GROUP = new RegExp(`${LABEL_END}$`);
const MAY_HAVE_LABEL = new RegExp(`${LABEL_START}|${LABEL_END}`);

export interface Hint {
  /**
   * `plain` is as in `Grand total` and `Total: Account`, `bare` as in `Total` and `Europe Total`, and `part` as in
   * `Total Energies`. With `none`, the cell that would name the row is empty.
   */
  readonly label: "plain" | "bare" | "part" | "none";
  /** The place of that cell. */
  readonly at: number;
  /** Whether nothing comes before it. */
  readonly isLeading: boolean;
  /** How many cells are empty that other rows always fill. */
  readonly lacks: number;
  /** Whether the label stands where no row of data could have it. */
  readonly isMisplaced: boolean;
}

function labelIn(row: ParsedRow, named: number): Pick<Hint, "label" | "at" | "isLeading"> | undefined {
  if (!MAY_HAVE_LABEL.test(row.text)) return undefined;
  const first = row.cells.findIndex((cell) => !isVoid(cell));
  for (const [at, found] of row.cells.entries()) {
    if (!found || (at >= LABEL_CELLS && at < named)) continue;
    const [cell, isLeading] = [found.trim(), at === first];
    if (PLAIN.test(cell)) return { label: isLeading ? "plain" : "bare", at, isLeading };
    if (BARE.test(cell) || (isLeading && OF_GROUP.test(cell))) return { label: "bare", at, isLeading };
    if (isLeading && PART.test(cell)) return { label: "part", at, isLeading };
  }
  return undefined;
}

export const hasLabel = (row: ParsedRow, names: readonly string[]): boolean =>
  labelIn(row, usedCells(names)) !== undefined;

/** The first cell that is not a time names a row. A report puts its period before that, also in a row of totals. */
export const keyOf = (cells: Cells): number => cells.findIndex((cell) => !isTime(cell));

/** Undefined for a row that is surely not one of totals. */
export function hintOf(row: ParsedRow, names: readonly string[], kinds: ColumnKinds): Hint | undefined {
  const { cells } = row;
  const found = labelIn(row, usedCells(names));
  const at = found?.at ?? keyOf(cells);
  if (!found && (at < 0 || !isVoid(cells[at]) || kinds.filled(at) < 0.5 || flawOf(row, names))) return undefined;
  if (row.isBroken || !(cells.some(isAmount) || (found?.label === "plain" && kinds.hasValues(at)))) return undefined;
  if (!found) return { label: "none", at, isLeading: false, lacks: 1, isMisplaced: false };
  const lacks = names.filter((_, place) => isVoid(cells[place]) && kinds.filled(place) === 1).length;
  const isOutside = at >= usedCells(names) && kinds.filled(at) === 0 && (lacks > 0 || isVoid(cells[0]));
  const isShort = cells.length < usedCells(names);
  const isMisplaced = isOutside || (found.isLeading && found.label !== "part" && (isShort || kinds.hasValues(at)));
  return { ...found, lacks, isMisplaced };
}

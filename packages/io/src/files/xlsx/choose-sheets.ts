import { didYouMean, listNames, preview } from "@segmentstream/errors";
import { fileError } from "../file-error.js";
import { nameMatcher } from "../glob.js";
import { matchColumns } from "../match-columns.js";
import type { ReadSession } from "../read-session.js";
import { CellSpeller } from "./cell-speller.js";
import { sheetRows } from "./sheet-rows.js";
import type { Workbook, Worksheet } from "./workbook.js";

const HEAD_ROWS = 100;
const MOST_FACTS = 20;
const FRONT_MATTER =
  /^(cover( ?(sheet|page))?|title( page)?|(table of )?contents|index|read ?me|about|info(rmation)?|notes|instructions|metadata|deckblatt|inhalt|sommaire|portada)$/i;

export interface ChosenSheets {
  readonly sheets: readonly Worksheet[];
  /** The names of others that might have been meant. */
  readonly others: readonly string[];
}

/** Those that the option names. Without it, the one that has the declared header, or else the first table that is no cover. */
export async function chooseSheets(workbook: Workbook, session: ReadSession): Promise<ChosenSheets> {
  const { sheet: pattern } = session.options;
  if (pattern !== undefined) return { sheets: await sheetsNamed(pattern, workbook, session), others: [] };
  const visible = workbook.sheets.filter(({ isHidden }) => !isHidden);
  const first = (visible[0] ?? workbook.sheets[0]) as Worksheet;
  if (visible.length < 2) return { sheets: [first], others: [] };

  const heads = new Map<Worksheet, string[][]>();
  for (const sheet of visible) heads.set(sheet, await headOf(workbook, sheet, session));
  const having = (test: (rows: string[][]) => boolean) => visible.filter((sheet) => test(heads.get(sheet) ?? []));
  const declared = having((rows) => rows.some((row) => hasDeclaredNames(row, session)));
  if (declared.length === 1) return { sheets: declared, others: [] };
  if (declared.length > 1) throw ambiguous(workbook, declared, "the declared columns");
  const used = having((rows) => rows.length > 0);
  const tables = having((rows) => tableIn(rows).length > 1);
  const named = tables.filter(({ name }) => !FRONT_MATTER.test(name.trim()));
  const meant = named.filter((sheet) => !isFactList(heads.get(sheet)));
  // `discover` proposes the first. A source with no header to go by would leave the others' rows out.
  if (meant.length > 1 && (session.raw || session.declared)) throw ambiguous(workbook, meant, "a table");
  const chosen = meant[0] ?? named[0] ?? tables[0] ?? used[0] ?? first;
  return { sheets: [chosen], others: used.filter((sheet) => sheet !== chosen).map(({ name }) => name) };
}

const ambiguous = ({ archive }: Workbook, sheets: readonly Worksheet[], what: string): Error =>
  fileError(archive.file, {
    code: "ambiguous_file",
    what: `the sheets ${listNames(sheets.map(({ name }) => name))} all have ${what}.`,
    remedy: `Name one, as in sheet: ${preview(sheets[0]?.name)}, or several with a glob, as in sheet: "*".`,
    option: "sheet",
  });

const tableIn = (rows: readonly string[][]): string[][] => rows.filter((row) => row.filter(Boolean).length > 1);

/** A few pairs such as `Author, Al`. A table of two columns mostly has numbers or dates all the way down one of them. */
function isFactList(rows: readonly string[][] = []): boolean {
  const [, ...pairs] = tableIn(rows).map((row) => row.filter(Boolean));
  if (pairs.length > MOST_FACTS || pairs.some((pair) => pair.length > 2)) return false;
  return ![0, 1].some((at) => pairs.every((pair) => /^\P{L}+$/u.test(pair[at] as string)));
}

/** A glob leaves out the sheets that are hidden or empty. */
async function sheetsNamed(pattern: string, workbook: Workbook, session: ReadSession): Promise<Worksheet[]> {
  const exact = workbook.sheets.find(({ name }) => name === pattern);
  if (exact) return [exact];
  const names = workbook.sheets.map(({ name }) => name);
  const matches = await nameMatcher(pattern, names);
  const found: Worksheet[] = [];
  for (const sheet of workbook.sheets)
    if (!sheet.isHidden && matches(sheet.name) && (await headOf(workbook, sheet, session)).length > 0)
      found.push(sheet);
  if (found.length > 0) return found;
  throw fileError(workbook.archive.file, {
    code: "file_not_found",
    what: `it has no sheet ${preview(pattern)}.${didYouMean(pattern, names)} It has ${listNames(names)}.`,
    remedy: "Give a sheet's name as its tab shows it.",
    option: "sheet",
  });
}

async function headOf(workbook: Workbook, sheet: Worksheet, { options }: ReadSession): Promise<string[][]> {
  const { spell } = new CellSpeller(workbook, await workbook.lookups(), options);
  const head: string[][] = [];
  for await (const rows of sheetRows(workbook, sheet, spell)) {
    for (const { cells } of rows) head.push(Array.from(cells, (cell) => cell ?? ""));
    if (head.length >= HEAD_ROWS) break;
  }
  return head.slice(0, HEAD_ROWS);
}

function hasDeclaredNames(row: readonly string[], session: ReadSession): boolean {
  const declared = session.raw ? [] : [...matchColumns(row, session)].filter(([name]) => !session.isInferred(name));
  return declared.length > 0 && declared.every(([, positions]) => positions.length > 0);
}

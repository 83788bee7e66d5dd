import { preview } from "@segmentstream/errors";
import { fileError } from "../../file-error.js";
import type { Text } from "../../text/read-text.js";
import { tablesIn } from "../header/find-tables.js";
import type { HeadRow } from "../header/head.js";
import { type Row, withoutLineEnd } from "../rows/row-cursor.js";
import type { SortedRow, TableEnd } from "./table-body.js";

const MOST_LINES = 10;

const shown = (row: Row): string => preview(withoutLineEnd(row));

/** The option that names the table with this header. */
export async function tableOption(text: Text, header: HeadRow): Promise<string> {
  const tables = [...tablesIn(await text.head(), undefined)];
  return `table: ${Math.max(tables.filter(({ start }) => start.line <= header.line).length, 1)}`;
}

function alsoLines({ file }: Text, others: readonly Row[]): string {
  const lines = others.slice(0, MOST_LINES).map(({ line }) => file.sheet?.rowOf(line) ?? line);
  const more = others.length > MOST_LINES ? ` and ${others.length - MOST_LINES} more` : "";
  return others.length === 0 ? "" : `, as ${others.length > 1 ? "are lines" : "is line"} ${lines.join(", ")}${more}`;
}

function aboutTotals(text: Text, rows: readonly Row[], what: string, remedy: string): Error {
  const [first, ...others] = rows as [Row, ...Row[]];
  return fileError(text.file, {
    code: "not_data",
    line: first.line,
    what: `${shown(first)} ${what}${alsoLines(text, others)}.`,
    remedy,
    option: "totals",
  });
}

export const rowsOfTotals = (text: Text, rows: readonly Row[]): Error =>
  aboutTotals(
    text,
    rows,
    "is a row of totals",
    'Set totals: "skip" to leave such rows out, or totals: "keep" to load them as data.',
  );

/** In the remedy where only the file's owner can tell, so that `discover` must not choose. */
export const FOR_DISCOVER = "For discover, that is";

export const doubtfulTotals = (text: Text, rows: readonly Row[]): Error =>
  aboutTotals(
    text,
    rows,
    "may be a total, since it is as much as other rows together",
    `Set totals: "skip" if it is a total, or totals: "keep" if it is data. ${FOR_DISCOVER} --totals skip or --totals keep.`,
  );

export const doubtAbout = ({ file }: Text, row: Row): string =>
  `${file.name}, line ${file.sheet?.rowOf(row.line) ?? row.line}: ${shown(row)} may be a total or data. It is left out.`;

export const hiddenTotals = (text: Text, total: Row): Error =>
  aboutTotals(
    text,
    [total],
    "is a total, but the other rows add up to a multiple of it, so some of them must be subtotals",
    'Export the table without subtotals, or set totals: "keep" and leave them out in a model.',
  );

export const titleAmongRows = ({ file }: Text, row: Row): Error =>
  fileError(file, {
    code: "not_data",
    line: row.line,
    what: `${shown(row)} seems to be a title, so the rows below it may be another table's.`,
    remedy: `If they belong to the same table, set notes: "skip". ${FOR_DISCOVER} --notes skip. Otherwise give them a header of their own.`,
    option: "notes",
  });

export const rowOfUnits = ({ file }: Text, row: Row): Error =>
  fileError(file, {
    code: "not_data",
    line: row.line,
    what: `${shown(row)} seems to describe the columns, since it has words only above numbers and dates.`,
    remedy: 'Set notes: "skip" to leave it out, or notes: "keep" to load it as data.',
    option: "notes",
  });

export async function repeatedHeader(text: Text, header: HeadRow, { row, isSetOff }: SortedRow): Promise<Error> {
  const either = 'repeatedHeaders: "skip" to leave such rows out, or repeatedHeaders: "keep" to load them as data.';
  return fileError(text.file, {
    code: "not_data",
    line: row.line,
    what: isSetOff ? "another table with the same header begins here." : "the header is repeated.",
    remedy: isSetOff
      ? `Set ${await tableOption(text, header)} to read only the one above, or repeatedHeaders: "skip" to read them as one.`
      : `Set ${either}`,
    option: isSetOff ? "table" : "repeatedHeaders",
  });
}

export async function anotherTable(text: Text, header: HeadRow, { row, follows, verdict }: TableEnd): Promise<Error> {
  const stop = follows === "table" ? await tableOption(text, header) : 'notes: "skip"';
  const flags = verdict === "possible" ? ` ${FOR_DISCOVER} --${stop.replace(":", "")} or --table only.` : "";
  return fileError(text.file, {
    code: "not_data",
    line: row.line,
    what: `${shown(row)} seems to begin ${follows === "table" ? "another table" : "the notes below the table"}.`,
    remedy: `Set ${stop} to stop before it, or table: "only" if the same table goes on.${flags}`,
    option: follows === "table" ? "table" : "notes",
  });
}

export const endOfTable = async (text: Text, header: HeadRow, { row }: TableEnd): Promise<string> =>
  `${text.file.name}, line ${row.line}: another table begins with ${shown(row)}, so the rest of the file is not read. Set ${await tableOption(text, header)} to say that this is meant.`;

// The options that say which rows of a CSV file are its data.
import { listNames, PipelineError } from "@segmentstream/errors";
import { FOR_DISCOVER } from "../files/csv/body/structure-errors.js";
import { chosenTable, skippedTitles, tablesIn } from "../files/csv/header/find-tables.js";
import { below, HEAD_RECORDS, type HeadRow, headRows, take } from "../files/csv/header/head.js";
import { looksLikeData, placeName } from "../files/csv/header/headless.js";
import { isValue, usedCells } from "../files/csv/rows/row-kinds.js";
import { hasLabel } from "../files/csv/totals/total-labels.js";
import { fileError } from "../files/file-error.js";
import type { FromFilesOptions } from "../files/options.js";
import type { Text } from "../files/text/read-text.js";

const MOST_NAMED_TABLES = 50;

interface Layout {
  readonly options: FromFilesOptions;
  readonly notes: readonly string[];
}

const headersOf = ({ names }: HeadRow): string[] => names.slice(0, usedCells(names));

/** A column with no header is named by its place, unless the first rows have nothing in it. */
function readableHeaders(head: string, header: HeadRow): string[] {
  const { names, delimiter } = header;
  const rows = names.includes("") ? [...take(headRows(head, delimiter, below(header)), HEAD_RECORDS)] : [];
  const isFilled = (at: number) => rows.some((row) => row.cells[at] && !hasLabel(row, names));
  const headers = names.map((name, at) => name || (isFilled(at) ? placeName(at) : ""));
  return headers.slice(0, usedCells(headers));
}

/** From the beginning of the first file. Undefined if it has no rows. */
export function proposeTable(
  head: string,
  text: Text,
  given: FromFilesOptions,
): (Layout & { readonly headers: readonly string[] }) | undefined {
  const headed = chosenTable(head, text, given);
  if (!headed) return undefined;
  const isData = headed.row.names.every((name) => name === "" || isValue(name)) || looksLikeData(head, headed.row);
  const header = given.header ?? !isData;
  const table = header ? headed : (chosenTable(head, text, { ...given, header }) ?? headed);
  const { row, delimiter, titles } = table;
  const all = given.table === "only" ? [] : [...take(tablesIn(head, given.delimiter, header), MOST_NAMED_TABLES)];
  // A report that has comments repeats its table for another period. Without them, this may be the rest of the data.
  const twin = all.find((other) => other.row.line > row.line && String(other.row.names) === String(row.names));
  if (twin && header && !twin.row.isCommented && (given.table ?? given.repeatedHeaders) === undefined) {
    throw fileError(text.file, {
      code: "not_data",
      line: twin.row.line,
      what: "another table with the same header begins here.",
      remedy: "Discover with --repeated-headers skip to read them as one, or with --table 1 to read only the first.",
      option: "repeatedHeaders",
    });
  }
  const others = all.flatMap((other, index) =>
    other.row.line === row.line
      ? []
      : `Table ${index + 1}, at line ${other.row.line}, has ${listNames(headersOf(other.row))}. For that one, discover with --table ${index + 1}.`,
  );
  const isGuess = !header && given.header === undefined;
  const notes = [
    titles > 0 && header && skippedTitles(table),
    isGuess &&
      `Line ${row.line} looks like data, so the columns are named by their places. Rename them as you like. If it is a header, discover with --header.`,
    ...others,
  ];
  return {
    headers: header ? readableHeaders(head, row) : row.names.map((_, index) => placeName(index)),
    options: {
      ...(delimiter !== given.delimiter && delimiter !== "," && { delimiter }),
      ...(isGuess && { header }),
      ...(others.length > 0 && given.table === undefined && table.next?.verdict !== "possible" && { table: 1 }),
    },
    notes: notes.filter((note) => note !== false),
  };
}

/** What leaves out the rows that the reader refuses for want of each option. */
const LEAVING_OUT = { totals: "skip", repeatedHeaders: "skip", notes: "skip", table: 1 } as const;

/** Reads the files, and again with each option that the reader asks for. */
export async function withLayout<Result>(
  given: FromFilesOptions,
  read: (options: FromFilesOptions) => Promise<Result>,
): Promise<Layout & { readonly result: Result }> {
  let options: FromFilesOptions = {};
  const notes: string[] = [];
  for (;;) {
    try {
      return { result: await read({ ...given, ...options }), options, notes };
    } catch (error) {
      if (!PipelineError.is(error) || error.remedy.includes(FOR_DISCOVER)) throw error;
      const option = error.subject.option as keyof typeof LEAVING_OUT;
      if (!Object.hasOwn(LEAVING_OUT, option) || (options[option] ?? given[option]) !== undefined) throw error;
      options = { ...options, [option]: LEAVING_OUT[option] };
      notes.push(error.message.replace(/See the option .*$/, `The option ${option} leaves that out.`));
    }
  }
}

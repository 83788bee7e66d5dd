import { plural } from "@segmentstream/errors";
import { fileError } from "../../file-error.js";
import type { FromFilesOptions } from "../../options.js";
import { HEAD_BYTES, type Text } from "../../text/read-text.js";
import type { Verdict } from "../body/next-table.js";
import { TableBody } from "../body/table-body.js";
import { findTable, type Table } from "./find-table.js";
import { below, type HeadRow, headRows, type Start, TOP } from "./head.js";

export interface PlacedTable extends Table {
  /** Where its titles begin. */
  readonly start: Start;
  /** The table after it. */
  readonly next: NextTable | undefined;
}

interface NextTable extends Start {
  readonly verdict: Verdict;
}

/** The tables that begin in a file's head. */
export function* tablesIn(head: string, delimiter: string | undefined, hasHeader = true): Generator<PlacedTable> {
  for (let start: Start | undefined = TOP; start; ) {
    const table = findTable(head, delimiter, start, hasHeader);
    if (!table) return;
    const next = startOfNext(head, table.row);
    yield { ...table, start, next };
    start = next;
  }
}

/** Comments belong to the table below them. */
function startOfNext(head: string, header: HeadRow): NextTable | undefined {
  const body = new TableBody(header, { table: 1 });
  let start = below(header);
  for (const row of headRows(head, header.delimiter, start)) {
    if (body.add(row).some(({ kind }) => kind !== "filler")) start = below(row);
    if (body.end) break;
  }
  if (!body.end) body.finish();
  return body.end?.follows === "table" ? { ...start, verdict: body.end.verdict } : undefined;
}

/** The table that the option `table` names, or else the first. Undefined if the file has no rows. */
export function chosenTable(head: string, { file }: Text, options: FromFilesOptions): PlacedTable | undefined {
  const wanted = typeof options.table === "number" ? options.table : 1;
  let count = 0;
  for (const table of tablesIn(head, options.delimiter, options.header !== false)) if (++count === wanted) return table;
  if (count === 0) return undefined;
  throw fileError(file, {
    code: "invalid_file",
    what: `it has no table ${wanted}, but ${plural(count, "table")}${head.length > HEAD_BYTES ? ` in its first ${HEAD_BYTES / 1000} kB` : ""}.`,
    remedy: '"segmentstream discover" lists the tables of a file.',
    option: "table",
  });
}

export const skippedTitles = ({ row, titles }: Table, what = "header"): string =>
  `The ${what} is taken to be line ${row.line}, below ${plural(titles, "row")} that will be skipped.`;

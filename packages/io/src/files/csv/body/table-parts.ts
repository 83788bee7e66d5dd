// The one walk through a CSV table, for a load and for a survey alike.
import type { FromFilesOptions } from "../../options.js";
import type { Text } from "../../text/read-text.js";
import type { HeadRow } from "../header/head.js";
import { cursorsBelow } from "../rows/read-rows.js";
import { type Row, RowCursor, type Run } from "../rows/row-cursor.js";
import { flawOf, isWordy } from "../rows/row-kinds.js";
import type { RowPattern } from "../rows/row-pattern.js";
import { findTotals } from "../totals/find-totals.js";
import { outweighs, standsOut } from "../totals/summary-rows.js";
import { hasLabel, hintOf } from "../totals/total-labels.js";
import type { ColumnKinds } from "./column-kinds.js";
import {
  anotherTable,
  doubtAbout,
  doubtfulTotals,
  endOfTable,
  hiddenTotals,
  repeatedHeader,
  rowOfUnits,
  rowsOfTotals,
  titleAmongRows,
} from "./structure-errors.js";
import { type SortedRow, TableBody } from "./table-body.js";
import { isUnitsRow } from "./units-row.js";

/** `end` says that the rest of the file is not the table's. */
export type Part = SortedRow | ({ readonly kind: "run" } & Run) | { readonly kind: "end" };

export interface Walk {
  readonly options: FromFilesOptions;
  /** Of the rows that need not be parsed, at present. */
  usual(kinds: ColumnKinds): RowPattern | undefined;
  warn?(message: string): void;
}

/** In a larger file, a row among others whose name only begins with Total is not worth adding all the rows up. */
const SMALL_BYTES = 4 * 2 ** 20;
/** With no label to go by, the rows of a tiny file are added up, and those of a larger one if its last row stands out. */
const [TINY_BYTES, REPORT_BYTES] = [4096, 2 ** 20];
const MOST_WAITING = 1000;

async function* partsOf(text: Text, header: HeadRow, body: TableBody, usual: Walk["usual"]): AsyncGenerator<Part> {
  for await (const cursor of cursorsBelow(text, header)) {
    while (!body.end) {
      const pattern = body.isSteady && usual(body.kinds);
      const run = pattern && cursor.skip(pattern);
      if (run) yield { kind: "run", ...run };
      const row = cursor.next();
      if (!row) break;
      for (const part of body.add(row)) yield part;
    }
    if (body.end) return;
  }
  yield* body.finish();
}

async function* dataRows(text: Text, header: HeadRow, options: FromFilesOptions): AsyncGenerator<Row> {
  for await (const part of partsOf(text, header, new TableBody(header, options), () => undefined))
    if (part.kind === "data") yield part.row;
}

/** The text below a header, in order. Totals and repeated headers are filler if they are skipped, and otherwise refused. */
export async function* tableParts(text: Text, header: HeadRow, { options, usual, warn }: Walk): AsyncGenerator<Part> {
  const body = new TableBody(header, options);
  const hintFor = (part: Part) =>
    part.kind === "data" && options.totals !== "keep" ? hintOf(part.row, header.names, body.kinds) : undefined;
  const isRow = (part: Part) => part.kind === "data" && !flawOf(part.row, header.names);
  /** Their lines, once the whole table has been read for them. */
  let totals: ReadonlySet<number> | undefined;
  /** A total with no label looks like the usual rows, which are passed over. */
  let needsEachRow = options.totals === "skip";
  let hasData = false;
  let top: Row[] = [];
  /** The first rows, if one of units is above them. Others may then follow. */
  let belowUnits: Row[] | undefined;
  let last: Row | undefined;
  /** The last rows that were passed over. */
  let passed = "";

  async function settleTotals(waiting: Part[], isLast: boolean): Promise<void> {
    if (!hasData) settleUnits(waiting);
    const data = waiting.filter((part) => isRow(part) || hintFor(part));
    const mayHaveTotals = data.some((part, index) => {
      const hint = hintFor(part);
      if (!hint || (!hasData && index === 0) || (isLast && index === data.length - 1)) return hint;
      const isTelling = hint.label !== "part" || hint.lacks > 0 || hint.isMisplaced;
      return hint.label !== "none" && (isTelling || text.file.size < SMALL_BYTES);
    });
    if (!hasData) top = data.flatMap((part) => ("row" in part ? part.row : []));
    hasData ||= data.length > 0;
    // Rows that have been given cannot be taken back, so those to skip are looked for at once.
    if (!mayHaveTotals && options.totals !== "skip" && !(isLast && mayHideTotals())) return;
    const { evident, doubtful, overcounted } = await findTotals(dataRows(text, header, options), header, body.kinds);
    if (evident.length > 0 && options.totals !== "skip") throw rowsOfTotals(text, evident);
    if (doubtful.length > 0 && !options.totals) throw doubtfulTotals(text, doubtful);
    if (overcounted) throw hiddenTotals(text, overcounted);
    if (doubtful[0]) warn?.(doubtAbout(text, doubtful[0]));
    const skipped = [...evident, ...doubtful];
    totals = new Set(skipped.map(({ line }) => line));
    const isLoneInLarge = skipped.length === 1 && text.file.size >= SMALL_BYTES;
    needsEachRow = !isLoneInLarge && skipped.some((row) => !hasLabel(row, header.names));
  }
  /** Whether to add up a table in which no label or empty name points to a total. */
  function mayHideTotals(): boolean {
    if (options.totals || !last) return false;
    if (text.file.size < REPORT_BYTES) return text.file.size < TINY_BYTES || standsOut(last, top, body.kinds);
    // Numbers that grow, as a balance or a counter does, outweigh the first rows but not the one before.
    const line = passed.slice(passed.lastIndexOf("\n", passed.length - 2) + 1);
    const before = new RowCursor(line, header.delimiter).next();
    return outweighs(last, [...top, ...Array(before ? 2 : 0).fill(before)]);
  }
  /** Called with the first rows. */
  function settleUnits(waiting: Part[]): void {
    const [first, ...others] = waiting.filter((part): part is SortedRow => isRow(part));
    const rows = others.filter((part) => !hintFor(part) && !isWordy(part.row)).map(({ row }) => row);
    if (!first || options.notes === "keep" || header.text === "" || !isUnitsRow(first.row, rows)) return;
    if (!options.notes) throw rowOfUnits(text, first.row);
    belowUnits = rows;
  }
  const isSkipped = (row: Row) => totals?.has(row.line) || (belowUnits && isUnitsRow(row, belowUnits));
  const sorted = (part: Part): Part =>
    part.kind === "data" && isSkipped(part.row) ? { kind: "filler", row: part.row } : part;

  // A row that may be a total waits for the next, since it counts for more if it is the last.
  const waiting: Part[] = [];
  for await (const part of partsOf(text, header, body, (kinds) =>
    needsEachRow || belowUnits ? undefined : usual(kinds),
  )) {
    if (part.kind === "header" && options.repeatedHeaders !== "skip") throw await repeatedHeader(text, header, part);
    if (part.kind === "data" && part.isTitle && !options.notes && options.table === undefined)
      throw titleAmongRows(text, part.row);
    waiting.push(part);
    if (part.kind === "data") last = part.row;
    if (part.kind === "run") passed = part.text;
    const isSettling = part.kind === "run" || (isRow(part) && body.kinds.isComplete && !hintFor(part));
    if (!isSettling && waiting.length < MOST_WAITING) continue;
    if (!totals && waiting.length > 1) await settleTotals(waiting, false);
    for (const each of waiting.splice(0)) yield sorted(each);
  }
  if (body.end && body.end.verdict !== "sure" && options.table === undefined)
    throw await anotherTable(text, header, body.end);
  if (!totals) await settleTotals(waiting, true);
  yield* waiting.map(sorted);
  if (!body.end) return;
  if (options.table === undefined) warn?.(await endOfTable(text, header, body.end));
  yield { kind: "end" };
}

import { messageOf, preview } from "@segmentstream/errors";
import {
  type FileRecord,
  type Hint,
  MAX_WAITING,
  type RecordFinder,
  type RejectedRecord,
} from "../dead-letters/rejected-record.js";
import { fileError, unreadable } from "../file-error.js";
import type { ReadSession } from "../read-session.js";
import type { Input } from "../scan.js";
import { recordTooLong, type Text } from "../text/read-text.js";
import { countLines } from "../text/strings.js";
import type { SortedRow } from "./body/table-body.js";
import { tableParts } from "./body/table-parts.js";
import type { Header } from "./header/find-header.js";
import { PlainCells, type SuspectBudget } from "./plain-cells.js";
import { longRow, recordFinder } from "./record-finder.js";
import { unclosedQuote } from "./rows/read-rows.js";
import { withoutLineEnd } from "./rows/row-cursor.js";
import { type Flaw, flawOf, isBlank, isLoneNote, STRAY_QUOTE } from "./rows/row-kinds.js";
import { TidyCopy, written } from "./tidy-copy.js";

export interface CsvInput extends Input {
  readonly plain: PlainCells;
  /** The position of each column, in the schema's order. An inferred one may have none. */
  readonly positions: readonly (number | undefined)[];
  /** How many rows DuckDB gives of it. */
  readonly rowCount: number;
}

/** Readies a table for DuckDB, in one walk that also finds its malformed rows and its plain columns. */
export async function csvInput(
  text: Text,
  header: Header,
  session: ReadSession,
  budget: SuspectBudget,
): Promise<CsvInput> {
  const { file } = text;
  const [plain, copy] = [new PlainCells(header, session, budget), new TidyCopy(text, header, session)];
  const hint: Hint = { format: "csv", header: written(header.names, header) };
  const malformed: RejectedRecord[] = [];
  /** The numbers of the records that DuckDB is not given. Each row that is not blank is a record. */
  const leftOut: number[] = [];
  let rowCount = 0;

  const walk = { options: session.options, usual: plain.usual, warn: (message: string) => session.warnOnce(message) };
  for await (const part of tableParts(text, header, walk)) {
    if (part.kind === "run") {
      copy.add(part.text);
      rowCount += part.count;
      continue;
    }
    const isKept = part.kind === "data" ? copy.isTidy(part.row) : "row" in part && part.row.text === header.lineEnd;
    if (!isKept && !copy.isBegun) await copy.begin();
    if (part.kind === "end") break;
    const { row } = part;
    const flaw = part.kind === "data" ? flawOf(row, header.names) : undefined;
    const record = () => ({ raw: withoutLineEnd(row), line: row.line, record: rowCount + leftOut.length });
    if (part.kind === "data" && !flaw) plain.add(row.cells, ++rowCount, record);
    else if (!isBlank(row)) leftOut.push(rowCount + leftOut.length + 1);
    if (isKept) copy.add(row.text);
    else if (part.kind === "data" && !flaw) copy.add(written(row.cells, header) + header.lineEnd);
    if (!flaw) continue;

    // Such a quote has most likely swallowed other rows, and where they start is anyone's guess.
    if (flaw === STRAY_QUOTE && countLines(row.text) > 1) throw unclosedQuote(text, row.line);
    if (!session.mayReject && !session.filtersBadRecords) throw malformedRow(text, header, part, flaw);
    malformed.push({ ...record(), reason: `the row ${flaw.what}.` });
    if (malformed.length > MAX_WAITING && file === session.next)
      for (const rejected of malformed.splice(0)) session.reject(file, hint, rejected);
  }

  const anyRow = () => recordFinder(text, header, leftOut);
  const suspects = (): RecordFinder => ({
    find: async (positions) => positions.map((position) => plain.suspects.get(position)?.record as FileRecord),
  });
  const finder = session.filtersBadRecords ? anyRow : suspects;
  return {
    file,
    path: copy.finish(),
    plain,
    positions: [...header.matches.values()].map(([position]) => position),
    rowCount,
    filtered: session.mayReject || session.filtersBadRecords ? { hint, malformed, leftOut, finder } : undefined,
    async placeOf(position) {
      const rows = anyRow();
      const [found] = await rows.find([position]).finally(rows.close);
      return { line: found?.line };
    },
    parseError: async (cause) =>
      /^Maximum line size/m.test(messageOf(cause))
        ? recordTooLong(file, await longRow(text, header))
        : unreadable(file, cause),
  };
}

function malformedRow(text: Text, header: Header, { row, isSetOff }: SortedRow, flaw: Flaw): Error {
  const what = `the row ${preview(withoutLineEnd(row))} ${header.text === "" ? flaw.what.replace("the header, which has", "the columns, which take") : flaw.what}.`;
  const [option, remedy] = isSetOff
    ? (["notes", 'If it is a note below the table, set notes: "skip" to leave it out.'] as const)
    : isLoneNote(row, header.names)
      ? (["notes", 'If it is a note or a heading, set notes: "skip" to leave such lines out.'] as const)
      : [undefined, flaw.remedy];
  return fileError(text.file, { code: "invalid_file", line: row.line, what, remedy, option });
}

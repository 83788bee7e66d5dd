import { messageOf, plural, preview } from "@segmentstream/errors";
import { filterText, type Syntax, type Verdict } from "../dead-letters/filter-text.js";
import type { FileRecord } from "../dead-letters/rejected-record.js";
import { fileError, unreadable } from "../file-error.js";
import type { ReadSession } from "../read-session.js";
import type { Input } from "../scan.js";
import { countLines, fromBytes } from "../text/bytes.js";
import { MAX_RECORD_BYTES, recordTooLong, type Text } from "../text/read-text.js";
import { csvRecords, recordChunks, Unfinished, unclosedQuote } from "./csv-records.js";
import type { Header } from "./find-header.js";
import { PlainCells } from "./plain-cells.js";

export interface CsvInput extends Input {
  readonly plain: PlainCells;
}

/** Readies a CSV file for DuckDB: as it is if it can be, and otherwise as a tidied copy that starts at the header. */
export async function csvInput(text: Text, header: Header, session: ReadSession): Promise<CsvInput> {
  const plain = new PlainCells(header, session);
  return {
    file: text.file,
    plain,
    ...(session.filtersBadRecords
      ? await filterText(text, syntaxOf(text, header), session)
      : { path: await tidyPath(text, header, plain, session) }),
    placeOf: async (wanted) => ({ line: (await findRecord(text, header, ({ record }) => record === wanted))?.line }),
    parseError: (error) => parseError(error, text, header),
  };
}

async function tidyPath(text: Text, header: Header, plain: PlainCells, session: ReadSession): Promise<string> {
  try {
    const inPlace = text.isVerbatim && header.offset === 0 && (await isTidy(text, header, plain));
    return inPlace ? session.scratch.literalPath(text.file) : await session.scratch.write(tidied(text, header, plain));
  } catch (error) {
    // Reading record by record meets the same one, and knows its line.
    if (error instanceof Unfinished) await findRecord(text, header, () => false);
    throw error;
  }
}

/** The chunks from the end of the header's line on. */
const below = (text: Text, header: Header) => recordChunks(text, header.layout, header.offset + header.text.length);

async function isTidy(text: Text, header: Header, plain: PlainCells): Promise<boolean> {
  if (header.layout.tidy(header.text) !== header.text) return false;
  for await (const chunk of below(text, header)) {
    chunk.used = plain.endOfTidy(chunk.text, 0);
    if (header.layout.recordAt(chunk.text, chunk.used)) return false;
  }
  return true;
}

async function* tidied(text: Text, header: Header, plain: PlainCells): AsyncGenerator<string> {
  const { layout } = header;
  yield layout.tidy(header.text);
  for await (const chunk of below(text, header)) {
    let done = "";
    for (;;) {
      const end = plain.endOfTidy(chunk.text, chunk.used);
      const record = layout.recordAt(chunk.text, end);
      done += chunk.text.slice(chunk.used, end);
      chunk.used = record?.end ?? end;
      if (!record) break;
      const tidy = layout.tidy(record.text);
      plain.add(tidy);
      done += tidy + layout.lineEnd;
    }
    yield done;
  }
}

function syntaxOf(text: Text, header: Header): Syntax {
  const { layout } = header;
  const checkRecord = (record: FileRecord): Verdict => {
    const tidy = layout.tidy(record.raw);
    const flaw = flawOf(tidy, header);
    // Such a quote has most likely swallowed other rows, and where they start is anyone's guess.
    if (flaw === STRAY_QUOTE && countLines(tidy) > 0) throw unclosedQuote(text, record.line);
    return flaw ? { reason: `the row ${flaw.what}.` } : tidy + layout.lineEnd;
  };
  return {
    hint: { format: "csv", header: fromBytes(header.text) },
    head: layout.tidy(header.text) + layout.lineEnd,
    async *records() {
      for await (const records of csvRecords(text, header)) yield records[0]?.record === 0 ? records.slice(1) : records;
    },
    checkRecords: (records) => records.map(checkRecord),
  };
}

const STRAY_QUOTE = {
  what: "has text after a closing quote",
  remedy: 'Inside quotes, write a quote twice: "5"" disk".',
};

/** Why DuckDB cannot parse a tidy record. */
function flawOf(record: string, { layout, names }: Header): typeof STRAY_QUOTE | undefined {
  const cells = layout.cellsOf(record);
  if (!cells) return STRAY_QUOTE;
  // Empty cells may follow the last.
  const isLonger = cells.findLastIndex(Boolean) >= names.length;
  if (!isLonger && cells.length >= names.length) return undefined;
  return {
    what: `has ${isLonger ? "more" : "fewer"} cells than the header, which has ${plural(names.length, "cell")}`,
    remedy: "Quote each cell that holds the separator, and remove rows that are not data, such as totals and notes.",
  };
}

async function findRecord(
  text: Text,
  header: Header,
  test: (record: FileRecord) => boolean,
): Promise<FileRecord | undefined> {
  for await (const records of csvRecords(text, header)) {
    const found = records.find(test);
    if (found) return found;
  }
  return undefined;
}

async function parseError(cause: unknown, text: Text, header: Header): Promise<Error> {
  const flawIn = ({ raw }: FileRecord) => flawOf(header.layout.tidy(raw), header);
  const isTooLong = /^Maximum line size/m.test(messageOf(cause));
  const record = await findRecord(text, header, (each) =>
    isTooLong ? each.raw.length >= MAX_RECORD_BYTES - 2 : each.record > 0 && flawIn(each) !== undefined,
  );
  if (isTooLong) return recordTooLong(text.file, record?.line);
  const flaw = record && flawIn(record);
  if (!flaw) return unreadable(text.file, cause);
  const what = `the row ${preview(fromBytes(record.raw))} ${flaw.what}.`;
  return fileError(text.file, { code: "invalid_file", line: record.line, what, remedy: flaw.remedy, cause });
}

import { isRecord } from "@segmentstream/schema/internal";
import type { ReadSession } from "../read-session.js";
import { Text } from "../text/read-text.js";
import type { JsonInput } from "./json-input.js";
import { jsonRecords } from "./json-records.js";
import { lastRecords } from "./last-records.js";
import type { Located, Paths } from "./locate.js";

const SAMPLE_ROWS = 256;
const TAIL_BYTES = 2 ** 20;

type Row = Record<string, unknown>;

/** See `Piece.sample`. A file's shape stands for those of its columns that its first records all lack. */
export async function sampleRows(
  files: readonly Located[],
  session: ReadSession,
  isWanted: boolean,
): Promise<object[]> {
  const columns = Object.keys(session.schema);
  const rows: Row[] = [];
  const seen = new Set<string>();
  // Each file whose shape lacks a column is looked into, up to a limit for a source whose files all do.
  let suspect = 0;
  for (const { input, paths } of files) {
    const asRow = rowMaker(columns, paths);
    const whole = asRow(input.shape ?? {});
    const had = columns.filter((name) => name in whole);
    const isSuspect = had.length < columns.length && suspect < 8 * SAMPLE_ROWS;
    const count = isSuspect ? SAMPLE_ROWS : isWanted ? SAMPLE_ROWS - rows.length : 0;
    const before = rows.length;
    try {
      const records = count > 0 ? await firstRecords(input, count, session) : [];
      for (const row of records.filter(isRecord).map(asRow)) {
        rows.push(row);
        for (const name in row) seen.add(name);
      }
      if (isSuspect) suspect += records.length;
      // A rename in an earlier file shows in the shapes of those after it.
      if (input === files.at(-1)?.input && rows.length - before >= count) rows.push(...lastRows(input, asRow, had));
    } catch (error) {
      // DuckDB has read it, and takes a little more than JSON, such as NaN.
      if (!(error instanceof SyntaxError)) throw error;
    }
    if (!isWanted || had.every((name) => seen.has(name))) continue;
    rows.push(Object.fromEntries(had.map((name) => [name, null])));
    for (const name of had) seen.add(name);
  }
  return rows;
}

async function firstRecords(input: JsonInput, count: number, session: ReadSession): Promise<unknown[]> {
  const text = new Text({ ...input.file, path: input.path }, session, "utf-8");
  const route = { array: [null], unstructured: [], newline_delimited: undefined }[input.framing];
  const records: unknown[] = [];
  for await (const page of jsonRecords(text, route))
    for (const { raw } of page) if (records.push(JSON.parse(raw)) === count) return records;
  return records;
}

/** A file's last records, if the very last lacks a column that the file has, as after a rename in its middle. */
function lastRows(input: JsonInput, asRow: (record: Row) => Row, columns: readonly string[]): Row[] {
  const rows: Row[] = [];
  for (const record of lastRecords(input, TAIL_BYTES)) {
    const row = asRow(record as Row);
    if (rows.length === 0 && columns.every((name) => name in row)) break;
    if (rows.push(row) === SAMPLE_ROWS) break;
  }
  return rows;
}

/** Gives a record with each field that is read under its column's name, and the fields beside those under their paths. */
function rowMaker(columns: readonly string[], paths: Paths): (record: Row) => Row {
  const places = paths.flatMap((each, index) => each.map((path) => ({ column: columns[index] as string, path })));
  const read = new Set(places.map(({ path }) => path.join(".")));
  const parents = new Set(
    places.flatMap(({ path }) => path.slice(1).map((_, depth) => path.slice(0, depth + 1).join("."))),
  );
  function addUnread(row: Row, object: Row, prefix: string): void {
    for (const [name, value] of Object.entries(object)) {
      const path = prefix + name;
      if (parents.has(path) && isRecord(value)) addUnread(row, value, `${path}.`);
      else if (!read.has(path) && !parents.has(path) && !columns.includes(path)) row[path] = value;
    }
  }
  // A null in place of an object stands for each of its fields.
  const inside = (value: unknown, name: string) =>
    value === null ? null : isRecord(value) && Object.hasOwn(value, name) ? value[name] : undefined;
  return (record) => {
    const row: Row = Object.create(null);
    addUnread(row, record, "");
    for (const { column, path } of places) {
      const value = path.reduce<unknown>(inside, record);
      if (value !== undefined) row[column] = value;
    }
    return row;
  };
}

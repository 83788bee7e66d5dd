import type { FileRecord, RecordFinder } from "../dead-letters/rejected-record.js";
import type { Place } from "../file-error.js";
import type { ReadSession } from "../read-session.js";
import type { Input } from "../scan.js";
import { MAX_RECORD_BYTES, Text } from "../text/read-text.js";
import { blankRecords } from "./blank-records.js";
import { parseError } from "./json-errors.js";
import type { JsonProfile } from "./json-profile.js";
import { jsonRecords } from "./json-records.js";
import { markLongNumbers, mayHaveLongNumber } from "./long-numbers.js";
import { unwrap } from "./unwrap.js";

/** DuckDB's names for an array of records, a record a line, and records one after another. */
export type Framing = "array" | "newline_delimited" | "unstructured";

export interface JsonInput extends Input {
  readonly framing: Framing;
  /** Whether it may hold marked numbers. */
  readonly marked: boolean;
  /** The keys whose values need no rule, since DuckDB reads them exactly as their columns' types. */
  readonly plainKeys: ReadonlySet<string>;
  /** See `RecordScreen`. */
  readonly shape: Record<string, unknown> | undefined;
}

export const jsonSettings = (framing: Framing, recordBytes = MAX_RECORD_BYTES): string =>
  `format = '${framing}', compression = 'uncompressed', maximum_object_size = ${recordBytes}`;

export function plainKeysOf({ screen, suspects }: JsonProfile): Set<string> {
  const odd = new Set(suspects.flatMap(({ oddKeys }) => oddKeys));
  return new Set(screen.plainKeys.filter((key) => !odd.has(key)));
}

/** Readies a JSON file for DuckDB, without the records that have been rejected. */
export async function jsonInput(profile: JsonProfile, session: ReadSession): Promise<JsonInput> {
  const { file, text, framing, route, hint, leftOut, rejected } = profile;
  const marked = profile.hasLongNumber || profile.suspects.some(({ raw }) => mayHaveLongNumber(raw));
  const kept = leftOut.length > 0 ? new Text({ ...file, path: await profile.copy() }, session, "utf-8") : text;
  if (leftOut.length > 0) blankRecords(kept.file.path, leftOut, route?.at(-1) === null);

  async function* tidied(): AsyncGenerator<string> {
    for await (const slice of marked ? markLongNumbers(kept.strings()) : kept.strings())
      yield profile.hasLoneReturn ? slice.replace(/\r\n?/g, "\n") : slice;
    yield "\n";
  }
  async function placeOf(record: number): Promise<Place> {
    let seen = 0;
    return framing === "newline_delimited"
      ? { line: await kept.findLine((line) => /[^ \t]/.test(line) && ++seen === record) }
      : { record };
  }
  const isFiltered = session.mayReject || session.filtersBadRecords;
  const input: JsonInput = {
    file,
    path: profile.isTidy && !marked ? session.scratch.literalPath(kept.file) : await session.scratch.write(tidied()),
    framing,
    marked,
    plainKeys: plainKeysOf(profile),
    shape: profile.screen.shape,
    filtered: isFiltered ? { hint, malformed: rejected, finder: () => recordFinder(profile, session) } : undefined,
    placeOf,
    parseError: (error) => parseError(error, text, input),
  };
  const { records } = session.options;
  return records === undefined ? input : unwrap(input, records, session);
}

function recordFinder({ file, route, leftOut }: JsonProfile, session: ReadSession): RecordFinder {
  const pages = jsonRecords(new Text(file, session), route);
  let [page, before] = [[] as FileRecord[], 0];
  const gone = new Set(leftOut.map(({ record }) => record));
  return {
    async find(positions) {
      const found: FileRecord[] = [];
      for (const position of positions) {
        while (position > before + page.length) {
          const next = await pages.next();
          if (next.done) throw new Error("A file became shorter while it was read.");
          [page, before] = [[...next.value].filter(({ record }) => !gone.has(record)), before + page.length];
        }
        const { raw, line, record } = page[position - before - 1] as FileRecord;
        found.push({ raw, line, record });
      }
      return found;
    },
    close: () => pages.return(undefined),
  };
}

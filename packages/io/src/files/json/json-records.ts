import type { FileRecord } from "../dead-letters/rejected-record.js";
import { MAX_RECORD_BYTES, recordTooLong, type Text } from "../text/read-text.js";
import { countLines, JSON_CHARACTERS } from "../text/strings.js";
import { parseLax } from "./parse-record.js";

export interface JsonRecord extends FileRecord {
  /** Where it starts in the text, in bytes. */
  readonly offset: number;
}

/** The way from the top of a file to its records: a key, or null for any item of an array. A record a line has none. */
export type Route = readonly (string | null)[] | undefined;

/** Gives where the record at `at` ends, with what parts it from the next, if it need not be given. Otherwise gives `at`. */
export type Skip = (text: string, at: number) => number;

/** `head` is the start of the file, and `records` the option of that name. */
export function routeOf(head: string, hasLines: boolean, records: string | undefined): Route {
  const start = head.trimStart();
  const array = start.startsWith("[") ? [null] : [];
  if (records !== undefined) return [...array, ...records.split("."), null];
  // A file that is said to have a record a line may be one array instead, or have an array for its first record.
  return hasLines && (array.length === 0 || /^.*\][ \t]*[\r\n]\s*[^\s,\]}]/.test(start)) ? undefined : array;
}

const STRING = `"${JSON_CHARACTERS}"`;
const TOKEN = new RegExp(String.raw`\s*(${STRING}|[[\]{},:]|[^\s"[\]{},:]+(?=[\s"[\]{},:]))`, "y");
const UNTIL_BRACKET = new RegExp(String.raw`(?:[^"[\]{}]+|${STRING}){0,1024}`, "y");
const LINE = /([^\r\n]*)(?:\r\n?|\n)/y;

/**
 * A file's records as they are written, in pages that must each be read to the end. It only finds where they start and
 * end, so whether the text around them is JSON is for DuckDB to say.
 */
export async function* jsonRecords(
  text: Pick<Text, "file" | "strings">,
  route: Route,
  skip: Skip = (_, at) => at,
): AsyncGenerator<Iterable<JsonRecord>> {
  const place: (string | null)[] = [];
  let [rest, last, wanted] = ["", "", 0];
  // `line` and `offset` are those of the position `counted` in `rest`.
  let [at, counted, line, offset, record] = [0, 0, 1, 0, 0];

  function countTo(end: number): void {
    const passed = rest.slice(counted, end);
    [counted, offset] = [end, offset + Buffer.byteLength(passed)];
    if (route) line += countLines(passed);
  }
  function recordAt(start: number, raw: string): JsonRecord {
    countTo(start);
    return { raw, line, record: ++record, offset };
  }
  function skipAll(): number {
    let count = 0;
    for (let end = skip(rest, at); end > at; end = skip(rest, at)) [at, count] = [end, count + 1];
    record += count;
    return count;
  }

  function* lines(): Generator<JsonRecord> {
    for (; ; line++) {
      line += skipAll();
      const start = at;
      LINE.lastIndex = start;
      const raw = LINE.exec(rest)?.[1];
      if (raw === undefined) return;
      at = LINE.lastIndex;
      if (/[^ \t\f\v]/.test(raw)) yield recordAt(start, raw);
    }
  }

  function* items(steps: NonNullable<Route>): Generator<JsonRecord> {
    for (;;) {
      const isThere = place.length === steps.length && place.every((step, depth) => step === steps[depth]);
      if (isThere) skipAll();
      TOKEN.lastIndex = at;
      const token = TOKEN.exec(rest)?.[1];
      if (token === undefined) return;
      let end: number | undefined = TOKEN.lastIndex;
      if (isThere && !",:]}".includes(token)) {
        const start = end - token.length;
        if (token === "{" || token === "[") end = endOfContainer(rest, end);
        if (end === undefined) return;
        yield recordAt(start, rest.slice(start, end));
      } else if (token === "{" || token === "[") place.push(token === "{" ? "" : null);
      else if (token === "}" || token === "]") place.pop();
      else if (token === ":") place[place.length - 1] = String(parseLax(last));
      [at, last] = [end, token];
    }
  }

  for await (const slice of text.strings()) {
    rest += slice;
    // Waiting until a long record's text has doubled keeps the work linear.
    if (rest.length < wanted) continue;
    yield route ? items(route) : lines();
    countTo(at);
    [rest, at, counted] = [rest.slice(at), 0, 0];
    wanted = 2 * rest.length;
    if (rest.length > (route ? 4 : 1) * MAX_RECORD_BYTES) throw recordTooLong(text.file, line);
  }
  rest += "\n";
  yield route ? items(route) : lines();
}

/** Undefined if the text ends first. */
function endOfContainer(text: string, from: number): number | undefined {
  let at = from;
  for (let depth = 1; depth > 0; ) {
    UNTIL_BRACKET.lastIndex = at;
    UNTIL_BRACKET.test(text);
    const [end, next] = [UNTIL_BRACKET.lastIndex, text[UNTIL_BRACKET.lastIndex]];
    const step = next === "{" || next === "[" ? 1 : next === "}" || next === "]" ? -1 : 0;
    if (step === 0 && end === at) return undefined;
    [depth, at] = [depth + step, end + Math.abs(step)];
  }
  return at;
}

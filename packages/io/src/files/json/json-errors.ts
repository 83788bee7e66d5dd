import { messageOf, preview } from "@segmentstream/errors";
import type { FileRecord } from "../dead-letters/rejected-record.js";
import { fileError, unreadable } from "../file-error.js";
import { recordTooLong, type Text } from "../text/read-text.js";
import { JSON_CHARACTERS } from "../text/strings.js";
import type { JsonInput } from "./json-input.js";
import { NOT_JSON, TOO_DEEP } from "./record-screen.js";

const AS_OBJECT = "Write each record as an object, with each field once.";
const STRINGS = new RegExp(`"${JSON_CHARACTERS}"`, "g");
/** What people and chat tools put in JSON files. */
const INTRUDERS = [
  {
    pattern: /^\s*(```|~~~)/,
    what: "it has a Markdown code fence, which is not JSON.",
    remedy: "Remove the fences and any text outside them.",
  },
  {
    pattern: /(?<![a-z]:)\/\/|\/\*|(^|\s)#/,
    what: "it has a comment, which JSON does not allow.",
    remedy: "Remove the comments.",
  },
];

/** Puts DuckDB's failure to parse a JSON file in the user's terms. */
export async function parseError(cause: unknown, text: Text, { file, framing, placeOf }: JsonInput): Promise<Error> {
  const message = messageOf(cause);
  if (isTooLong(cause)) return recordTooLong(file);
  const [, malformed, number, detail = ""] =
    /", (at byte \d+ )?in (?:line|record\/value) (\d+): (.*)/.exec(message) ?? [];
  if (number === undefined) return (await intruderIn(text)) ?? unreadable(file, cause);

  // DuckDB counts records, not lines, and one too many for a record that is malformed.
  const record = Math.max(1, Number(number) - (malformed ? 1 : 0));
  const problem = { code: "invalid_file", ...(await placeOf(record)), cause };
  if (!malformed) {
    const twice = /has duplicate key "(.*)"$/.exec(detail)?.[1];
    const what =
      twice === undefined ? "the record is not an object." : `the record has the field ${preview(twice)} twice.`;
    return fileError(file, { ...problem, what, remedy: AS_OBJECT });
  }
  if (framing === "array" && malformed === "at byte 1 " && /^(input length is 0|unexpected character)/.test(detail)) {
    return fileError(file, {
      ...problem,
      record: record - 1 || undefined,
      what: record > 1 ? "the record has a trailing comma, with no record after it." : "its array starts with a comma.",
      remedy: "Remove the comma.",
    });
  }
  const what = `it is not valid JSON: ${detail.split(". ")[0]}.`;
  const remedy = correction(framing === "newline_delimited");
  return (await intruderIn(text, problem.line)) ?? fileError(file, { ...problem, what, remedy });
}

/** The error for a record that a `RecordScreen` has found a flaw in. */
export async function malformedRecord(flaw: string, found: FileRecord, text: Text, hasLines: boolean): Promise<Error> {
  const { raw, line = 1, record } = found;
  const problem = { code: "invalid_file", ...(hasLines ? { line } : { record }), what: flaw };
  if (flaw === TOO_DEEP) {
    const remedy = "Flatten the record, or write its deep part as a string.";
    return fileError(text.file, { ...problem, code: "limit_exceeded", remedy });
  }
  if (flaw !== NOT_JSON) return fileError(text.file, { ...problem, remedy: AS_OBJECT });
  const what = `it is not valid JSON: ${preview(raw)}.`;
  const intruder = await intruderIn(text, hasLines ? line : undefined);
  return intruder ?? fileError(text.file, { ...problem, what, remedy: correction(hasLines) });
}

const correction = (hasLines: boolean): string =>
  hasLines ? 'Correct the line, or set format: "json" if a record spans several lines.' : "Correct the record.";

export const isTooLong = (cause: unknown): boolean =>
  /"maximum_object_size" of \d+ bytes exceeded/.test(messageOf(cause));

/** The error for the first comment or code fence in a file that does not parse, unless it is past the line `last`. */
export async function intruderIn(text: Text, last = Number.POSITIVE_INFINITY): Promise<Error | undefined> {
  let intruder: (typeof INTRUDERS)[number] | undefined;
  let lines = 0;
  const line = await text.findLine((start) => {
    // A string that is never closed runs to the end of its line.
    const outsideStrings = start.replace(STRINGS, "0").replace(/".*/s, "");
    intruder = INTRUDERS.find(({ pattern }) => pattern.test(outsideStrings));
    return intruder !== undefined || ++lines >= last;
  });
  return intruder && fileError(text.file, { code: "invalid_file", line, what: intruder.what, remedy: intruder.remedy });
}

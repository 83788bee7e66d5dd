import { didYouMean, listNames, preview } from "@segmentstream/errors";
import { isRecord } from "@segmentstream/schema/internal";
import { explanationIn } from "../http/classify-answer.js";
import type { Failure } from "../http/failure.js";
import type { Reply } from "../http/read-answer.js";
import { valueAt } from "./value-at.js";

const NO_ERROR = /^(0|200|ok|success|none|false)$/i;

/** What is known of a page before it comes. */
export interface Expectation {
  /** The path of its records. */
  readonly where: string;
  readonly absentWhenEmpty: boolean;
  /** A later page is `"promised"` if the one before said that there is more, and else `"speculative"`. */
  readonly page: "first" | "promised" | "speculative";
}

/** Finds an answer that has lost its records, as in an outage, and would otherwise pass for the last page. */
export function incompleteness(
  { status, body, isBlank }: Reply,
  { where, absentWhenEmpty, page }: Expectation,
): Failure | undefined {
  const incomplete = (message: string, remedy?: string): Failure => ({ kind: "incomplete", message, remedy });
  if (isBlank && status !== 204) return incomplete(`HTTP ${status} came with no body`);
  const found = valueAt(body, where) ?? null;
  if (Array.isArray(found) && found.length === 0 && hasError(body))
    return incomplete(`the page is empty, and reports an error: ${explanationIn(body)}`);
  if (found !== null) return undefined;
  const lack = where === "" ? "the answer has no records" : `the answer has no "${where}"`;
  if (hasError(body)) return incomplete(`${lack}, and reports an error: ${explanationIn(body)}`);
  if (absentWhenEmpty || page === "speculative") return undefined;
  const remedy = "Try again later. If this is how the API gives an empty page, give pages() { absentWhenEmpty: true }.";
  if (page === "promised") return incomplete(`${lack}, though the page before promised more`, remedy);
  return body === null && !isBlank && where !== "" ? incomplete("the answer is null", remedy) : undefined;
}

/** The records of an answer that is not incomplete. Undefined if `where` does not lead to them. */
export function recordsIn(body: unknown, { where, absentWhenEmpty, page }: Expectation): unknown[] | undefined {
  const found = valueAt(body, where);
  if (Array.isArray(found)) return found;
  // Once a page has shown the path to be right, one without it is an empty one.
  const isLeftOut = found === undefined && isRecord(body) && (absentWhenEmpty || page !== "first");
  return found === null || isLeftOut ? [] : undefined;
}

export function whyNoRecords(body: unknown, where: string): string {
  const found = valueAt(body, where);
  const fields = isRecord(body) ? Object.keys(body) : [];
  const has = fields.length > 0 ? `. Its fields are ${listNames(fields)}` : "";
  if (found === undefined) return `the answer has no "${where}"${has}${didYouMean(where, fields).replace(/^ /, ". ")}`;
  return where === ""
    ? `the answer is not an array${has}`
    : `"${where}" is ${isRecord(found) ? "an object" : preview(found)}, not an array`;
}

const hasError = (body: unknown): boolean => isRecord(body) && (isError(body.error) || isError(body.errors));

/** Some APIs send the field with every success, as `[]`, `{}`, `"OK"` or `{ code: 0 }`. */
function isError(value: unknown): boolean {
  if (Array.isArray(value)) return value.length > 0;
  if (isRecord(value)) return !NO_ERROR.test(String(value.code)) && Object.values(value).some(isError);
  return Boolean(value) && !NO_ERROR.test(String(value));
}

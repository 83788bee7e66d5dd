import { isUtf8 } from "node:buffer";
import { messageOf } from "@segmentstream/errors";
import { isRecord, parseJsonOfFloats } from "@segmentstream/schema/internal";
import { outlineOf } from "./outline.js";

const MAX_DEPTH = 64;

/** A number such as 1.0000000000000000001, which a float holds as whole, and which yet is no integer. */
export class Fraction {
  readonly [Symbol.toStringTag] = "fraction";

  constructor(readonly float: number) {}
}

export interface Unreadable {
  readonly code: "invalid_json" | "too_deep";
  readonly message: string;
}

type Parsed = { readonly event: Record<string, unknown>; readonly text: string } | Unreadable;

const asFraction = (whole: number) => new Fraction(whole);

/** An event as an object whose long integers keep every digit, or why it cannot be read. */
export function parseEvent(bytes: Buffer): Parsed {
  if (!isUtf8(bytes)) return { code: "invalid_json", message: "The event is not UTF-8." };
  const text = bytes.toString();
  if (countOf("{", text) + countOf("[", text) > MAX_DEPTH && outlineOf(bytes).depth > MAX_DEPTH)
    return { code: "too_deep", message: `The event is nested more than ${MAX_DEPTH} levels deep.` };
  try {
    // Windows tools put a byte order mark first.
    const event = parseJsonOfFloats(text.charCodeAt(0) === 0xfeff ? text.slice(1) : text, asFraction);
    return isRecord(event) ? { event, text } : { code: "invalid_json", message: "The event is JSON, but no object." };
  } catch (error) {
    // The parser quotes the text, which may hold what no warehouse stores.
    const reason = messageOf(error).slice(0, 200).toWellFormed().replaceAll("\0", "\\u0000");
    return { code: "invalid_json", message: `The event is not JSON: ${reason}` };
  }
}

function countOf(mark: string, text: string): number {
  let count = 0;
  for (let at = text.indexOf(mark); at >= 0; at = text.indexOf(mark, at + 1)) count++;
  return count;
}

import { messageOf } from "@segmentstream/errors";
import { isRecord, parseJsonOfFloats } from "@segmentstream/schema/internal";

const MAX_BODY_DEPTH = 64;

const [QUOTE, BACKSLASH, OPEN, CLOSE] = [0x22, 0x5c, 0x7b, 0x7d];
/** The one bit by which a bracket differs from its brace. */
const BRACE_BIT = 0x20;

/** A number such as 1.0000000000000000001, which a float holds as whole, and which yet is no integer. */
export class Fraction {
  readonly [Symbol.toStringTag] = "fraction";

  constructor(readonly float: number) {}
}

export interface Unreadable {
  readonly code: "invalid_json" | "too_deep";
  readonly message: string;
}

/** A request's body as an object whose long integers keep every digit, or why it is refused. */
export function parseBody(text: string): { readonly event: Record<string, unknown> } | Unreadable {
  if (countOf("{", text) + countOf("[", text) > MAX_BODY_DEPTH && isTooDeep(text))
    return { code: "too_deep", message: `The body is nested more than ${MAX_BODY_DEPTH} levels deep.` };
  try {
    // Windows tools put a byte order mark first.
    const event = parseJsonOfFloats(
      text.charCodeAt(0) === 0xfeff ? text.slice(1) : text,
      (whole) => new Fraction(whole),
    );
    return isRecord(event) ? { event } : { code: "invalid_json", message: "The body is JSON, but not one object." };
  } catch (error) {
    return { code: "invalid_json", message: `The body is not JSON: ${messageOf(error).slice(0, 200)}` };
  }
}

function countOf(mark: string, text: string): number {
  let count = 0;
  for (let at = text.indexOf(mark); at >= 0; at = text.indexOf(mark, at + 1)) count++;
  return count;
}

function isTooDeep(text: string): boolean {
  let depth = 0;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) {
      for (at++; at < text.length && text.charCodeAt(at) !== QUOTE; at++) if (text.charCodeAt(at) === BACKSLASH) at++;
    } else if ((code | BRACE_BIT) === CLOSE) depth--;
    else if ((code | BRACE_BIT) === OPEN && ++depth > MAX_BODY_DEPTH) return true;
  }
  return false;
}

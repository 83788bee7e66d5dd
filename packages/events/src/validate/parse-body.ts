import { isUtf8 } from "node:buffer";
import { isRecord, messageOf, parseJsonOfFloats } from "@segmentstream/schema/internal";

const MAX_BODY_DEPTH = 64;

const [QUOTE, BACKSLASH, OPEN, CLOSE] = [0x22, 0x5c, 0x7b, 0x7d];
/** The one bit by which a bracket differs from its brace. */
const BRACE_BIT = 0x20;

export type ParsedBody =
  | { readonly event: Record<string, unknown>; readonly text: string }
  | { readonly code: "invalid_json" | "too_deep"; readonly message: string };

/** A request's body as an object whose long integers keep every digit, or why it is refused. */
export function parseBody(body: Buffer): ParsedBody {
  if (!isUtf8(body)) return { code: "invalid_json", message: "The body is not UTF-8." };
  const text = body.toString();
  if (countOf("{", text) + countOf("[", text) > MAX_BODY_DEPTH && isTooDeep(body))
    return { code: "too_deep", message: `The body is nested more than ${MAX_BODY_DEPTH} levels deep.` };
  try {
    // Windows tools put a byte order mark first.
    const event = parseJsonOfFloats(text.charCodeAt(0) === 0xfeff ? text.slice(1) : text);
    return isRecord(event)
      ? { event, text }
      : { code: "invalid_json", message: "The body is JSON, but not one object." };
  } catch (error) {
    return { code: "invalid_json", message: `The body is not JSON: ${messageOf(error).slice(0, 200)}` };
  }
}

function countOf(mark: string, text: string): number {
  let count = 0;
  for (let at = text.indexOf(mark); at >= 0; at = text.indexOf(mark, at + 1)) count++;
  return count;
}

function isTooDeep(body: Buffer): boolean {
  let depth = 0;
  for (let at = 0; at < body.length; at++) {
    const byte = body[at] as number;
    if (byte === QUOTE) {
      for (at++; at < body.length && body[at] !== QUOTE; at++) if (body[at] === BACKSLASH) at++;
    } else if ((byte | BRACE_BIT) === CLOSE) depth--;
    else if ((byte | BRACE_BIT) === OPEN && ++depth > MAX_BODY_DEPTH) return true;
  }
  return false;
}

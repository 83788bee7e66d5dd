import { isUtf8 } from "node:buffer";
import { createHash } from "node:crypto";
import { plural } from "@segmentstream/errors";
import type { SchemaSnapshot } from "../contract/fields.js";
import { parseEvent, type Unreadable } from "./parse-event.js";
import { type BadBatch, MAX_EVENTS, type Split, splitJson, splitLines } from "./split-batch.js";
import { eventValidator, type Verdict } from "./validate-event.js";

const LINES_TYPE = /^application\/(?:x-)?(?:ndjson|jsonl|jsonlines)\b/i;

export interface Validated {
  readonly verdict: Verdict;
  /** The event as it was sent. */
  readonly text: string;
}

export type BodyValidation =
  { readonly events: readonly Validated[]; readonly isBatch: boolean } | Unreadable | BadBatch;

/** Validates a request's events against a stream's active schemas and its history, or says why it is refused. */
export function bodyValidator(
  schemas: readonly SchemaSnapshot[],
  history: readonly SchemaSnapshot[],
): (body: Buffer, contentType?: string) => BodyValidation {
  const validate = eventValidator(schemas, history);

  function batchOf(parts: Split): BodyValidation {
    if (!Array.isArray(parts)) return parts;
    if (parts.length > MAX_EVENTS)
      return {
        code: "too_many_events",
        message: `The batch has more than ${plural(MAX_EVENTS, "event")}. Send it in parts.`,
      };
    const problems: Unreadable[] = [];
    const events = parts.map((part) => {
      const parsed = parseEvent(part);
      if ("event" in parsed) return { verdict: validate(parsed.event), text: parsed.text };
      problems.push(parsed);
      return flagged(part, parsed);
    });
    return (problems.length === parts.length && problems[0]) || { events, isBatch: true };
  }

  return (body, contentType = "") => {
    if (LINES_TYPE.test(contentType)) return batchOf(splitLines(body));
    const parts = splitJson(body);
    if (parts) return batchOf(parts);
    const parsed = parseEvent(body);
    if ("event" in parsed) return { events: [{ verdict: validate(parsed.event), text: parsed.text }], isBatch: false };
    const lines = splitLines(body);
    return areEvents(lines) ? batchOf(lines) : parsed;
  };
}

/** Tells JSON Lines from one broken object on several lines, of which an inner one may happen to be whole. */
const areEvents = (lines: readonly Buffer[]): boolean =>
  lines.length > 1 &&
  lines.some((line, index) => {
    const parsed = parseEvent(line);
    return "event" in parsed && (index === 0 || "event_type" in parsed.event);
  });

/** A batch has one status, and 202 says that all of it is kept. The id is the same when the batch is sent again. */
function flagged(part: Buffer, { code, message }: Unreadable): Validated {
  const id = createHash("sha256").update(part).digest("hex");
  return {
    verdict: { id, type: null, version: null, violations: [{ code, path: "", message }], payload: null },
    text: part.toString(isUtf8(part) ? "utf8" : "latin1").replaceAll("\0", "\\u0000"),
  };
}

import { preview } from "@segmentstream/errors";
import { outlineOf } from "./outline.js";

// A batch is cut into its events before any is parsed. So each keeps its own text, and a broken one harms no other.

export const MAX_EVENTS = 1000;
const [NEWLINE, SPACE, OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT] = [0x0a, 0x20, 0x5b, 0x5d, 0x7b];
const BYTE_ORDER_MARK_BYTES = 3;
const BATCH = Buffer.from('"batch"');
/** These speak of the request, so no event loses anything with them. */
const BESIDE_BATCH = ["sentAt", "sent_at"];

export interface BadBatch {
  readonly code: "invalid_json" | "invalid_batch" | "too_many_events";
  readonly message: string;
}

/** The text of each event, or why the batch is refused. The splitting stops at one more than `MAX_EVENTS`. */
export type Split = Buffer[] | BadBatch;

const UNBALANCED: BadBatch = {
  code: "invalid_json",
  message: "The batch is not JSON: its quotes or brackets do not pair up, or something follows its end.",
};

/** Splits an array or `{ "batch": […] }`. Gives nothing for any other body. */
export function splitJson(body: Buffer): Split | undefined {
  const json = trimmed(body, body[0] === 0xef && body[1] === 0xbb && body[2] === 0xbf ? BYTE_ORDER_MARK_BYTES : 0);
  if (json[0] === OPEN_ARRAY) return splitArray(json);
  return json[0] === OPEN_OBJECT && json.includes(BATCH) ? splitWrapper(json) : undefined;
}

/** Splits JSON Lines, and skips the blank ones. */
export function splitLines(body: Buffer): Buffer[] {
  const lines: Buffer[] = [];
  for (let start = 0; start < body.length && lines.length <= MAX_EVENTS; start++) {
    if (isBlank(body[start])) continue;
    const found = body.indexOf(NEWLINE, start);
    const end = found < 0 ? body.length : found;
    lines.push(trimmed(body, start, end));
    start = end;
  }
  return lines;
}

function splitArray(json: Buffer): Split | undefined {
  const { marks, isClosed } = outlineOf(json, MAX_EVENTS);
  const [events, end] = [partsOf(json, marks), marks.at(-1) as number];
  if (!isClosed) return events.length > MAX_EVENTS ? events : UNBALANCED;
  // It may be a bad first line of JSON Lines.
  if (end < json.length - 1) return json.indexOf(NEWLINE) > end ? undefined : UNBALANCED;
  if (events.at(-1)?.length === 0) events.pop();
  return json[end] === CLOSE_ARRAY ? events : UNBALANCED;
}

function splitWrapper(json: Buffer): Split | undefined {
  const { marks, isClosed } = outlineOf(json, MAX_EVENTS);
  const members = partsOf(json, isClosed ? marks : [...marks, json.length]).map(memberOf);
  const batch = members.find(
    ({ name, value }) => name === "batch" && (value[0] === OPEN_ARRAY || members.length === 1),
  );
  // An event may have a stray field of that name.
  if (!batch || members.some(({ name }) => name === "event_type")) return undefined;
  if (!isClosed || marks.at(-1) !== json.length - 1) return UNBALANCED;
  if (batch.value[0] !== OPEN_ARRAY) return { code: "invalid_batch", message: '"batch" is not an array of events.' };
  const stray = members.find((member) => member !== batch && !BESIDE_BATCH.includes(member.name));
  if (!stray) return splitArray(batch.value);
  return {
    code: "invalid_batch",
    message: `${preview(stray.name)} stands beside "batch", where it would not be kept. Put it in each event's payload.`,
  };
}

function memberOf(member: Buffer): { name: string; value: Buffer } {
  const [label = "", name = ""] = /^"([^"]*)"\s*:/.exec(member.toString("latin1", 0, 200)) ?? [];
  return { name: Buffer.from(name, "latin1").toString(), value: trimmed(member, label.length) };
}

const partsOf = (json: Buffer, marks: readonly number[]): Buffer[] =>
  marks.slice(1).map((end, index) => trimmed(json, (marks[index] as number) + 1, end));

const isBlank = (byte: number | undefined): boolean =>
  byte === SPACE || byte === NEWLINE || byte === 0x0d || byte === 0x09;

function trimmed(bytes: Buffer, start = 0, end = bytes.length): Buffer {
  while (start < end && isBlank(bytes[start])) start++;
  while (end > start && isBlank(bytes[end - 1])) end--;
  return end - start === bytes.length ? bytes : bytes.subarray(start, end);
}

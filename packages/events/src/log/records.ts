import { crc32 } from "node:zlib";
import type { Verdict } from "../validate/validate-event.js";
import { jsonString } from "./json-string.js";

// A record is a marker byte, the length and the CRC-32 of its content (four bytes each, big-endian), and the content:
// a line with the JSON of [time, id, type, version, violations, payload], and the body. The payload is null, its JSON
// text, or the length of that text where the body ends with it and a brace, as most do.

/** UTF-8 never holds this byte, so a sender cannot forge a record inside a body. */
const MARKER = 0xff;
const HEAD_BYTES = 9;

export interface Received extends Verdict {
  /** Milliseconds since 1970. */
  readonly time: number;
  readonly body: string;
}

/** Where a whole record lies in a segment. */
export interface Extent {
  readonly start: number;
  readonly end: number;
}

const tailOf = (body: string, length: number): string => body.slice(-1 - length, -1);

export function encodeRecord({ time, id, type, version, violations, payload, body }: Received): Buffer {
  const selector = `${type === null ? null : jsonString(type)},${version}`;
  const errors = violations.length === 0 ? "[]" : JSON.stringify(violations);
  const brief = payload !== null && tailOf(body, payload.length) === payload ? payload.length : JSON.stringify(payload);
  const content = `[${time},${jsonString(id)},${selector},${errors},${brief}]\n${body}`;
  const length = Buffer.byteLength(content);
  const record = Buffer.allocUnsafe(HEAD_BYTES + length);
  record[0] = MARKER;
  record.writeUInt32BE(length, 1);
  record.write(content, HEAD_BYTES);
  record.writeUInt32BE(crc32(record.subarray(HEAD_BYTES)), 5);
  return record;
}

export function decodeRecord(bytes: Buffer, { start, end }: Extent): Received {
  const content = bytes.toString("utf8", start + HEAD_BYTES, end);
  const lineEnd = content.indexOf("\n");
  const [time, id, type, version, violations, brief] = JSON.parse(content.slice(0, lineEnd));
  const body = content.slice(lineEnd + 1);
  return {
    time,
    id,
    type,
    version,
    violations,
    payload: typeof brief === "number" ? tailOf(body, brief) : brief,
    body,
  };
}

export interface Scan {
  readonly records: readonly Extent[];
  /** Bytes that belong to no record, and are not merely a last one that was cut short. */
  readonly damagedBytes: number;
}

/** Finds every whole record. After damage it goes on at the next. */
export function scanRecords(bytes: Buffer): Scan {
  const records: Extent[] = [];
  let [damagedBytes, covered] = [0, 0];
  for (let start = bytes.indexOf(MARKER); start >= 0; ) {
    const end = endOf(bytes, start);
    const isWhole =
      end <= bytes.length &&
      end > start + HEAD_BYTES &&
      crc32(bytes.subarray(start + HEAD_BYTES, end)) === bytes.readUInt32BE(start + 5);
    if (isWhole) {
      records.push({ start, end });
      damagedBytes += start - covered;
      covered = end;
    }
    start = bytes.indexOf(MARKER, isWhole ? end : start + 1);
  }
  return { records, damagedBytes: damagedBytes + (isTorn(bytes, covered) ? 0 : bytes.length - covered) };
}

const endOf = (bytes: Buffer, start: number): number =>
  start + HEAD_BYTES > bytes.length ? Infinity : start + HEAD_BYTES + bytes.readUInt32BE(start + 1);

/** A write that did not finish leaves part of a record, or after a power cut zeros. Neither was acknowledged. */
function isTorn(bytes: Buffer, start: number): boolean {
  if (bytes[start] !== MARKER) return bytes.subarray(start).every((byte) => byte === 0);
  // A record whose length has been damaged into a larger one would look the same, were it not for its checksum.
  const content = bytes.subarray(start + HEAD_BYTES);
  return (
    endOf(bytes, start) > bytes.length && (content.length === 0 || crc32(content) !== bytes.readUInt32BE(start + 5))
  );
}

import { crc32 } from "node:zlib";
import type { Violation } from "../validate/fit-payload.js";

// A record is a marker byte, the length and the CRC-32 of its content (four bytes each, big-endian), and the content:
// the JSON of [time, id, violations], a newline, and the body.

/** UTF-8 never holds this byte, so a sender cannot forge a record inside a body. */
const MARKER = 0xff;
const HEAD_BYTES = 9;
const NEWLINE = 0x0a;

export interface Received {
  /** Milliseconds since 1970. */
  readonly time: number;
  readonly id: string;
  readonly violations: readonly Violation[];
  readonly body: Buffer;
}

/** Where a whole record lies in a segment. */
export interface Extent {
  readonly start: number;
  readonly end: number;
}

export function encodeRecord({ time, id, violations, body }: Received): Buffer {
  const line = `[${time},${JSON.stringify(id)},${violations.length > 0 ? JSON.stringify(violations) : "[]"}]\n`;
  const lineBytes = Buffer.byteLength(line);
  const record = Buffer.allocUnsafe(HEAD_BYTES + lineBytes + body.length);
  record[0] = MARKER;
  record.writeUInt32BE(lineBytes + body.length, 1);
  record.write(line, HEAD_BYTES);
  record.set(body, HEAD_BYTES + lineBytes);
  record.writeUInt32BE(crc32(record.subarray(HEAD_BYTES)), 5);
  return record;
}

export function decodeRecord(bytes: Buffer, { start, end }: Extent): Received {
  const lineEnd = bytes.indexOf(NEWLINE, start + HEAD_BYTES);
  const [time, id, violations] = JSON.parse(bytes.toString("utf8", start + HEAD_BYTES, lineEnd));
  return { time, id, violations, body: bytes.subarray(lineEnd + 1, end) };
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

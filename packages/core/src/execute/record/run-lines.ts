import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import { isAbsent } from "@segmentstream/runtime/internal/state-files";

// The whole lines of a run's file, without reading all of it. A run that was killed may have left half of one more.

const NEWLINE = 10;
const FIRST_TRY = 16_384;

function withFile<Result>(
  path: string,
  use: (read: (from: number, to: number) => Buffer, size: number) => Result,
): Result {
  let descriptor: number;
  try {
    descriptor = openSync(path, "r");
  } catch (error) {
    // It may be pruned at any moment.
    if (isAbsent(error)) return use(() => Buffer.alloc(0), 0);
    throw error;
  }
  const read = (from: number, to: number) => {
    const bytes = Buffer.allocUnsafe(Math.max(0, to - from));
    return bytes.subarray(0, readSync(descriptor, bytes, 0, bytes.length, from));
  };
  try {
    return use(read, fstatSync(descriptor).size);
  } finally {
    closeSync(descriptor);
  }
}

/** About `most` bytes of lines from a position, and at least one line if there is one. `end` is where the next begins. */
export function linesFrom(path: string, position: number, most: number): { lines: string[]; end: number } {
  return withFile(path, (read, size) => {
    for (let length = most; ; length *= 4) {
      const bytes = read(position, Math.min(size, position + length));
      const last = length === most ? bytes.lastIndexOf(NEWLINE) : bytes.indexOf(NEWLINE);
      if (last >= 0) return { lines: bytes.toString("utf8", 0, last).split("\n"), end: position + last + 1 };
      if (position + length >= size) return { lines: [], end: position };
    }
  });
}

/** The first line and the last, which may be the same. */
export function outerLines(path: string): string[] {
  const [first] = linesFrom(path, 0, FIRST_TRY).lines;
  if (first === undefined) return [];
  return withFile(path, (read, size) => {
    for (let length = FIRST_TRY; ; length *= 4) {
      const lines = read(Math.max(0, size - length), size)
        .toString()
        .split("\n");
      if (lines.length > 2 || length >= size) return [first, lines.at(-2) ?? first];
    }
  });
}

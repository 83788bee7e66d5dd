import { closeSync, openSync, readSync, writeSync } from "node:fs";
import { chmod, copyFile } from "node:fs/promises";

/** The bytes of a record. */
export interface Range {
  readonly record: number;
  readonly start: number;
  readonly length: number;
}

export async function writableCopy(path: string, copy: string): Promise<string> {
  await copyFile(path, copy);
  await chmod(copy, 0o600);
  return copy;
}

/** Writes spaces over some of a file's records, and over a comma beside each if they `areItems` of arrays. */
export function blankRecords(path: string, ranges: readonly Range[], areItems: boolean): void {
  const file = openSync(path, "r+");
  const byte = Buffer.alloc(1);
  function blankComma(from: number, step: 1 | -1): boolean {
    for (let at = from; readSync(file, byte, 0, 1, at) === 1; at += step)
      if (/\S/.test(byte.toString())) return byte.toString() === "," && writeSync(file, " ", at) === 1;
    return false;
  }
  try {
    for (const { start, length } of ranges) {
      writeSync(file, " ".repeat(length), start);
      if (areItems && !blankComma(start + length, 1)) blankComma(start - 1, -1);
    }
  } finally {
    closeSync(file);
  }
}

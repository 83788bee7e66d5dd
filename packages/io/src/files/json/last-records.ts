import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import type { JsonInput } from "./json-input.js";

/** The objects that lie wholly in the last `bytes` of a file of valid JSON records, the last first. */
export function* lastRecords({ path }: JsonInput, bytes: number): Generator<unknown> {
  const text = tailOf(path, bytes);
  let [depth, end, isInString] = [0, 0, false];
  for (let at = text.length - 1; at >= 0; at--) {
    const character = text[at];
    if (character === '"' && !isEscaped(text, at)) isInString = !isInString;
    else if (isInString) continue;
    else if (character === "}" && depth++ === 0) end = at + 1;
    else if (character === "{" && --depth === 0) yield JSON.parse(text.slice(at, end));
  }
}

function isEscaped(text: string, at: number): boolean {
  let start = at;
  while (text[start - 1] === "\\") start--;
  return (at - start) % 2 === 1;
}

function tailOf(path: string, bytes: number): string {
  const file = openSync(path, "r");
  try {
    const { size } = fstatSync(file);
    const tail = Buffer.allocUnsafe(Math.min(size, bytes));
    return tail.toString("utf8", 0, readSync(file, tail, 0, tail.length, size - tail.length));
  } finally {
    closeSync(file);
  }
}

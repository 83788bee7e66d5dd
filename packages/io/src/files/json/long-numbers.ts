import { byteSet, JSON_CHARACTERS } from "../text/bytes.js";
import { NUMBER_MARK } from "../values/json-text.js";

/** A float holds any 15 digits. */
const LONG = 16;
const IN_NUMBER = byteSet(/[\d.]/);
const IN_TOKEN = byteSet(/[\d.eE+-]/);
const BEFORE_NUMBER = [...Buffer.from(":,[ \t\r\n")];
const MARK_BYTES = Buffer.from(NUMBER_MARK).toString("latin1");
const TINY = /[eE]-\d{3}/;
const STRING_OR_NUMBER = new RegExp(String.raw`"${JSON_CHARACTERS}("|$)|-?\d[\d.eE+-]*`, "g");
const FRACTION = /^-?(?:0|[1-9]\d*)(?=[.eE])(?:\.\d+)?(?:[eE][+-]?\d+)?$/;

/** DuckDB keeps whole numbers of any length, and a float's own shortest spelling. */
const isAtRisk = (number: string): boolean => FRACTION.test(number) && String(Number(number)) !== number;

/** Whether a block of JSON may have a number that a float would change. */
export const mayHaveLongNumber = (block: Buffer): boolean => hasManyDigits(block) || hasTinyExponent(block);

/** Looks at about one byte in ten. */
function hasManyDigits(block: Buffer): boolean {
  for (let at = LONG - 1; at < block.length; ) {
    let run = 0;
    while (run < LONG && IN_NUMBER[block[at - run] as number]) run++;
    if (run === LONG) {
      if (isAtRisk(numberAround(block, at))) return true;
      while (IN_NUMBER[block[at] as number]) at++;
    }
    at += LONG - (run % LONG);
  }
  return false;
}

function hasTinyExponent(block: Buffer): boolean {
  for (const mark of ["e-", "E-"]) {
    for (let at = block.indexOf(mark); at >= 0; at = block.indexOf(mark, at + 2)) {
      const number = numberAround(block, at);
      if (TINY.test(number) && isAtRisk(number)) return true;
    }
  }
  return false;
}

/** The number that a byte is part of, or nothing if it stands where no JSON number can, as in a hash or a UUID. */
function numberAround(block: Buffer, at: number): string {
  let [start, end] = [at, at];
  while (IN_NUMBER[block[start - 1] as number]) start--;
  if (block[start - 1] === "-".charCodeAt(0)) start--;
  if (start > 0 && !BEFORE_NUMBER.includes(block[start - 1] as number)) return "";
  while (IN_TOKEN[block[end] as number]) end++;
  return block.toString("latin1", start, end);
}

/** Turns the numbers that a float would change into marked strings. Yields a byte in each character. */
export async function* markLongNumbers(blocks: AsyncIterable<Buffer>): AsyncGenerator<string> {
  let inString = false;
  for await (const block of blocks) {
    const reopened: string = inString ? '"' : "";
    inString = false;
    const marked = (reopened + block.toString("latin1")).replace(STRING_OR_NUMBER, (token, closing?: string) => {
      if (closing === "") inString = true;
      const isLong = closing === undefined && (token.length >= LONG || TINY.test(token));
      return isLong && isAtRisk(token) ? `"${MARK_BYTES}${token}"` : token;
    });
    yield marked.slice(reopened.length);
  }
}

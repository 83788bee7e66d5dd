import { JSON_CHARACTERS } from "../text/strings.js";
import { NUMBER_MARK } from "../values/json-text.js";

/** A float holds any 15 digits. Spelt out, this is searched for several times as fast as with a count. */
const LONG_DIGITS = new RegExp(`${"[\\d.]".repeat(16)}[\\d.eE+-]*`, "g");
const TINY = /[eE]-\d\d\d\d*/g;
/** The start of a number that stands where JSON can have one, and so is not in a hash or a UUID. */
const START = /(?<=(?:^|[\s:,[])(-?[\d.]*))/y;
const STRING_OR_NUMBER = new RegExp(String.raw`"${JSON_CHARACTERS}("|$)|-?\d[\d.eE+-]*`, "g");
const FRACTION = /^-?(?:0|[1-9]\d*)(?=[.eE])(?:\.\d+)?(?:[eE][+-]?\d+)?$/;

/** DuckDB keeps whole numbers of any length, and a float's own shortest spelling. */
const isAtRisk = (number: string): boolean => FRACTION.test(number) && String(Number(number)) !== number;

/** Whether some JSON may have a number that a float would change. */
export function mayHaveLongNumber(text: string): boolean {
  for (const pattern of text.includes("e-") || text.includes("E-") ? [LONG_DIGITS, TINY] : [LONG_DIGITS]) {
    for (const { 0: end, index } of text.matchAll(pattern)) {
      START.lastIndex = index;
      const start = START.exec(text)?.[1];
      if (start !== undefined && isAtRisk(start + end)) return true;
    }
  }
  return false;
}

/** Turns the numbers that a float would change into marked strings. */
export async function* markLongNumbers(slices: AsyncIterable<string> | Iterable<string>): AsyncGenerator<string> {
  let inString = false;
  for await (const slice of slices) {
    const reopened: string = inString ? '"' : "";
    inString = false;
    const marked = (reopened + slice).replace(STRING_OR_NUMBER, (token, closing?: string) => {
      if (closing === "") inString = true;
      const isLong = closing === undefined && (token.length >= 16 || /[eE]-\d{3}/.test(token));
      return isLong && isAtRisk(token) ? `"${NUMBER_MARK}${token}"` : token;
    });
    yield marked.slice(reopened.length);
  }
}

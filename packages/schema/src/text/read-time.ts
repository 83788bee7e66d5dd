import { formatLocalTimestamp, toDayMicros, toLocalMicros } from "../values/local-times.js";
import { Misfit } from "../values/misfit.js";
import { formatTime, formatTimestamp, toEpochDays, toEpochMicros } from "../values/times.js";

const MONTHS = "january february march april may june july august september october november december".split(" ");
const MIDNIGHT = /[T ]00?:00(:00(\.0+)?)?$/;
const CLOCK = String.raw`([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d)(?:[.,](\d+))?)?[ \u202f]?([AP]M)?`;
const ZONE = String.raw` ?(Z|UTC|GMT)?(?:([+-](?:[01]\d|2[0-3]))(?::?([0-5]\d))?)?`;
const TIMESTAMP = new RegExp(`^(.{1,40}?)(?:(?:T|,? +)${CLOCK}${ZONE})?$`, "i");
const TIME = new RegExp(`^${CLOCK}$`, "i");

const two = (number: number | string): string => String(number).padStart(2, "0");

/** A month's number from its digits or its English name. It is 0 for any other word. */
function monthOf(word: string): number {
  if (/^\d\d?$/.test(word)) return Number(word);
  return MONTHS.findIndex((name) => [name, name.slice(0, 3)].includes(word.toLowerCase())) + 1;
}

/** The day as `YYYY-MM-DD`, if there is such a day. */
function dayOf(year: string, month: string, day: string): string | undefined {
  const text = `${year}-${two(monthOf(month))}-${two(day)}`;
  try {
    toEpochDays(text);
    return text;
  } catch {
    return undefined;
  }
}

/** Undefined if the text names no day. Throws a `Misfit` if it could be two. */
function readDay(text: string): string | undefined {
  const words = text.replace(/^((?:19|20)\d\d)(\d\d)(\d\d)$/, "$1 $2 $3").split(/[-/., ]+/);
  if (words.length !== 3 || words.includes("")) return undefined;
  const [first, second, third] = words as [string, string, string];
  if (/^\d{4}$/.test(first)) return second.length > 3 ? undefined : dayOf(first, second, third);
  const [dayFirst, monthFirst] = [dayOf(third, second, first), dayOf(third, first, second)];
  if (dayFirst && monthFirst && dayFirst !== monthFirst)
    throw new Misfit(text, "is ambiguous: the day or the month may come first", 'Give it as "YYYY-MM-DD".');
  return dayFirst ?? monthFirst;
}

/** A date from any spelling that has one meaning, as `YYYY-MM-DD`. */
export function readDate(text: string): string {
  // Spreadsheets and data frames write a date as its midnight.
  const day = readDay(text.replace(MIDNIGHT, ""));
  // Where that finds none, the strict reader says what is wrong.
  if (day === undefined) toEpochDays(text);
  return day ?? text;
}

/** `HH:MM:SS.f`, or undefined for an hour that a clock with AM and PM lacks. */
function clockOf([hour = "0", minute = "00", second = "00", fraction = "0", half]: (string | undefined)[]):
  | string
  | undefined {
  if (half !== undefined && (Number(hour) < 1 || Number(hour) > 12)) return undefined;
  const hours = half === undefined ? hour : (Number(hour) % 12) + (/^p/i.test(half) ? 12 : 0);
  return `${two(hours)}:${minute}:${second}.${fraction}`;
}

/** Any spelling of a date and a time that has one meaning, in ISO 8601 with the offset that it has. Other text stays. */
function isoTimestamp(text: string): string {
  const [, date = "", ...parts] = TIMESTAMP.exec(text) ?? [];
  const [day, clock, [utc, shift, shiftMinutes = "00"]] = [readDay(date), clockOf(parts), parts.slice(5)];
  return day && clock ? `${day}T${clock}${shift ? `${shift}:${shiftMinutes}` : utc ? "Z" : ""}` : text;
}

/** An instant from any spelling that has one meaning and an offset, in RFC 3339. */
export const readTimestamp = (text: string): string => formatTimestamp(toEpochMicros(isoTimestamp(text)));

/** The same for a timestamp that has no offset. */
export const readLocalTimestamp = (text: string): string => formatLocalTimestamp(toLocalMicros(isoTimestamp(text)));

/** A time of day, spelt as in a timestamp. */
export function readTime(text: string): string {
  const parts = TIME.exec(text)?.slice(1);
  return formatTime(toDayMicros((parts && clockOf(parts)) ?? text));
}

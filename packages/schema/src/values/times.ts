import { Misfit } from "./misfit.js";

export const DAY_MS = 86_400_000;
/** Years 0001 to 9999: what every warehouse stores and four digits spell. */
const MIN_TIME_MS = -62_135_596_800_000;
export const MAX_TIME_MS = 253_402_300_799_999;

const DAY_MICROS = 86_400_000_000n;
const TWO_DIGITS = Array.from({ length: 100 }, (_, number) => String(number).padStart(2, "0"));
const pad = (number: number): string => TWO_DIGITS[number] ?? String(number);

const DATE = /^(\d{4})-(\d\d)-(\d\d)$/;
const TIMESTAMP = /^(\d{4})-(\d\d)-(\d\d)[Tt ](\d\d):(\d\d):(\d\d)(?:\.(\d+))?([Zz]|[+-]\d\d:\d\d)?$/;
const MONTH_DAYS = [0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];

function midnightMs(match: RegExpExecArray): number {
  const [year, month, day] = [Number(match[1]), Number(match[2]), Number(match[3])];
  const leapDay = month === 2 && year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0) ? 1 : 0;
  if (year < 1 || day < 1 || day > (MONTH_DAYS[month] ?? 0) + leapDay) {
    throw new Misfit(match[0], "names a day that does not exist");
  }
  // Date.UTC reads years below 100 as 19xx. The calendar repeats every 400 years.
  return Date.UTC(year + 400, month - 1, day) - 146_097 * DAY_MS;
}

/** The days from 1970-01-01 to a date written as `YYYY-MM-DD`. Throws a `Misfit` for anything else. */
export function toEpochDays(value: unknown): number {
  const match = typeof value === "string" ? DATE.exec(value) : null;
  if (match) return midnightMs(match) / DAY_MS;
  const hint = value instanceof Date ? "; a Date is an instant, whose day depends on a time zone" : "";
  throw new Misfit(value, `is not a date written as "YYYY-MM-DD"${hint}`);
}

/** The date that is so many days after 1970-01-01, as `YYYY-MM-DD`. */
export function formatDate(epochDays: number): string {
  const date = new Date(epochDays * DAY_MS);
  const year = date.getUTCFullYear();
  // `toISOString` takes several times as long.
  if (year >= 1000 && year <= 9999) return `${year}-${pad(date.getUTCMonth() + 1)}-${pad(date.getUTCDate())}`;
  return date.toISOString().slice(0, -"T00:00:00.000Z".length);
}

/** The microseconds from 1970-01-01T00:00:00Z to a `Date`, or to a timestamp with an offset. Throws a `Misfit` otherwise. */
export function toEpochMicros(value: unknown): bigint {
  if (value instanceof Date) return micros(value, value.getTime(), 0);
  const match = typeof value === "string" ? TIMESTAMP.exec(value) : null;
  if (!match) throw new Misfit(value, 'is not a Date or a timestamp such as "2024-03-01T09:30:00Z"');
  const [hour, minute, second] = [Number(match[4]), Number(match[5]), Number(match[6])];
  const [fraction = "", offset] = [match[7], match[8]];
  if (offset === undefined) throw new Misfit(value, 'has no UTC offset, such as "Z" or "+01:00"');
  const [offsetHours, offsetMinutes] = [Number(offset.slice(1, 3)), Number(offset.slice(4))];
  if (hour > 23 || minute > 59 || second > 59 || offsetHours > 23 || offsetMinutes > 59) {
    throw new Misfit(value, "names a time that does not exist");
  }
  const extraMicros = fractionMicros(value, fraction);
  const minutes = hour * 60 + minute - (offset[0] === "-" ? -1 : 1) * (offsetHours * 60 + offsetMinutes);
  return micros(value, midnightMs(match) + (minutes * 60 + second) * 1000, extraMicros);
}

/** The microseconds in the digits after a second's point. Throws a `Misfit` of `value` if they are finer. */
export function fractionMicros(value: unknown, digits = ""): number {
  if (/[1-9]/.test(digits.slice(6))) throw new Misfit(value, "is finer than a microsecond");
  return Number(digits.slice(0, 6).padEnd(6, "0"));
}

const COMMON_TIMESTAMP = /^(?:19|2[01])\d\d-\d\d-\d\dT(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d{1,6})?Z$/;

/** What `toEpochMicros` gives, with no allocation, for the UTC spelling that most APIs use. NaN for anything else. */
export function quickEpochMicros(text: string): number {
  if (!COMMON_TIMESTAMP.test(text)) return Number.NaN;
  const [month, day] = [twoDigits(text, 5), twoDigits(text, 8)];
  if (day < 1 || day > (MONTH_DAYS[month] ?? 0)) return Number.NaN;
  const midnight = Date.UTC(twoDigits(text, 0) * 100 + twoDigits(text, 2), month - 1, day);
  let count = midnight / 1000 + twoDigits(text, 11) * 3600 + twoDigits(text, 14) * 60 + twoDigits(text, 17);
  for (let at = 20; at < 26; at++) count = count * 10 + (at < text.length - 1 ? text.charCodeAt(at) - 48 : 0);
  return count;
}

const twoDigits = (text: string, at: number): number => text.charCodeAt(at) * 10 + text.charCodeAt(at + 1) - 48 * 11;

function micros(value: unknown, milliseconds: number, extraMicros: number): bigint {
  if (milliseconds >= MIN_TIME_MS && milliseconds <= MAX_TIME_MS)
    return BigInt(milliseconds) * 1000n + BigInt(extraMicros);
  throw new Misfit(value, "is not a time in the years 0001 to 9999");
}

/** The instant that is so many microseconds after 1970-01-01T00:00:00Z, in UTC with six fractional digits. */
export function formatTimestamp(epochMicros: bigint): string {
  const [days, rest] = [Number(epochMicros / DAY_MICROS), Number(epochMicros % DAY_MICROS)];
  return rest < 0
    ? `${formatDate(days - 1)}T${formatTime(rest + DAY_MS * 1000)}Z`
    : `${formatDate(days)}T${formatTime(rest)}Z`;
}

/** The time that is so many microseconds after midnight, as `HH:MM:SS.ffffff`. */
export function formatTime(dayMicros: number): string {
  const seconds = Math.floor(dayMicros / 1e6);
  const fraction = String(dayMicros - seconds * 1e6).padStart(6, "0");
  return `${pad(Math.floor(seconds / 3600))}:${pad(Math.floor(seconds / 60) % 60)}:${pad(seconds % 60)}.${fraction}`;
}

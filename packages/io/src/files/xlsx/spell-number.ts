import { formatDate } from "@segmentstream/schema";
import { formatTime } from "@segmentstream/schema/internal";
import type { NumberFormat } from "./number-formats.js";

/** Excel keeps and shows 15 digits, and saves the float's 17. */
const DIGITS = 15;
/** A float that rounds to so few was hardly measured or divided. */
const WRITTEN_DIGITS = 10;
/** What a difference of amounts below some millions is off by. */
const NOISE = 1e-9;
const PLAIN = /^-?(0|[1-9]\d*)(\.\d*[1-9])?$/;
const NUMBER = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;

const DAY_MS = 86_400_000;
const [EPOCH_1900, EPOCH_1904] = [Date.UTC(1899, 11, 30), Date.UTC(1904, 0, 1)];
const END = Date.UTC(10_000, 0, 1);
/** Excel takes 1900 for a leap year, and gives its 29 February this number. */
const LEAP_DAY = 60;

export interface Spelling {
  readonly decimal: string;
  readonly is1904: boolean;
  /** Whether a time at midnight is spelt as its day, which columns of days and of times both read. */
  readonly dropsMidnight: boolean;
}

/** A number cell as text that the rules for CSV read: plain digits, or ISO 8601 if its format is that of a time. */
export function spellNumber(stored: string, format: NumberFormat, spelling: Spelling): string {
  const isShort = stored.length < DIGITS && PLAIN.test(stored);
  if (!isShort && !NUMBER.test(stored)) return stored;
  const time = format.kind === "number" ? undefined : spellTime(Number(stored), format, spelling);
  if (time !== undefined) return time;
  const text = isShort ? stored : withoutNoise(stored, format);
  if (format.digits && /^\d+$/.test(text)) return text.padStart(format.digits, "0");
  return spelling.decimal === "." ? text : text.replace(".", spelling.decimal);
}

const digitsOf = (float: number): number => float.toExponential().replace(/\D(?=.*e)|e.*/g, "").length;

function withoutNoise(stored: string, { places }: NumberFormat): string {
  const float = Number(stored);
  // A program other than Excel may have written more digits than a float has, and meant them.
  if (!Number.isFinite(float) || /^-?\d+$/.test(stored)) return stored;
  if (PLAIN.test(stored) && stored.replace(/^[-0.]+|\./g, "").length > 17 && Math.abs(float) >= 1e13) return stored;
  const shortest = String(float);
  if (shortest.length < DIGITS || digitsOf(float) < DIGITS - 1) return shortest;
  const kept = Number(float.toPrecision(DIGITS));
  if (digitsOf(kept) <= WRITTEN_DIGITS || Number.isInteger(float))
    return String(Number.isInteger(float) ? float : kept);
  const shown = places === undefined || places > 6 ? undefined : Number(float.toFixed(places));
  return shown !== undefined && (shown === kept || Math.abs(shown - float) < NOISE) ? String(shown) : shortest;
}

/** To the millisecond, which is all that a float of days holds. Undefined for a number that is no time. */
function spellTime(days: number, { kind, isUtc }: NumberFormat, { is1904, dropsMidnight }: Spelling) {
  const milliseconds = Math.round(days * DAY_MS);
  if (!Number.isSafeInteger(milliseconds)) return undefined;
  const isClock = kind === "time" || (kind === "dateTime" && !is1904 && days > 0 && days < 1);
  if (kind === "duration" || (isClock && days <= LEAP_DAY)) return spellClock(milliseconds);
  const day = Math.floor(milliseconds / DAY_MS);
  if (!is1904 && (day === 0 || day === LEAP_DAY)) return undefined;
  const instant = milliseconds + (is1904 ? EPOCH_1904 : EPOCH_1900 + (day > 0 && day < LEAP_DAY ? DAY_MS : 0));
  if (instant >= END || days < -690_000) return undefined;
  const date = formatDate(Math.floor(instant / DAY_MS));
  const clock = milliseconds - day * DAY_MS;
  if (clock === 0 && !isUtc && (kind === "date" || dropsMidnight)) return date;
  return `${date} ${spellClock(clock)}${isUtc ? "Z" : ""}`;
}

function spellClock(milliseconds: number): string {
  const clock = formatTime(Math.abs(milliseconds) * 1000).slice(0, milliseconds % 1000 === 0 ? -7 : -3);
  return milliseconds < 0 ? `-${clock}` : clock;
}

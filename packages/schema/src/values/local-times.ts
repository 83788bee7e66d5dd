import { Misfit } from "./misfit.js";
import { formatTimestamp, fractionMicros, toEpochMicros } from "./times.js";

const LOCAL_TIMESTAMP = /^\d{4}-\d\d-\d\d[Tt ]\d\d:\d\d:\d\d(?:\.\d+)?([Zz]|[+-]\d\d:\d\d)?$/;
const TIME = /^(\d\d):([0-5]\d):([0-5]\d)(?:\.(\d+))?$/;

/** The microseconds from 1970-01-01T00:00:00 to a timestamp with no offset. Throws a `Misfit` for anything else. */
export function toLocalMicros(value: unknown): bigint {
  const match = typeof value === "string" ? LOCAL_TIMESTAMP.exec(value) : null;
  if (value instanceof Date || match?.[1]) {
    const remedy = "Declare the column as t.timestamp(), or give the time that the clock showed, with no offset.";
    throw new Misfit(value, "is an instant, but a localTimestamp has no zone", remedy);
  }
  if (!match) throw new Misfit(value, 'is not a timestamp with no offset, such as "2024-03-01T09:30:00"');
  try {
    return toEpochMicros(`${value}Z`);
  } catch (error) {
    throw error instanceof Misfit ? new Misfit(value, error.reason) : error;
  }
}

/** The time that is so many microseconds after 1970-01-01T00:00:00, with six fractional digits. */
export const formatLocalTimestamp = (micros: bigint): string => formatTimestamp(micros).slice(0, -1);

/** The microseconds from midnight to a time written as `HH:MM:SS`. Throws a `Misfit` for anything else. */
export function toDayMicros(value: unknown): number {
  const [, hour, minute, second, fraction] = (typeof value === "string" && TIME.exec(value)) || [];
  if (hour === undefined) throw new Misfit(value, 'is not a time of day with no offset, such as "09:30:00"');
  if (Number(hour) > 23)
    throw new Misfit(value, "is not a time of day before 24:00", "Declare the column as t.interval().");
  return ((Number(hour) * 60 + Number(minute)) * 60 + Number(second)) * 1e6 + fractionMicros(value, fraction);
}

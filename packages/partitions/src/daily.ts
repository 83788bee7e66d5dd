import { PipelineError, preview } from "@segmentstream/errors";
import { Misfit, toEpochDays, toEpochMicros } from "@segmentstream/schema";
import { DAY_MS } from "@segmentstream/schema/internal";
import { keyAt } from "./day-keys.js";
import type { Partitioning } from "./partitioning.js";
import { Zone } from "./zone.js";

/** The instants of a day. `end` is the start of the next, and so is not part of it. */
export interface DayWindow {
  readonly start: Date;
  readonly end: Date;
}

/** The days from a first one, in one time zone. A key is a date, `"YYYY-MM-DD"`. Each method leaves it unchanged. */
export interface Daily extends Partitioning {
  readonly kind: "daily";
  readonly first: string;
  /** Undefined if it has no end. */
  readonly last: string | undefined;
  readonly zone: string;
  /** The same dates in an IANA time zone. Default: UTC. */
  timezone(zone: string): Daily;
  /** Ends it with this day. */
  until(last: string): Daily;
  /** The days from one to another, both included. Throws if either is not in the calendar, or they are reversed. */
  range(from: string, to: string): string[];
  /** Those days from one date to another that are in the calendar, which may be none. */
  within(from: string, to: string): string[];
  /** The day that holds an instant, also before or after the calendar. A string needs a UTC offset. */
  keyOf(instant: Date | string | number): string;
  /** When a date begins and ends, also before or after the calendar. A date that the zone skipped has no length. */
  window(key: string): DayWindow;
  /** The newest `count` days that are over at `now`, oldest first. With `includeToday`, the last may still be going on. */
  latest(count: number, now?: Date, options?: { readonly includeToday?: boolean }): string[];
  /** Every day that is over at `now`. */
  keys(now?: Date): string[];
  /** Whether it has every day of another calendar, in the same zone. */
  covers(other: Daily): boolean;
}

/**
 * A calendar of days.
 *
 * @example
 * const days = daily("2024-01-01").timezone("Europe/Berlin");
 */
export const daily = (first: string): Daily => calendar(keyAt(midnightOf(first)), undefined, Zone.named("UTC"));

function calendar(first: string, last: string | undefined, zone: Zone): Daily {
  const [opens, closes] = [midnightOf(first), last === undefined ? Number.POSITIVE_INFINITY : midnightOf(last)];
  const span = `${first}..${last ?? ""}`;

  function between(from: number, to: number): string[] {
    const keys: string[] = [];
    for (let day = Math.max(from, opens); day <= Math.min(to, closes); day += DAY_MS)
      if (zone.has(day)) keys.push(keyAt(day));
    return keys;
  }

  function normalize(key: string): string {
    const midnight = midnightOf(key);
    if (midnight < opens || midnight > closes) {
      const remedy = `Choose a day from ${first}${last ? ` to ${last}` : " on"}.`;
      throw invalid(key, `${keyAt(midnight)} is outside the calendar ${span}.`, remedy);
    }
    if (zone.has(midnight)) return keyAt(midnight);
    throw invalid(key, `${zone.name} skipped ${keyAt(midnight)}.`, "Choose the day before or after.");
  }

  function range(from: string, to: string): string[] {
    const [start, end] = [normalize(from), normalize(to)];
    if (start > end) throw invalid(from, `The range ${start}..${end} is reversed.`, "Give the earlier day first.");
    return between(midnightOf(start), midnightOf(end));
  }

  function latest(count: number, now = new Date(), { includeToday = false } = {}): string[] {
    if (!Number.isInteger(count) || count < 1) {
      throw invalid(count, `${preview(count)} is not a number of days.`, "Give a whole number, 1 or more.");
    }
    const newest = Math.min(zone.dayOf(instantOf(now)) - (includeToday ? 0 : DAY_MS), closes);
    // One more, in case the zone skipped a date.
    return between(newest - count * DAY_MS, newest).slice(-count);
  }

  return Object.freeze<Daily>({
    kind: "daily",
    domain: `daily ${span} ${zone.name}`,
    keyFormat: "YYYY-MM-DD",
    hasRanges: true,
    first,
    last,
    zone: zone.name,
    timezone: (name) => calendar(first, last, Zone.named(name)),
    until(end) {
      if (midnightOf(end) >= opens) return calendar(first, keyAt(midnightOf(end)), zone);
      throw invalid(end, `The calendar cannot end on ${end}, before its first day ${first}.`, "Give a later day.");
    },
    normalize,
    range,
    latest,
    within: (from, to) => between(midnightOf(from), midnightOf(to)),
    keyOf: (instant) => keyAt(zone.dayOf(instantOf(instant))),
    window(key) {
      const midnight = midnightOf(key);
      return { start: new Date(zone.startOf(midnight)), end: new Date(zone.startOf(midnight + DAY_MS)) };
    },
    keys: (now = new Date()) => between(opens, zone.dayOf(instantOf(now)) - DAY_MS),
    covers: (other) =>
      other.zone === zone.name &&
      first <= other.first &&
      (last === undefined || (other.last !== undefined && other.last <= last)),
  });
}

const midnightOf = (key: string): number =>
  exactly(() => toEpochDays(typeof key === "string" ? key.trim() : key) * DAY_MS, 'Give a date such as "2024-03-01".');

function instantOf(instant: Date | string | number): number {
  const value = typeof instant === "number" ? new Date(instant) : instant;
  const micros = exactly(() => toEpochMicros(value), 'Give a Date, or a time such as "2024-03-01T09:30:00Z".');
  return Number(micros / 1000n) - (micros % 1000n < 0n ? 1 : 0);
}

function exactly<Value>(convert: () => Value, remedy: string): Value {
  try {
    return convert();
  } catch (error) {
    throw error instanceof Misfit ? invalid(error.value, `${error.description}.`, remedy) : error;
  }
}

const invalid = (key: unknown, message: string, remedy: string): PipelineError =>
  new PipelineError({ code: "invalid_partition", subject: { partition: String(key) }, message, remedy });

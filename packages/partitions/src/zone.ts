import { PipelineError } from "@segmentstream/schema";
import { preview } from "@segmentstream/schema/internal";
import { fromZonedTime } from "date-fns-tz/fromZonedTime";
import { DAY_MS, keyAt } from "./day-keys.js";

const STRETCH_MS = 128 * DAY_MS;

const zones = new Map<string, Zone>();

/** Where the days of one IANA time zone begin. Asking Intl is slow, so each answer is kept. */
export class Zone {
  readonly #starts = new Map<number, number>();
  readonly #leaps = new Map<number, boolean>();
  readonly #offsets: Intl.DateTimeFormat | undefined;

  private constructor(readonly name: string) {
    if (name !== "UTC")
      this.#offsets = new Intl.DateTimeFormat("en-US", { timeZone: name, timeZoneName: "longOffset" });
  }

  static named(name: string): Zone {
    try {
      // Newer Node versions take "+01:00", which warehouses read with the opposite sign or not at all.
      if (typeof name !== "string" || !/^[A-Za-z]/.test(name)) throw new RangeError("not a zone's name");
      const zone = zones.get(name) ?? new Zone(name);
      zones.set(name, zone);
      return zone;
    } catch (cause) {
      throw new PipelineError({
        code: "unknown_time_zone",
        message: `${preview(name)} is not a time zone.`,
        remedy: 'Use an IANA name, such as "Europe/Berlin" or "UTC".',
        cause,
      });
    }
  }

  /** The first instant whose local date is that of `midnight`, which is 00:00 UTC of the date, or later. */
  startOf(midnight: number): number {
    if (!this.#offsets) return midnight;
    const start = this.#starts.get(midnight) ?? this.#findStart(midnight);
    this.#starts.set(midnight, start);
    return start;
  }

  /** What the zone's clocks show at an instant, as if that were UTC. */
  clockAt(instant: number): number {
    return instant + this.#offsetAt(instant);
  }

  /** The rule by which days begin, for any time on the clock: the first instant that shows it, or a later one. */
  firstAt(clock: number): number {
    return this.#offsets ? this.#findStart(clock) : clock;
  }

  /** Whether the zone had a date at all. Only moving across the date line skips one, which two looks a season rule out. */
  has(midnight: number): boolean {
    const stretch = Math.floor(midnight / STRETCH_MS);
    if (!this.#leaps.has(stretch)) {
      const [before, after] = [stretch * STRETCH_MS - 2 * DAY_MS, (stretch + 1) * STRETCH_MS + 2 * DAY_MS];
      this.#leaps.set(stretch, this.#offsetAt(after) - this.#offsetAt(before) > DAY_MS / 2);
    }
    return !this.#leaps.get(stretch) || this.startOf(midnight) < this.startOf(midnight + DAY_MS);
  }

  /** The date, as 00:00 UTC, of the day that holds an instant. Not its local date where a clock went back over midnight. */
  dayOf(instant: number): number {
    let midnight = Math.floor((instant + this.#offsetAt(instant)) / DAY_MS) * DAY_MS;
    while (this.startOf(midnight + DAY_MS) <= instant) midnight += DAY_MS;
    return midnight;
  }

  // The library's answer is an hour out where midnight is skipped, and follows the host's zone where it repeats. So it
  // competes with midnight by the offsets of the days around it.
  #findStart(midnight: number): number {
    const hasBegun = (instant: number) => instant + this.#offsetAt(instant) >= midnight;
    const guess = fromZonedTime(`${keyAt(midnight)}T00:00:00`, this.name).getTime();
    const rivals = [midnight - DAY_MS, midnight + DAY_MS].map((near) => midnight - this.#offsetAt(near));
    let after = Math.min(
      midnight + DAY_MS,
      ...[...new Set([guess, ...rivals])].filter(Number.isFinite).filter(hasBegun),
    );
    let before = hasBegun(after - 1) ? midnight - DAY_MS : after - 1;
    while (after - before > 1) {
      const middle = Math.floor((before + after) / 2);
      if (hasBegun(middle)) after = middle;
      else before = middle;
    }
    return after;
  }

  #offsetAt(instant: number): number {
    const [, sign, hours = 0, minutes = 0, seconds = 0] =
      /GMT([+-])(\d\d):(\d\d)(?::(\d\d))?/.exec(this.#offsets?.format(instant) ?? "") ?? [];
    return (sign === "-" ? -1000 : 1000) * (Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds));
  }
}

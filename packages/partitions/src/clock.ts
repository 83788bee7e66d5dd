import { DAY_MS } from "@segmentstream/schema/internal";
import { zoneFormat } from "./time-zone.js";

/** The clocks of one IANA time zone. Apart from `Zone`, whose library takes 30 ms to load, since every run imports this. */
export class Clock {
  readonly #offsets: Intl.DateTimeFormat | undefined;

  constructor(name: string) {
    this.#offsets = name === "UTC" ? undefined : zoneFormat(name);
  }

  /** What it shows at an instant, as if that were UTC. */
  shownAt(instant: number): number {
    return instant + this.offsetAt(instant);
  }

  /** The first instant at which it shows a time, or a later one. `guess` competes with the offsets of the days around it. */
  firstAt(shown: number, guess = Number.NaN): number {
    const hasBegun = (instant: number) => this.shownAt(instant) >= shown;
    const rivals = [shown - DAY_MS, shown + DAY_MS].map((near) => shown - this.offsetAt(near));
    let after = Math.min(shown + DAY_MS, ...[...new Set([guess, ...rivals])].filter(Number.isFinite).filter(hasBegun));
    let before = hasBegun(after - 1) ? shown - DAY_MS : after - 1;
    while (after - before > 1) {
      const middle = Math.floor((before + after) / 2);
      if (hasBegun(middle)) after = middle;
      else before = middle;
    }
    return after;
  }

  offsetAt(instant: number): number {
    const [, sign, hours = 0, minutes = 0, seconds = 0] =
      /GMT([+-])(\d\d):(\d\d)(?::(\d\d))?/.exec(this.#offsets?.format(instant) ?? "") ?? [];
    return (sign === "-" ? -1000 : 1000) * (Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds));
  }
}

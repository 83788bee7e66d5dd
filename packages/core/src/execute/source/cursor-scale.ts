import { toMilliseconds } from "@segmentstream/runtime";
import { type ColumnType, formatDate, formatTimestamp, toEpochDays, toEpochMicros } from "@segmentstream/schema";
import { DAY_MS } from "@segmentstream/schema/internal";
import type { Incremental } from "../../define/definitions.js";
import { PER_SECOND, unitOf } from "../../plan/epoch-cursor.js";

export type Place = bigint | string;

/** A cursor's values as points on a line, with no loss: microseconds, days, integers or the text itself. */
export interface Scale {
  place(value: unknown): Place;
  value(place: Place): unknown;
  length(option: Incremental["lookback"]): bigint;
  /** For times, the least and the greatest place that is the present at an instant. A date's depend on the time zone. */
  readonly present?: ((time: number) => { readonly earliest: bigint; readonly latest: bigint }) | undefined;
}

const milliseconds = (duration: unknown): number => toMilliseconds(duration as never);

function counting(perSecond: bigint): Pick<Scale, "length" | "present"> {
  const count = (time: number) => (BigInt(time) * perSecond) / 1000n;
  return {
    // Rounded up, so that a window has a length.
    length: (option) =>
      BigInt(typeof option === "number" ? option : Math.ceil((milliseconds(option) * Number(perSecond)) / 1000)),
    present: (time) => ({ earliest: count(time), latest: count(time) }),
  };
}

export function scaleOf(type: ColumnType, options: Incremental): Scale {
  switch (type.kind) {
    case "timestamp":
      return { place: toEpochMicros, value: formatTimestamp, ...counting(PER_SECOND.microseconds) };
    case "date":
      return {
        place: (day) => BigInt(toEpochDays(day)),
        value: (days) => formatDate(Number(days)),
        length: (duration) => BigInt(milliseconds(duration) / DAY_MS),
        present: (time) => ({
          earliest: BigInt(Math.floor(time / DAY_MS - 12 / 24)),
          latest: BigInt(Math.floor(time / DAY_MS + 14 / 24)),
        }),
      };
    case "string":
      return { place: String, value: String, length: () => 0n };
    default: {
      const unit = unitOf(options);
      return {
        place: (value) => BigInt(value as string),
        value: type.kind === "int64" ? BigInt : Number,
        ...(unit ? counting(PER_SECOND[unit]) : { length: (count) => BigInt(count as number) }),
      };
    }
  }
}

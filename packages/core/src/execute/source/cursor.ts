import { toMilliseconds } from "@segmentstream/runtime";
import {
  type ColumnType,
  exactValue,
  formatDate,
  formatTimestamp,
  type Json,
  toEpochDays,
  toEpochMicros,
} from "@segmentstream/schema";
import { DAY_MS } from "@segmentstream/schema/internal";
import type { Cursor } from "../../define/context.js";
import type { Incremental } from "../../define/definitions.js";

/** One commit's worth of an incremental source. */
export interface CursorWindow {
  readonly cursor: Cursor<unknown>;
  readonly last: boolean;
  /** The state to store, given the greatest value among the rows, or null. */
  stateAfter(greatest: unknown): Json | undefined;
}

/** A column's values as points on a line, with no loss: microseconds, days, integers or the text itself. */
interface Scale {
  place(value: unknown): bigint | string;
  value(place: bigint | string): unknown;
  length(option: Incremental["lookback"]): bigint;
  /** Where the present is, for times. */
  readonly now?: bigint;
}

function scaleOf(type: ColumnType, now: Date): Scale {
  const milliseconds = (duration: unknown) => toMilliseconds(duration as never);
  switch (type.kind) {
    case "timestamp":
      return {
        place: toEpochMicros,
        value: formatTimestamp,
        length: (duration) => BigInt(Math.round(milliseconds(duration) * 1000)),
        now: toEpochMicros(now),
      };
    case "date":
      return {
        place: (day) => BigInt(toEpochDays(day)),
        value: (days) => formatDate(Number(days)),
        length: (duration) => BigInt(milliseconds(duration) / DAY_MS),
        // The earliest date that is anyone's today.
        now: BigInt(Math.floor(now.getTime() / DAY_MS - 0.5)),
      };
    case "string":
      return { place: String, value: String, length: () => 0n };
    default:
      return {
        place: (value) => BigInt(value as string),
        value: type.kind === "int64" ? BigInt : Number,
        length: (count) => BigInt(count as number),
      };
  }
}

/** The windows from the stored cursor to the present. A state for another column is ignored: the merge makes that safe. */
export function* cursorWindows(
  options: Incremental & { column: string },
  type: ColumnType,
  state: Json | undefined,
  now: Date,
): Generator<CursorWindow> {
  const { column, lookback, window } = options;
  const scale = scaleOf(type, now);
  const stored = state as { column?: string; kind?: string; value?: string } | undefined;
  const kind = type.kind.replace(/\d+$/, "");
  const floor = options.start == null ? undefined : scale.place(exactValue(type, options.start));
  let reached = stored?.column === column && stored.kind === kind ? scale.place(stored.value) : undefined;
  let start = typeof reached === "bigint" && lookback !== undefined ? reached - scale.length(lookback) : reached;
  if (start === undefined || (floor !== undefined && start < floor)) start = floor;

  for (;;) {
    const end = window === undefined ? undefined : (start as bigint) + scale.length(window);
    // A date may already be tomorrow's somewhere, so its last window reaches past that.
    const last = end === undefined || end > (scale.now as bigint) + (type.kind === "date" ? 2n : 0n);
    const begun = start;
    yield {
      cursor: {
        start: start === undefined ? undefined : scale.value(start),
        end: end === undefined ? undefined : scale.value(end),
      },
      last,
      stateAfter(greatest) {
        let next = !last ? end : greatest === null ? undefined : scale.place(greatest);
        if (end !== undefined && (next === undefined || (next as bigint) < (begun as bigint))) next = begun;
        // A row from the future, or one that changed while the others were being read, must not carry the cursor past them.
        if (next !== undefined && scale.now !== undefined && (next as bigint) > scale.now) next = scale.now;
        if (next !== undefined && (reached === undefined || next > reached)) reached = next;
        return reached === undefined ? undefined : { column, kind, value: String(scale.value(reached)) };
      },
    };
    if (last) return;
    start = end;
  }
}

import { t } from "@segmentstream/schema";
import { DAY_MS } from "@segmentstream/schema/internal";
import type { Days, WriteOptions } from "../contract/change.js";
import type { Dialect } from "../contract/dialect.js";
import type { Refuse } from "./guard.js";

export interface DaySpelling extends Pick<Dialect, "identifier" | "literal"> {
  /** The days or the microseconds since 1970, as an integer. */
  sinceEpoch(value: string, type: Days["type"]): string;
  /** Divides whole numbers that are not negative. */
  divide(dividend: string, divisor: bigint): string;
}

export const daysIn = (spelling: DaySpelling): Pick<Dialect, "inDays" | "dayIndex"> => ({
  inDays: (days) => inDays(spelling, days),
  dayIndex: (days) => dayIndex(spelling, days),
});

/** Compares the bare column with constants, which is what prunes partitions and uses an index. */
export function inDays(
  { identifier, literal }: Pick<Dialect, "identifier" | "literal">,
  { column, type, windows }: Days,
): string {
  const [first, last, name] = [windows[0], windows.at(-1), identifier(column)];
  if (!first || !last) return "false";
  return type === "date"
    ? `${name} between date ${literal(first.key)} and date ${literal(last.key)}`
    : `${name} >= ${literal(first.start)} and ${name} < ${literal(last.end)}`;
}

/**
 * Plain arithmetic within each stretch of 24-hour days. Asking the warehouse for the local date would be slower, and would
 * follow its time zone database instead of the calendar's.
 */
function dayIndex({ identifier, literal, sinceEpoch, divide }: DaySpelling, { column, type, windows }: Days): string {
  const [place, unit] = [sinceEpoch(identifier(column), type), type === "date" ? 1n : 86_400_000_000n];
  const spans = windows.map(({ key, start, end }): [bigint, bigint] =>
    type === "date"
      ? [BigInt(Date.parse(key) / DAY_MS), BigInt(Date.parse(key) / DAY_MS + 1)]
      : [BigInt(+start) * 1000n, BigInt(+end) * 1000n],
  );
  const stretches: { index: number; from: bigint; to: bigint; regular: boolean }[] = [];
  for (const [index, [from, to]] of spans.entries()) {
    const [open, regular] = [stretches.at(-1), to - from === unit];
    if (open?.regular && regular && open.to === from) open.to = to;
    else stretches.push({ index, from, to, regular });
  }
  const cases = stretches.map(
    ({ index, from, to, regular }) =>
      `when ${place} < ${literal(to)} then ${regular ? `${index} + ${divide(`(${place} - ${literal(from)})`, unit)}` : index}`,
  );
  return `case ${cases.join(" ")} end`;
}

/** The `where` clause, if any, by which a write keeps to its days. */
export function dayFilter(
  dialect: Dialect,
  refuse: Refuse,
  days: Days | undefined,
  { clip, day }: WriteOptions,
): string {
  // A row with no day is let through, to be refused with its reason.
  if (days && clip) return `where coalesce(${dialect.inDays(days)}, true)`;
  if (!days || !day) return "";
  const refusal = {
    code: "outside_partition",
    column: days.column,
    reason: `is outside ${day}, the day that it was read for`,
    remedy: "Move the row to its own day, or check the calendar's time zone. The table was not changed.",
  };
  const windows = days.windows.filter(({ key }) => key === day);
  return `where case when ${dialect.inDays({ ...days, windows })} then true else ${refuse(dialect.identifier(days.column), refusal, t.boolean())} end`;
}

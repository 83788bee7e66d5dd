import { t } from "@segmentstream/schema";
import { misfitOf } from "@segmentstream/schema/internal";
import type { AliasableExpression, Expression } from "kysely";
import type { Dialect } from "../../contract/dialect.js";
import type { SqlDate, SqlNumeric, SqlTimestamp } from "../query-types.js";
import { type Call, spelt } from "./spelt.js";
import { knownZone } from "./zones.js";

type DateUnit = "day" | "week" | "month" | "quarter" | "year";
type TimeUnit = "microsecond" | "millisecond" | "second" | "minute" | "hour";

export interface TimeFunctions {
  /**
   * The calendar day on which an instant falls in an IANA time zone.
   *
   * @example
   * fn.localDate(eb.ref("placed_at"), "Europe/Berlin").as("day")
   */
  localDate<Instant extends SqlTimestamp | null>(
    instant: Expression<Instant>,
    zone: string,
  ): AliasableExpression<SqlDate | Extract<Instant, null>>;
  /** The first day of a date's period. Weeks start on Monday. */
  startOf<Day extends SqlDate | null>(
    period: DateUnit,
    date: Expression<Day>,
  ): AliasableExpression<SqlDate | Extract<Day, null>>;
  /** The first instant of an instant's period in a zone, also where the clocks skip or repeat midnight. */
  startOf<Instant extends SqlTimestamp | null>(
    period: DateUnit | "hour",
    instant: Expression<Instant>,
    zone: string,
  ): AliasableExpression<SqlTimestamp | Extract<Instant, null>>;
  /** A date a whole number of units later, or earlier if negative. A month after 31 January is February's last day. */
  dateAdd<Day extends SqlDate | null, Amount extends Expression<SqlNumeric | null> | number | bigint>(
    unit: DateUnit,
    date: Expression<Day>,
    amount: Amount,
  ): AliasableExpression<SqlDate | Extract<Day | (Amount extends Expression<infer Count> ? Count : never), null>>;
  /** How many periods begin after `from`, up to `to`: 1 month from 31 January to 1 February. Negative backwards. */
  dateDiff<From extends SqlDate | null, To extends SqlDate | null>(
    unit: DateUnit,
    from: Expression<From>,
    to: Expression<To>,
  ): AliasableExpression<SqlNumeric | Extract<From | To, null>>;
  /** An instant a whole number of units later. It is elapsed time, whatever the clocks do. */
  timestampAdd<Instant extends SqlTimestamp | null, Amount extends Expression<SqlNumeric | null> | number | bigint>(
    unit: TimeUnit,
    instant: Expression<Instant>,
    amount: Amount,
  ): AliasableExpression<
    SqlTimestamp | Extract<Instant | (Amount extends Expression<infer Count> ? Count : never), null>
  >;
  /** The whole units that elapse from one instant to another, cut toward zero. */
  timestampDiff<From extends SqlTimestamp | null, To extends SqlTimestamp | null>(
    unit: TimeUnit,
    from: Expression<From>,
    to: Expression<To>,
  ): AliasableExpression<SqlNumeric | Extract<From | To, null>>;
  /** The microseconds from 1970-01-01T00:00:00Z to an instant, as an exact int64. Negative before it. */
  epochMicros<Instant extends SqlTimestamp | null>(
    instant: Expression<Instant>,
  ): AliasableExpression<SqlNumeric | Extract<Instant, null>>;
  /**
   * A table with a row for each `day` from `first` to `last`, both included. Empty if one is null or `last` is earlier.
   * In a join they may be columns of the tables before it.
   *
   * @example
   * db.selectFrom(fn.dateSpine(partition.first, partition.last).as("days"))
   */
  dateSpine(
    first: Expression<SqlDate | null> | string,
    last: Expression<SqlDate | null> | string,
  ): AliasableExpression<{ day: SqlDate }>;
}

const DATE_UNITS = ["day", "week", "month", "quarter", "year"] as const;
const MONTHS = { month: 1, quarter: 3, year: 12 };
const MICROS = { microsecond: 1, millisecond: 1e3, second: 1e6, minute: 6e7, hour: 3.6e9 };
const TIME_UNITS = Object.keys(MICROS) as TimeUnit[];

export function timeFunctions({ cast, functions: spell }: Dialect): TimeFunctions {
  // Values are written as text, which has no type until it is cast.
  const dateOf = (call: Call, date: unknown) => cast(call.operand(date), t.date());
  const instantOf = (call: Call, instant: unknown) => cast(call.operand(instant), t.timestamp());
  const amountOf = (call: Call, amount: unknown) => cast(call.operandOr(amount, isWhole, "a whole number"), t.int64());
  const firstDay = (date: string, unit: DateUnit) => (unit === "day" ? date : spell.startOfPeriod(date, unit));

  /** Counts periods from some origin. 1970-01-05 was a Monday. */
  function ordinal(date: string, unit: DateUnit): string {
    if (unit === "day") return spell.epochDays(date);
    if (unit === "week") return spell.quotient(`(${spell.epochDays(firstDay(date, unit))} - 4)`, "7");
    const year = `extract(year from ${date})`;
    return unit === "year" ? year : `(${year} * ${12 / MONTHS[unit]} + extract(${unit} from ${date}))`;
  }

  return {
    localDate: (instant, zone) =>
      spelt("localDate", (call) => {
        const place = knownZone(zone);
        return spell.localDate(instantOf(call, instant), place);
      }),
    startOf: (period: string, value: Expression<unknown>, ...zone: string[]) =>
      spelt<never>("startOf", (call) => {
        if (zone.length === 0) return firstDay(dateOf(call, value), call.oneOf(period, DATE_UNITS));
        const [unit, place] = [call.oneOf(period, ["hour", ...DATE_UNITS]), knownZone(zone[0] as string)];
        const instant = instantOf(call, value);
        if (unit === "hour") return spell.startOfHour(instant, place);
        return spell.once(firstDay(spell.localDate(instant, place), unit), (day) => spell.startOfDay(day, place));
      }),
    dateAdd: (name, date, amount) =>
      spelt("dateAdd", (call) => {
        const [unit, from, count] = [call.oneOf(name, DATE_UNITS), dateOf(call, date), amountOf(call, amount)];
        if (unit === "day" || unit === "week") return spell.addDays(from, times(count, unit === "week" ? 7 : 1));
        return spell.addMonths(from, times(count, MONTHS[unit]));
      }),
    dateDiff: (name, from, to) =>
      spelt("dateDiff", (call) => {
        const unit = call.oneOf(name, DATE_UNITS);
        return cast(`${ordinal(dateOf(call, to), unit)} - ${ordinal(dateOf(call, from), unit)}`, t.int64());
      }),
    timestampAdd: (unit, instant, amount) =>
      spelt("timestampAdd", (call) => {
        const micros = times(amountOf(call, amount), MICROS[call.oneOf(unit, TIME_UNITS)]);
        return spell.fromEpochMicros(`(${spell.epochMicros(instantOf(call, instant))} + ${micros})`);
      }),
    timestampDiff: (unit, from, to) =>
      spelt("timestampDiff", (call) => {
        const [start, end] = [from, to].map((instant) => spell.epochMicros(instantOf(call, instant)));
        return spell.quotient(`(${end} - ${start})`, String(MICROS[call.oneOf(unit, TIME_UNITS)]));
      }),
    epochMicros: (instant) => spelt("epochMicros", (call) => spell.epochMicros(instantOf(call, instant))),
    dateSpine: (first, last) =>
      spelt("dateSpine", (call) => {
        const bound = (day: unknown) => cast(call.operandOr(day, isDate, 'a date written as "YYYY-MM-DD"'), t.date());
        return spell.dateSpine(bound(first), bound(last));
      }),
  };
}

const times = (count: string, factor: number): string => (factor === 1 ? count : `(${count} * ${factor})`);

const isWhole = (value: unknown): boolean => Number.isSafeInteger(value) || typeof value === "bigint";

const isDate = (value: unknown): boolean => !misfitOf(t.date().notNull(), value);

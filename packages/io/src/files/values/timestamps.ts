import { literal } from "@segmentstream/warehouse/local";
import type { FromFilesOptions } from "../options.js";
import { castMatching, ISO_DATE, readsIso, strictStrptime, writtenDay } from "./dates.js";
import { accept, bind, type Case, firstOf, matches, type Refuser, type Rule } from "./rule.js";

// DuckDB's cast cuts nanoseconds and takes 24:00, +99:99 and a missing offset, so the text is checked first.
export const ISO_TIME: string = String.raw`(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.(?:\d{1,5}|\d{6}0*))?`;
const ISO_LOCAL = `${ISO_DATE}[T ]${ISO_TIME}`;
const OFFSET = String.raw`[+-](?:[01]\d|2[0-3])(?::?[0-5]\d)?`;
const CLOCK = String.raw`([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d)(?:[.,](\d+))?)?[ \x{202f}]?([AP]M)?`;
const WRITTEN = `(?i)^(.+?)(?:(?:T|,? +)${CLOCK} ?(Z|UTC|GMT)?(${OFFSET})?)?$`;
const PARTS = ["day", "hour", "minute", "second", "fraction", "half", "utc", "shift"];
const DAY_MICROS = 86_400_000_000;

/** A pattern of the text that DuckDB's cast reads exactly, unless a format gives it another meaning. */
export function isoTimestamp({ timestampFormat, dateFormat, timezone }: FromFilesOptions): string | undefined {
  if (!readsIso(timestampFormat) || !readsIso(dateFormat)) return undefined;
  return `${ISO_LOCAL}(?:Z|${OFFSET})${timezone === "UTC" ? "?" : ""}`;
}

export function quickTimestamp(text: string, options: FromFilesOptions, form?: "is JSON"): string | undefined {
  const pattern = isoTimestamp(options);
  return pattern && castMatching(text, pattern, "timestamptz", form);
}

export function quickLocalTimestamp(text: string, options: FromFilesOptions, form?: "is JSON"): string | undefined {
  return isoTimestamp(options) && castMatching(text, ISO_LOCAL, "timestamp", form);
}

/** What becomes of a time in microseconds, whose text has an offset or has none. */
interface Ending {
  zoned(micros: string): Rule;
  local(micros: string): Rule;
}

export const writtenTimestamp = (text: string, options: FromFilesOptions, refusal: Refuser): Rule =>
  writtenMoment(text, options, refusal, {
    zoned: (micros) => instant(micros, refusal),
    local: (micros) => localTime(micros, options, refusal),
  });

export const writtenLocalTimestamp = (text: string, options: FromFilesOptions, refusal: Refuser): Rule =>
  writtenMoment(text, options, refusal, {
    zoned: () => refusal("is an instant, but a localTimestamp has no zone", "Declare the column as t.timestamp()."),
    local: (micros) => withinYears(micros, "make_timestamp", refusal),
  });

export function writtenTime(text: string, refusal: Refuser): Rule {
  const notATime = refusal(
    'is not a time of day with no offset, such as "09:30:00"',
    "Correct the value, or declare the column as t.interval() or a string.",
  );
  return bind(`regexp_extract(${text}, ${literal(`(?i)^${CLOCK}$`)}, ${literal(PARTS.slice(1, 6))})`, (time) => {
    const { micros, faults } = clockOf(time, refusal, notATime);
    return firstOf(
      [[`${partOf(time, "hour")} = ''`, notATime], ...faults],
      accept(`(time '00:00:00' + to_microseconds(${micros}))`),
    );
  });
}

function writtenMoment(text: string, options: FromFilesOptions, refusal: Refuser, ending: Ending): Rule {
  const { timestampFormat: format } = options;
  const notATime = refusal(
    `is not a timestamp${format === undefined ? "" : ` written as ${format}`}`,
    'Correct the value, or set timestampFormat to how timestamps are written, such as "%d/%m/%Y %H:%M".',
    "timestampFormat",
  );
  const usual = usualTimestamp(text, options, refusal, notATime, ending);
  if (format === undefined) return usual;

  return bind(strictStrptime(text, format), (parsed) => {
    const micros = `epoch_us(${parsed})`;
    return firstOf(
      [
        [
          `${parsed} is null`,
          firstOf([readsIso(format) && [matches(text, String.raw`\d{4}-\d\d-\d\d.*`), usual]], notATime),
        ],
        format.includes("%n") && [`epoch_ns(${parsed}) % 1000 <> 0`, tooFine(refusal)],
      ],
      /%[zZ]/.test(format) ? ending.zoned(micros) : ending.local(micros),
    );
  });
}

export const tooFine = (refusal: Refuser, holder = "a string"): Rule =>
  refusal("is finer than a microsecond", `Round the value, or declare the column as ${holder}.`);

export const outsideYears = (refusal: Refuser): Rule =>
  refusal("is not a time in the years 0001 to 9999", "Correct the value, or declare the column as a string.");

function usualTimestamp(
  text: string,
  options: FromFilesOptions,
  refusal: Refuser,
  notATime: Rule,
  ending: Ending,
): Rule {
  const asTimestamp: Refuser = (reason, remedy) =>
    refusal(reason, `${remedy} Or set timestampFormat, such as "%d/%m/%Y %H:%M".`, "timestampFormat");
  return bind(`regexp_extract(${text}, ${literal(WRITTEN)}, ${literal(PARTS)})`, (time) => {
    const shift = partOf(time, "shift");
    const shiftMinutes = `(${number(`${shift}[2:3]`)} * 60 + ${number(`ltrim(${shift}[4:], ':')`)}) * if(${shift}[1] = '-', -1, 1)`;
    const { micros, faults } = clockOf(time, refusal, notATime);

    return writtenDay(partOf(time, "day"), options, asTimestamp, notATime, (day) =>
      bind(`epoch_us(${day}) + ${micros}`, (clock) =>
        firstOf(
          [
            ...faults,
            [`${partOf(time, "utc")} || ${shift} <> ''`, ending.zoned(`${clock} - ${shiftMinutes} * 60000000`)],
          ],
          ending.local(clock),
        ),
      ),
    );
  });
}

const partOf = (time: string, name: string): string => `struct_extract(${time}, '${name}')`;
const number = (sql: string): string => `coalesce(try_cast(${sql} as bigint), 0)`;

/** The microseconds since midnight in the parts that `CLOCK` found, and what may be wrong with those. */
function clockOf(time: string, refusal: Refuser, notATime: Rule): { micros: string; faults: Case[] } {
  const part = (name: string) => partOf(time, name);
  const hour = number(part("hour"));
  const hours = `case upper(${part("half")}) when 'AM' then ${hour} % 12 when 'PM' then ${hour} % 12 + 12 else ${hour} end`;
  const seconds = `((${hours}) * 60 + ${number(part("minute"))}) * 60 + ${number(part("second"))}`;
  return {
    micros: `(${seconds}) * 1000000 + ${number(`rpad(${part("fraction")}, 6, '0')`)}`,
    faults: [
      [`${part("half")} <> '' and ${hour} not between 1 and 12`, notATime],
      [`length(rtrim(${part("fraction")}, '0')) > 6`, tooFine(refusal)],
    ],
  };
}

const instant = (micros: string, refusal: Refuser): Rule => withinYears(micros, "make_timestamptz", refusal);

function withinYears(micros: string, make: string, refusal: Refuser): Rule {
  return firstOf(
    [[`${micros} between -62135596800000000 and 253402300799999999`, accept(`${make}(${micros})`)]],
    outsideYears(refusal),
  );
}

/** The instant at which the stated zone's clocks showed a time, given in microseconds as if it were UTC. */
export function localTime(clock: string, { timezone }: FromFilesOptions, refusal: Refuser): Rule {
  if (timezone === undefined) {
    return refusal(
      "has no UTC offset",
      'Set timezone to the zone that it is in, such as "UTC" or "Europe/Berlin".',
      "timezone",
    );
  }
  if (timezone === "UTC") return instant(clock, refusal);
  const clockAt = (micros: string) => `epoch_us(timezone(${literal(timezone)}, make_timestamptz(${micros})))`;
  const remedy = "Write the time with its offset, or check the zone.";
  // Of two instants with the same clock time, DuckDB gives the later. The other has the offset of the day before.
  return bind(`try(epoch_us(timezone(${literal(timezone)}, make_timestamp(${clock}))))`, (later) =>
    bind(`${clock} - (${clockAt(`${later} - ${DAY_MICROS}`)} - (${later} - ${DAY_MICROS}))`, (earlier) =>
      firstOf(
        [
          [
            `${clockAt(later)} <> ${clock}`,
            refusal(`never happened in ${timezone}: the clocks skipped it`, remedy, "timezone"),
          ],
          [
            `case when ${earlier} <> ${later} then ${clockAt(earlier)} = ${clock} end`,
            refusal(`is ambiguous: it happened twice in ${timezone}, as the clocks went back`, remedy, "timezone"),
          ],
        ],
        instant(later, refusal),
      ),
    ),
  );
}

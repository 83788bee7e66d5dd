import { literal } from "@segmentstream/warehouse/local";
import type { FromFilesOptions } from "../options.js";
import { inner } from "./json-text.js";
import { accept, bind, firstOf, matches, type Refuser, type Rule } from "./rule.js";

const LEAP_YEAR = String.raw`(?:[12]\d(?:0[48]|[2468][048]|[13579][26])|2000)`;
/** Only the days that there are. */
export const ISO_DATE: string = String.raw`(?:[12]\d{3}-(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1\d|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31)|${LEAP_YEAR}-02-29)`;
const YEAR_FIRST = ["%Y %m %d", "%Y%m%d", "%Y %b %d"];
const MONTH_NAMED = ["%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y"];

/** ISO 8601 is read whatever the format, unless the format gives the same text another meaning. */
export const readsIso = (format: string | undefined): boolean => !/^%Y-%-?d/.test(format ?? "");

export function quickDate(text: string, { dateFormat }: FromFilesOptions, form?: "is JSON"): string | undefined {
  return readsIso(dateFormat) ? castMatching(text, ISO_DATE, "date", form) : undefined;
}

/** Casts text that matches a pattern. JSON has it in quotes, which are cut off only once it is known to match. */
export function castMatching(text: string, pattern: string, type: string, form?: "is JSON"): string {
  const [written, bare] = form ? [`"${pattern}"`, inner(text)] : [pattern, text];
  return `case when ${matches(text, written)} then try_cast(${bare} as ${type}) end`;
}

/** `strptime`, which alone would read "epoch" as 1900, and "24" under `%Y` as the year 24. */
export function strictStrptime(text: string, format: string): string {
  const digits = format.includes("%Y") ? String.raw`\d{4}` : String.raw`\d`;
  return `case when regexp_matches(${text}, '${digits}') then try_strptime(${text}, ${literal(format)}) end`;
}

/** Reads a day, and goes on with `use`. A spelling that could be two days is refused. */
export function writtenDay(
  text: string,
  { dateFormat }: FromFilesOptions,
  refusal: Refuser,
  notADay: Rule,
  use: (day: string) => Rule,
): Rule {
  const checked = (sql: string) =>
    bind(`cast(${sql} as date)`, (day) => firstOf([[`year(${day}) between 1 and 9999`, use(day)]], notADay));
  if (dateFormat !== undefined) {
    const iso = readsIso(dateFormat) ? strictStrptime(text, "%Y-%m-%d") : "null";
    return checked(
      `coalesce(${strictStrptime(text, dateFormat)}, case when ${matches(text, String.raw`\d{4}-.*`)} then ${iso} end)`,
    );
  }
  return bind(`regexp_replace(${text}, '[-/., ]+', ' ', 'g')`, (words) => {
    const parse = (formats: string[]) => `try_strptime(${words}, ${literal(formats)})`;
    const endsInYear = matches(words, String.raw`\w+ \w+ \d{4}`);
    const ambiguous = refusal(
      "is ambiguous: the day or the month may come first",
      'Set dateFormat, such as "%d/%m/%Y" for day first or "%m/%d/%Y" for month first.',
      "dateFormat",
    );
    return firstOf(
      [[`${endsInYear} and ${parse(["%d %m %Y"])} <> ${parse(["%m %d %Y"])}`, ambiguous]],
      checked(
        `case when ${matches(words, String.raw`\d{4} \w+ \d\d?|(19|20)\d{6}`)} then ${parse(YEAR_FIRST)} when ${endsInYear} then ${parse(["%d %m %Y", "%m %d %Y", ...MONTH_NAMED])} end`,
      ),
    );
  });
}

export function writtenDate(text: string, options: FromFilesOptions, refusal: Refuser): Rule {
  const { dateFormat } = options;
  const notADate = refusal(
    `is not a date${dateFormat === undefined ? "" : ` written as ${dateFormat}`}`,
    'Correct the value, or set dateFormat to how dates are written, such as "%d/%m/%y". In a workbook, format its cell as a date.',
    "dateFormat",
  );
  // Spreadsheets and data frames write a date as its midnight.
  const day = dateFormat === undefined ? String.raw`regexp_replace(${text}, '[T ]00?:00(:00(\.0+)?)?$', '')` : text;
  return writtenDay(day, options, refusal, notADate, accept);
}

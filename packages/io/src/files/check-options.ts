import type { Problem, Schema } from "@segmentstream/schema";
import { didYouMean, isRecord, listNames, preview } from "@segmentstream/schema/internal";
import type { FileOptions } from "./options.js";
import { formatFault } from "./values/time-format.js";

/** `why` may complete the sentence that refuses a string. */
type Check = readonly [fits: (value: unknown) => boolean, expected: string, why?: (text: string) => string];

const isText = (value: unknown): value is string => typeof value === "string" && value !== "";
const oneOf = (...values: string[]): Check => [
  (value) => values.includes(value as string),
  `one of ${listNames(values)}`,
];
const FLAG: Check = [(value) => typeof value === "boolean", "true or false"];

const timeFormat = (example: string, mayHaveZone: boolean): Check => [
  (value) => isText(value) && formatFault(value, mayHaveZone) === undefined,
  `a format that names the year, the month and the day, and nothing twice, such as "${example}"`,
  (format) => `: ${formatFault(format, mayHaveZone)}.`,
];

function succeeds(attempt: () => unknown): boolean {
  try {
    attempt();
    return true;
  } catch {
    return false;
  }
}

// Asking Intl is slow. Newer Node versions take "+01:00", which is not a zone's name.
export const isZone = (zone: unknown): boolean =>
  zone === "UTC" ||
  (isText(zone) && /^[a-z]/i.test(zone) && succeeds(() => new Intl.DateTimeFormat("en-US", { timeZone: zone })));

function nearZone(zone: string): string {
  const zones = Intl.supportedValuesOf("timeZone");
  const ofCity = zones.find((name) => name.toLowerCase().endsWith(`/${zone.toLowerCase().replaceAll(" ", "_")}`));
  return `.${didYouMean(ofCity ?? zone, zones)}`;
}

const CHECKS: Record<keyof FileOptions, Check> = {
  format: oneOf("csv", "json", "jsonl", "parquet"),
  delimiter: [
    (value) => isText(value) && /^[^"\r\n\0\P{ASCII}]$/u.test(value),
    "one ASCII character, not a quote or a line end",
  ],
  decimal: oneOf(".", ","),
  thousands: oneOf(",", ".", " ", "'", "_"),
  dateFormat: timeFormat("%d/%m/%Y", false),
  timestampFormat: timeFormat("%d/%m/%Y %H:%M", true),
  timezone: [isZone, 'a zone such as "Europe/Berlin" or "UTC"', nearZone],
  nulls: [(value) => Array.isArray(value) && value.every((item) => typeof item === "string"), "an array of strings"],
  encoding: [
    (value) => isText(value) && succeeds(() => new TextDecoder(value)),
    'an encoding such as "windows-1252", "utf-16le" or "shift_jis"',
  ],
  columns: [(value) => isRecord(value) && Object.values(value).every(isText), 'an object such as { id: "Order no." }'],
  records: [
    (value) => isText(value) && value.split(".").every(isText),
    'the dotted path of an array, such as "data" or "result.items"',
  ],
  flatten: FLAG,
  allowEmpty: FLAG,
};

export const invalidOption = (option: string, message: string, remedy: string): Problem => ({
  code: "invalid_option",
  subject: { option },
  message,
  remedy,
});

/** A path that is a bucket's address would otherwise name a local folder `s3:`. */
export function bucketProblems(path: unknown, caller: string, instead: string): Problem[] {
  if (!isText(path) || !/^(s3|gs):\/\//.test(path)) return [];
  const remedy = `Use ${instead}(), from "@segmentstream/io/s3".`;
  return [invalidOption("path", `${caller}() was given a bucket's address, but takes only local paths.`, remedy)];
}

export function pathProblems(path: unknown): Problem[] {
  if (isText(path) && !path.includes("\0")) return bucketProblems(path, "fromFiles", "fromS3");
  const remedy = 'Give a path or a glob, such as "data/*.csv".';
  return [invalidOption("path", `fromFiles() was given ${preview(path)} for a path.`, remedy)];
}

/**
 * Checks options that no compiler may have, but for the `others` that `caller` checks itself. `settings` is a private
 * copy of the valid ones, in a fixed order.
 */
export function checkOptions(
  options: unknown,
  caller: string,
  others: readonly string[] = [],
): { settings: FileOptions; problems: Problem[] } {
  const names = [...Object.keys(CHECKS), ...others];
  const remedy = `The options are ${listNames(names, names.length)}.`;
  if (!isRecord(options)) {
    const message = `${caller}() was given ${preview(options)} for its options.`;
    return { settings: {}, problems: [invalidOption("options", message, remedy)] };
  }
  const problems = Object.keys(options)
    .filter((name) => !names.includes(name))
    .map((name) =>
      invalidOption(name, `${caller}() has no option ${preview(name)}.${didYouMean(name, names)}`, remedy),
    );
  const settings: Record<string, unknown> = {};
  for (const [name, [fits, expected, why]] of Object.entries(CHECKS)) {
    const value = options[name];
    if (value === undefined) continue;
    if (fits(value)) settings[name] = JSON.parse(JSON.stringify(value));
    else {
      const message = `The option ${name} cannot be ${preview(value)}${why && isText(value) ? why(value) : "."}`;
      problems.push(invalidOption(name, message, `Give ${expected}.`));
    }
  }
  if (settings.decimal !== undefined && settings.decimal === settings.thousands) {
    const message = `The options decimal and thousands are both ${preview(settings.decimal)}.`;
    problems.push(invalidOption("thousands", message, "Change one of them."));
  }
  return { settings, problems };
}

export function columnProblems({ columns = {} }: FileOptions, schema: Schema): Problem[] {
  return Object.keys(columns)
    .filter((column) => !Object.hasOwn(schema, column))
    .map((column) =>
      invalidOption(
        "columns",
        `The option columns names ${preview(column)}, which is not declared.${didYouMean(column, Object.keys(schema))}`,
        "Map each declared name to its header, as in { total: 'Amount (EUR)' }.",
      ),
    );
}

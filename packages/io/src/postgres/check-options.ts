import { type Duration, type Problem, toMilliseconds } from "@segmentstream/schema";
import { didYouMean, isRecord, isSecret, listNames, preview } from "@segmentstream/schema/internal";
import { postgresLocation } from "@segmentstream/warehouse/internal";
import { invalidOption, isZone } from "../files/check-options.js";
import { URL_REMEDY } from "./connect.js";
import { partsOf } from "./table-name.js";

type Checks = Readonly<Record<string, readonly [fits: (value: unknown) => boolean, expected: string]>>;

function isDuration(value: unknown): boolean {
  try {
    return typeof value === "string" && toMilliseconds(value as Duration) >= 0;
  } catch {
    return false;
  }
}

const TABLE: Checks[string] = [
  (value) => partsOf(value).length > 0 && partsOf(value).every((part) => Buffer.byteLength(part) <= 63),
  'a name such as "orders" or "public.orders", with at most 63 bytes a part',
];

export const READER_CHECKS: Checks = {
  table: TABLE,
  query: [(value) => typeof value === "string" || value instanceof URL, "SQL, or the file: URL of some"],
  timezone: [isZone, 'a zone such as "Europe/Berlin" or "UTC"'],
  changes: [(value) => typeof value === "boolean", "true or false"],
  // A slot is dropped to start anew, so the name must be one that no other program would choose.
  slot: [
    (value) => typeof value === "string" && /^segmentstream_[a-z0-9_]{1,49}$/.test(value),
    '"segmentstream_" and then at most 49 small letters, digits and underscores',
  ],
  flushRows: [(value) => Number.isSafeInteger(value) && (value as number) > 0, "a whole number from 1"],
  flushAfter: [isDuration, 'a duration such as "10s"'],
};

export const DESTINATION_CHECKS: Checks = {
  table: TABLE,
  mode: [(value) => value === "replace" || value === "merge", '"replace" or "merge"'],
};

/** Checks arguments that no compiler may have. `settings` is a private copy of the valid options, in a fixed order. */
export function checkArguments<Options>(
  caller: string,
  url: unknown,
  options: unknown,
  checks: Checks,
): { settings: Partial<Options>; problems: Problem[] } {
  const [names, problems] = [Object.keys(checks), [] as Problem[]];
  const refuse = (option: string, predicate: string, remedy = `The options are ${listNames(names)}.`) =>
    problems.push(invalidOption(option, `${caller} ${predicate}`, remedy));
  // Neither argument is shown: a password may be in either.
  if (url && !isSecret(url) && !(typeof url === "string" && postgresLocation(url)))
    refuse("url", "was given something other than a URL of Postgres.", URL_REMEDY);
  if (!isRecord(options)) refuse("options", "was given no object of options.");
  const given = isRecord(options) ? options : {};
  for (const name of Object.keys(given))
    if (!names.includes(name)) refuse(name, `has no option ${preview(name)}.${didYouMean(name, names)}`);

  const settings: Record<string, unknown> = {};
  for (const [name, [fits, expected]] of Object.entries(checks)) {
    if (given[name] === undefined) continue;
    if (fits(given[name])) settings[name] = given[name];
    else refuse(name, `cannot take ${preview(given[name])} as ${name}.`, `Give ${expected}.`);
  }
  return { settings: settings as Partial<Options>, problems };
}

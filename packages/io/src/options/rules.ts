import { PipelineError, type Problem } from "@segmentstream/schema";
import { didYouMean, isRecord, listNames, preview } from "@segmentstream/schema/internal";
import { invalidOption } from "../files/check-options.js";

/** What a value must be, and the words for that. One that is `private` may be a credential, so no message shows it. */
export type Rule = readonly [fits: (value: unknown) => boolean, expected: string, privacy?: "private"];

export const isName = (value: unknown): value is string =>
  typeof value === "string" && value !== "" && !value.includes("\0");

export const named = (expected: string): Rule => [isName, expected];

export const oneOf = (...values: string[]): Rule => [
  (value) => values.includes(value as string),
  `one of ${listNames(values)}`,
];

export function argumentProblems(
  call: string,
  name: string,
  value: unknown,
  [fits, expected, privacy]: Rule,
): Problem[] {
  if (fits(value)) return [];
  const shown = privacy ? "something that it cannot use" : preview(value);
  return [invalidOption(name, `${call} was given ${shown} for its ${name}.`, `Give ${expected}.`)];
}

/** Checks options that no compiler may have. `settings` has the valid ones, in a fixed order. */
export function checkRules<Options extends object>(
  call: string,
  options: Options,
  rules: Record<keyof Options, Rule>,
): { settings: Options; problems: Problem[] } {
  const names = Object.keys(rules);
  const given: Record<string, unknown> = isRecord(options) ? options : {};
  const problems = argumentProblems(call, "options", options, [
    isRecord,
    `an object with ${listNames(names)}`,
    "private",
  ]);
  for (const name of Object.keys(given).filter((key) => !names.includes(key))) {
    const message = `${call} has no option ${preview(name)}.${didYouMean(name, names)}`;
    problems.push(invalidOption(name, message, `The options are ${listNames(names)}.`));
  }
  const settings: Record<string, unknown> = {};
  for (const [name, rule] of Object.entries<Rule>(rules)) {
    if (given[name] === undefined) continue;
    const wrong = argumentProblems(call, name, given[name], rule);
    if (wrong.length === 0) settings[name] = given[name];
    problems.push(...wrong);
  }
  return { settings: settings as Options, problems };
}

export function throwFirst([problem]: readonly Problem[]): void {
  if (problem) throw new PipelineError(problem);
}

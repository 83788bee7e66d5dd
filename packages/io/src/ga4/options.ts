import type { Problem } from "@segmentstream/errors";
import { didYouMean, preview } from "@segmentstream/errors";
import type { Schema } from "@segmentstream/schema";
import { isRecord } from "@segmentstream/schema/internal";
import { SCALAR_KINDS } from "@segmentstream/warehouse/internal";
import { argumentProblems, checkRules, FLAG, invalidOption, type Rule } from "../options/rules.js";
import { keyedBy } from "./columns.js";

export interface FromGa4Options {
  /**
   * Where each column comes from, unless the export has one of its name: a field, such as `"geo.country"`, or a key of
   * `event_params` or `user_properties`, such as `"event_params.page_location"`.
   */
  readonly columns?: Readonly<Record<string, string>> | undefined;
  /** The names of the events to keep. Default: all. */
  readonly events?: readonly string[] | undefined;
  /** Reads a day that has no daily table yet from its intraday table. Default: false. */
  readonly intraday?: boolean | undefined;
  /** Takes a day that the export lacks as a day with no events. Default: it fails the step. */
  readonly allowEmpty?: boolean | undefined;
}

const DATASET: Rule = [
  (value) => typeof value === "string" && /^(([a-z0-9.-]+:)?[a-z][a-z0-9-]*\.)?\w+$/.test(value),
  'one such as "analytics_123456789", or "other-project.analytics_123456789"',
];

const FIELD = /^[A-Za-z_]\w*(\.[A-Za-z_]\w*)*$/;

const isPlace = (place: unknown): boolean =>
  typeof place === "string" && (FIELD.test(place) || Boolean(keyedBy(place)));

const RULES: Record<keyof FromGa4Options, Rule> = {
  columns: [
    (value) => isRecord(value) && Object.values(value).every(isPlace),
    'an object such as { country: "geo.country", page: "event_params.page_location" }',
  ],
  events: [
    (value) => Array.isArray(value) && value.length > 0 && value.every((name) => typeof name === "string"),
    'one or more names, such as ["purchase"]',
  ],
  intraday: FLAG,
  allowEmpty: FLAG,
};

/** Checks arguments that no compiler may have. `settings` is a private copy of the valid options, in a fixed order. */
export function checkArguments(
  dataset: unknown,
  options: FromGa4Options,
): { settings: FromGa4Options; problems: Problem[] } {
  const { settings, problems } = checkRules("fromGa4()", options, RULES);
  return {
    settings: structuredClone(settings),
    problems: [...argumentProblems("fromGa4()", "dataset", dataset, DATASET), ...problems],
  };
}

export function columnProblems({ columns = {} }: FromGa4Options, schema: Schema): Problem[] {
  return Object.entries(columns).flatMap(([column, place]) => {
    const type = Object.hasOwn(schema, column) ? schema[column] : undefined;
    if (!type) {
      const message = `The option columns names ${preview(column)}, which is not declared.${didYouMean(column, Object.keys(schema))}`;
      return invalidOption("columns", message, "Declare the column, or drop it from the option.");
    }
    if (!keyedBy(place) || SCALAR_KINDS.includes(type.kind)) return [];
    const message = `Column "${column}" is ${type.kind}, but ${place} is text or a number.`;
    return invalidOption("columns", message, "Declare it t.string(), and parse it in a model.");
  });
}

import type { DestinationContext } from "@segmentstream/core";
import { didYouMean, listNames, PipelineError, type Problem } from "@segmentstream/errors";
import { type ColumnType, compareSchemas } from "@segmentstream/schema";
import { invalidOption } from "./rules.js";

// What the destinations that write a table have in common.

const PARAMETER = /\{(\w+)\}/g;

export function namesOf({ owner }: Pick<DestinationContext, "owner">): { pipeline: string; asset: string } {
  const slash = owner.lastIndexOf("/");
  return { pipeline: owner.slice(0, slash), asset: owner.slice(slash + 1) };
}

export function mergeProblems(mode: string | undefined, primaryKey: readonly string[]): Problem[] {
  if (mode !== "merge" || primaryKey.length > 0) return [];
  return [invalidOption("mode", 'The mode is "merge", but the export has no key.', "Add primaryKey(column).")];
}

/** For options that may have `{name}` for a parameter. */
export function parameterProblems(texts: Record<string, string | undefined>, params: readonly string[]): Problem[] {
  return Object.entries(texts).flatMap(([option, text = ""]) =>
    [...text.matchAll(PARAMETER)]
      .filter(([, name]) => !params.includes(name as string))
      .map(([placeholder, name]) =>
        invalidOption(
          option,
          `The ${option} ${text} has ${placeholder}, which is not a parameter.${didYouMean(name, params)}`,
          `The parameters are: ${listNames(params)}.`,
        ),
      ),
  );
}

export const withParameters = (text: string, params: DestinationContext["params"]): string =>
  text.replace(PARAMETER, (placeholder, name: string) => {
    const value = String(params[name] ?? "");
    if (value !== "") return value;
    throw new PipelineError({
      code: "invalid_parameter",
      subject: { parameter: name },
      message: `${text} has ${placeholder}, which is empty.`,
      remedy: "Give the parameter a value or a default.",
    });
  });

/** Whether every value of one type is a value of another. Nulls are left to the table's own constraints. */
export const holds = (wide: ColumnType, narrow: ColumnType): boolean =>
  compareSchemas({ value: narrow }, { value: wide }).every(
    ({ kind, lossless }) => lossless || kind === "tightened" || kind === "added",
  );

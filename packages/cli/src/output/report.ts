import { inspect } from "node:util";
import { messageOf, PipelineError, type Problem, plural } from "@segmentstream/errors";
import { isDefinitionError, isInterruption } from "../errors.js";
import { throwSiteOf } from "./place.js";
import { indent } from "./text.js";

export interface Explanation extends Problem {
  /** Where the user's own code threw, as `file:line`. */
  readonly thrownAt?: string;
  /** Each problem of an invalid pipeline. */
  readonly problems?: readonly Problem[];
}

/** Anything that was thrown, as plain data. */
export function explain(error: unknown): Explanation {
  if (!PipelineError.is(error)) return located(unexpected(error));
  return { ...located(error), ...(isDefinitionError(error) && { problems: error.problems.map(located) }) };
}

/** A problem, with the place in the user's code that its cause came from. */
export function located({ code, subject, message, remedy, cause }: Problem & { cause?: unknown }): Explanation {
  const thrownAt = throwSiteOf(cause);
  return { code, subject, message, remedy, ...(thrownAt && { thrownAt }) };
}

const unexpected = (cause: unknown) => ({
  code: "unexpected_error",
  subject: {},
  message: messageOf(cause),
  remedy: "Run it again with --debug to see where this came from.",
  cause,
});

export const isDebugSet = (): boolean => !/^(|0|false)$/i.test(process.env.SEGMENTSTREAM_DEBUG ?? "");

/** Anything that was thrown, for people. Only `debug` shows a stack. */
export function report(error: unknown, debug: boolean): string {
  const explanation = explain(error);
  if (isInterruption(error)) return `${explanation.message} ${explanation.remedy}`;
  const text = explanation.problems
    ? problemsText(String(explanation.subject.pipeline), explanation.problems)
    : problemText(explanation);
  return debug ? `${text}\n\n${inspect(error, { depth: 8 })}` : text;
}

export function problemText({ code, message, remedy, thrownAt }: Explanation, level = "error"): string {
  const details = [message, ...(thrownAt ? [`Thrown in ${thrownAt}`] : []), remedy];
  return `${level}[${code}]: ${indent(details.join("\n")).trimStart()}`;
}

export const warningText = (error: unknown): string => problemText(explain(error), "warning");

export function problemsText(pipeline: string, problems: readonly Problem[]): string {
  return [
    `Pipeline "${pipeline}" has ${plural(problems.length, "problem")}.`,
    ...problems.map((problem) => problemText(problem)),
  ].join("\n\n");
}

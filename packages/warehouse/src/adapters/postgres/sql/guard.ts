import type { PipelineError } from "@segmentstream/errors";
import { GUARD_MARK, guardError, guardText, type Refuse } from "../../../sql/guard.js";
import { literal, sqlType } from "./spelling.js";

const END = " (end of guard)";

/**
 * Plain SQL cannot raise an error, but a failed cast quotes its text. That text must depend on the row: to make its
 * estimates, the planner evaluates constants even in a branch that no row takes.
 */
export const refuse: Refuse = (value, refusal, type, guarded = value) => {
  const text = `concat(${literal(guardText(refusal))}, coalesce(left(cast(${guarded} as text), 200), 'null'), '${END}')`;
  return `cast(cast(cast(${text} as boolean) as text) as ${sqlType(type)})`;
};

/** The words around the guard's text depend on the server's language. */
export const guardFailure = (message: string): PipelineError | undefined =>
  message.includes(END) ? guardError(message.slice(message.indexOf(GUARD_MARK), message.lastIndexOf(END))) : undefined;

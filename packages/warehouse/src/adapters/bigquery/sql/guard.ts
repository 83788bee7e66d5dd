import type { PipelineError } from "@segmentstream/errors";
import { GUARD_MARK, guardError, guardText, type Refuse } from "../../../sql/guard.js";
import { textLiteral } from "./spelling.js";

// BigQuery adds words of its own before and after the text of error().
const END = " <= end of guard";

export const refuse: Refuse = (value, refusal) =>
  `error(concat(${textLiteral(guardText(refusal))}, coalesce(left(cast(${value} as string), 200), 'null'), '${END}'))`;

export function guardFailure(message: string): PipelineError | undefined {
  const [start, end] = [message.indexOf(GUARD_MARK), message.lastIndexOf(END)];
  return start >= 0 && end > start ? guardError(message.slice(start, end)) : undefined;
}

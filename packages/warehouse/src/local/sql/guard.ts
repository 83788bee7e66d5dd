import type { PipelineError } from "@segmentstream/errors";
import { guardError, guardText, type Refusal } from "../../sql/guard.js";
import { textLiteral } from "./spelling.js";

const PREFIX = "Invalid Input Error: ";

/** SQL that fails the statement, naming the column and the value of the SQL expression `value`. */
export const refuse = (value: string, refusal: Refusal): string =>
  `error(concat(${textLiteral(guardText(refusal))}, coalesce(left(cast(${value} as varchar), 200), 'null')))`;

export const guardFailure = (message: string): PipelineError | undefined =>
  message.startsWith(PREFIX) ? guardError(message.slice(PREFIX.length)) : undefined;

import { PipelineError, preview } from "@segmentstream/errors";
import type { ColumnType } from "@segmentstream/schema";

// A guard fails its statement with an error whose text is all that comes back: the refusal, and then the value.
export const GUARD_MARK = "segmentstream guard ";

export interface Refusal {
  readonly code: string;
  /** Absent for a value that is not yet in a column. */
  readonly column?: string;
  /** Completes a sentence that begins with the value. */
  readonly reason: string;
  readonly remedy: string;
  /** Whether the value is text, and so is shown in quotes. */
  readonly quoted?: boolean;
}

/**
 * SQL of this type that fails its statement, naming the column and the value of the SQL expression `value`. If that is
 * `null`, `guarded` is the expression that was null.
 */
export type Refuse = (value: string, refusal: Refusal, type: ColumnType, guarded?: string) => string;

/** What a guard's text has before the value. */
export const guardText = (refusal: Refusal): string => `${GUARD_MARK}${JSON.stringify(refusal)} => `;

/** Undefined unless `text` is a guard's. */
export function guardError(text: string): PipelineError | undefined {
  if (!text.startsWith(GUARD_MARK)) return undefined;
  const [, json = "{}", value = ""] =
    /^(\{(?:"(?:[^"\\]|\\.)*"|[^"}])*\}) => (.*)$/s.exec(text.slice(GUARD_MARK.length)) ?? [];
  const { code, column, reason, remedy, quoted } = JSON.parse(json) as Refusal;
  const shown = quoted ? preview(value) : value;
  if (column === undefined) return new PipelineError({ code, message: `The value ${shown} ${reason}.`, remedy });
  return new PipelineError({ code, subject: { column }, message: `Column "${column}": ${shown} ${reason}.`, remedy });
}

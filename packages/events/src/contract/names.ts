import { PipelineError, preview, type Subject } from "@segmentstream/errors";

/** A definition that cannot stand. The command exits with 2 on an error of this name. */
export class UsageError extends PipelineError {
  override readonly name: string = "UsageError";
}

export const invalidContract = (message: string, remedy: string, subject: Subject = {}): UsageError =>
  new UsageError({ code: "invalid_contract", subject, message, remedy });

export const isKey = (name: unknown): name is string => typeof name === "string" && /^[a-z][a-z0-9_]{0,99}$/.test(name);

export function requireKey(name: unknown, what: string): void {
  if (isKey(name)) return;
  throw invalidContract(
    `${preview(name)} cannot name ${what}.`,
    "Use up to 100 lowercase letters, digits and underscores, and begin with a letter.",
  );
}

export function requireWhole(value: number, what: string, most: number, subject: Subject): number {
  if (Number.isInteger(value) && value >= 1 && value <= most) return value;
  throw invalidContract(`${what} is ${preview(value)}.`, `Give a whole number from 1 to ${most}.`, subject);
}

export const rawTableName = (stream: string): string => `events_${stream}`;
export const viewName = (stream: string, eventType: string): string => `events_${stream}_${eventType}`;

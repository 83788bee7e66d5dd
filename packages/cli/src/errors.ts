import type { DefinitionError, RunError } from "@segmentstream/core";
import { PipelineError } from "@segmentstream/errors";

export const EXIT = { failed: 1, usage: 2, interrupted: 130 } as const;

/** Wrong arguments, or a pipeline file that cannot be loaded. Core's class of the same name means the same. */
export class UsageError extends PipelineError {
  override readonly name: string = "UsageError";
}

export const invalidUsage = (message: string, remedy: string): UsageError =>
  new UsageError({ code: "invalid_usage", message, remedy });

export const interrupted = (remedy = "Each table holds either its old rows or its new ones."): PipelineError =>
  new PipelineError({ code: "interrupted", message: "Interrupted.", remedy });

// The pipeline brings its own copy of core, so its errors go by name and never by `instanceof`.
const isNamed = (error: unknown, name: string): boolean => PipelineError.is(error) && error.name === name;

export const isRunError = (error: unknown): error is RunError => isNamed(error, "RunError");
export const isDefinitionError = (error: unknown): error is DefinitionError => isNamed(error, "DefinitionError");
export const isInterruption = (error: unknown): boolean => PipelineError.is(error) && error.code === "interrupted";

export function exitCodeOf(error: unknown): number {
  if (isInterruption(error)) return EXIT.interrupted;
  return isNamed(error, "UsageError") || isDefinitionError(error) ? EXIT.usage : EXIT.failed;
}

import { PipelineError } from "@segmentstream/errors";

/** The error of a step whose commit failed after others of its export, saying what stays written. */
export function withWrittenRoutes(error: PipelineError, written: readonly string[]): PipelineError {
  return new PipelineError({
    ...error.toJSON(),
    message: `${error.message}\nAlready written, and not undone: ${written.join(", ")}.`,
    // A destination knows only of itself.
    remedy: error.remedy.replace(" Nothing was exported.", ""),
    transient: error.transient,
    cause: error.cause,
  });
}

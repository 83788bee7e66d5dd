import { PipelineError } from "@segmentstream/schema";

/** Carries the failure of a commit that came after others of its export. The failure itself is the `cause`. */
export class PartlyDelivered extends Error {
  constructor(
    private readonly written: readonly string[],
    cause: unknown,
  ) {
    super("A destination failed after others had committed.", { cause });
  }

  /** The step's error, saying what stays written. */
  told(error: PipelineError): PipelineError {
    return new PipelineError({
      ...error.toJSON(),
      message: `${error.message}\nAlready written, and not undone: ${this.written.join(", ")}.`,
      // A destination knows only of itself.
      remedy: error.remedy.replace(" Nothing was exported.", ""),
      transient: error.transient,
      cause: error.cause,
    });
  }
}

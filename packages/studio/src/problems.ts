import { messageOf, PipelineError, type Problem } from "@segmentstream/errors";

/** A request that is not served. */
export class Refusal extends PipelineError {
  constructor(
    readonly status: number,
    code: string,
    message: string,
    remedy: string,
  ) {
    super({ code, message, remedy });
  }
}

/** Anything that was thrown, as plain data. */
export const problemOf = (error: unknown): Problem =>
  PipelineError.is(error)
    ? error.toJSON()
    : {
        code: "internal_error",
        subject: {},
        message: messageOf(error),
        remedy: "Try again, and report this if it recurs.",
      };

export function statusOf(error: unknown): number {
  if (error instanceof Refusal) return error.status;
  if (!PipelineError.is(error)) return 500;
  return error.name === "UsageError" ? 400 : error.transient ? 503 : 500;
}

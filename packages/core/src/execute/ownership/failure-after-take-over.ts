import { PipelineError } from "@segmentstream/errors";

const UNCHANGED = "Nothing was changed.";

/** A take-over precedes its run and outlasts a step that fails, so that step must not say that nothing was changed. */
export function failureAfterTakeOver(error: unknown): unknown {
  if (!PipelineError.is(error) || !error.remedy.includes(UNCHANGED)) return error;
  const remedy = error.remedy.replace(UNCHANGED, "No rows were changed, but what this run took over stays taken.");
  return new PipelineError({ ...error.toJSON(), remedy, transient: error.transient, cause: error.cause });
}

import { PipelineError } from "@segmentstream/errors";
import * as Cause from "effect/Cause";
import * as Exit from "effect/Exit";

/** A failure that has a code and a remedy, such as a failed check or a busy warehouse. */
export class PipelineFailure {
  readonly _tag = "PipelineFailure";
  constructor(readonly cause: PipelineError) {}
}

/** Anything else that was thrown, which as a rule comes from a user's code. */
export class CodeFailure {
  readonly _tag = "CodeFailure";
  constructor(readonly cause: unknown) {}
}

/** A destination failed to commit after others had committed. */
export class PartialDelivery {
  readonly _tag = "PartialDelivery";
  constructor(
    readonly cause: unknown,
    /** The routes that stay written. */
    readonly written: readonly string[],
  ) {}
}

export type StepError = PipelineFailure | CodeFailure | PartialDelivery;

export const tagged = (thrown: unknown): PipelineFailure | CodeFailure =>
  PipelineError.is(thrown) ? new PipelineFailure(thrown) : new CodeFailure(thrown);

/** Why an Effect ended. What it threw outside its error channel is tagged here. */
export function failureOf(cause: Cause.Cause<StepError>): StepError {
  return cause.reasons.find(Cause.isFailReason)?.error ?? tagged(Cause.squash(cause));
}

/** The value of an Effect for code that awaits it. Throws what was first thrown, so that no user sees a tag. */
export function valueOrThrow<Value>(exit: Exit.Exit<Value, StepError>, signal: AbortSignal): Value {
  if (Exit.isSuccess(exit)) return exit.value;
  signal.throwIfAborted();
  throw failureOf(exit.cause).cause;
}

import { currentRunScope, inRunScope } from "@segmentstream/runtime/internal";
import type { StepContext } from "../step/step-context.js";

/** Calls a delivery's `commit` or `abort`, in which the clients of `connections` ignore the step's signal. */
export const uninterruptible = <Result>({ stateDir, log }: StepContext, work: () => Result): Result =>
  inRunScope({ stateDir, log, span: currentRunScope()?.span, isUninterruptible: true }, work);

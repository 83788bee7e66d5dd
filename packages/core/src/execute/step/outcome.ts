// What an executor gives a worker, and gets back. Sibling packages see these, so they name no Effect type.
import type { PipelineError } from "@segmentstream/errors";
import type { Failure } from "../decide/retry.js";
import type { StepEnding } from "../record/run-recorder.js";

export type Keys = readonly string[] | undefined;

export interface Attempt {
  readonly keys: Keys;
  /** Counts from 1. */
  readonly number: number;
  readonly timeoutMs: number | undefined;
  /** What the asset's signal gives as its reason after an interruption. By default an `AbortError`. */
  readonly cancelReason?: () => unknown;
  /** To be called just before the asset's own code. */
  begin(): void;
  /** Lets another step start while this one waits for a group commit. Absent if it must commit alone. */
  readonly onQueued?: (() => void) | undefined;
}

/** What an attempt came to. Its counts and checks are kept also when it fails. */
export type Outcome = Omit<StepEnding, "status" | "error"> & {
  readonly error?: PipelineError;
  readonly failure?: Failure;
};

/** What a probe found: the keys that are left to build, or that the step needs no attempt. */
export type Finding = { readonly keys: Keys } | { readonly reused: Outcome } | { readonly error: PipelineError };

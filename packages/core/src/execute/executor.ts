import type { SpanId } from "@segmentstream/runtime/internal";
import type { WarehouseHandle } from "@segmentstream/warehouse";
import type { LeftOut } from "../plan/plan.js";
import type { Project } from "../plan/project.js";
import type { RunDescription } from "./record/run-recorder.js";
import type { RunResult } from "./record/run-types.js";

export interface RunRequest extends RunDescription {
  readonly leftOut: readonly LeftOut[];
  /** Present if its assets have taken over, with what they took, for its log. */
  readonly takenOver?: readonly string[] | undefined;
  readonly concurrency: number;
  /** Those of the workers that may run it. */
  readonly labels: readonly string[];
  readonly waitMs: number;
  readonly yes: boolean;
  readonly allowEmpty: boolean;
  readonly defer?: Deferral | undefined;
  /** Housekeeping to do while the warehouse is open, before the first step. Its failure is only a warning. A run that has some also prunes the ledger. */
  readonly tidy?: ((handle: WarehouseHandle, signal: AbortSignal) => Promise<void>) | undefined;
  readonly signal?: AbortSignal | undefined;
  /** Its span, if something listens. */
  readonly span?: SpanId | undefined;
}

/** The target that has the inputs which a run does not build. */
export interface Deferral {
  readonly target: string;
  readonly project: Project;
  readonly stateDir: string;
  /** The assets that are read from the run's own target, even if it has no step for them. */
  readonly undeferred?: readonly string[] | undefined;
}

/** Runs plans on other machines: `temporal()` from `@segmentstream/temporal`. */
export interface Executor {
  /** Such as `temporal localhost:7233`. A run's summary names it. */
  readonly location: string;
  /** For core alone. */
  readonly "~driver": unknown;
}

export interface FollowOptions extends Pick<RunRequest, "stateDir" | "onEvent" | "signal"> {
  /** Only brings the run's file up to date. */
  readonly once?: boolean;
}

/** What an executor does. */
export interface Driver {
  /** Of a run that names none. */
  readonly concurrency: number;
  /** Gives the run's id once it has been accepted. */
  submit(project: Project, request: RunRequest): Promise<string>;
  /** Writes the run's file anew, and goes on until the run ends. Aborting the signal cancels it. Undefined if it goes on. */
  follow(project: Project, runId: string, following: FollowOptions): Promise<RunResult | undefined>;
}

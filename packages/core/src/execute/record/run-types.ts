import type { Problem } from "@segmentstream/errors";
import type { MissingPartitions } from "../../plan/freshness/freshness.js";
import type { StepOutline } from "../../plan/steps/step.js";

export type RunStatus = "succeeded" | "failed" | "cancelled";
/** `"reused"`: it turned out to be fresh, or its result was in the cache. */
export type StepStatus = "succeeded" | "reused" | "failed" | "skipped" | "cancelled";

export interface CheckResult {
  readonly name: string;
  /** `"warned"` is the failure of a check that is `warnOnly`. */
  readonly status: "passed" | "warned" | "failed";
  /** How many rows, or keys for `unique`, break the rule. */
  readonly violations: number;
  /** What is wrong, with a few examples. Absent if it passed. */
  readonly message?: string;
  /** For a partitioned asset, the partitions that break the rule. */
  readonly days?: readonly { readonly key: string; readonly violations: number; readonly message: string }[];
}

export interface StepResult {
  /** The step's id in the plan. */
  readonly id: string;
  readonly asset: string;
  /** Each table's part, if it loads those of one reader. `asset` is then the first, and `rows` their sum. */
  readonly tables?: readonly TableResult[];
  /** Its keys, if the asset is partitioned. */
  readonly keys?: readonly string[];
  /** Those of them that it left out, because something that they depend on failed. */
  readonly skippedKeys?: readonly string[];
  readonly status: StepStatus;
  /**
   * How many rows it committed or exported. A merge or a history counts all that it was given, whatever they changed.
   * A source with checkpoints may have committed some before it failed.
   */
  readonly rows: number;
  /** Its rows went into a full refresh's draft, and are published only if the asset's swap succeeds. */
  readonly draft?: boolean;
  /** How many records it set aside, if the source keeps dead letters. In a replay, how many still do not fit. */
  readonly deadLetters?: number;
  /** What is new about its source's fields, in sentences. */
  readonly drift?: readonly string[];
  /** The tables that it, or something that it is built from, read whole while partitions were missing. */
  readonly partial?: readonly MissingPartitions[];
  /** A task's result. It is in neither the events nor the run's file. */
  readonly output?: unknown;
  readonly durationMs: number;
  readonly attempts: number;
  readonly checks: readonly CheckResult[];
  /** Why it failed. A `PipelineError`, with its `cause`, in the process that ran it; plain data in a run's file. */
  readonly error?: Problem;
  /** Why it did not run. */
  readonly reason?: string;
}

export type TableResult = Pick<StepResult, "asset" | "rows" | "deadLetters" | "drift" | "checks">;

export interface RunResult {
  readonly runId: string;
  readonly pipeline: string;
  /** Null for a run of selected assets. */
  readonly job: string | null;
  /** Null if none was chosen. */
  readonly target: string | null;
  /** The preview that it builds. It then writes none of the target's tables. */
  readonly preview?: string;
  readonly status: RunStatus;
  /** ISO 8601, in UTC. */
  readonly startedAt: string;
  readonly durationMs: number;
  /** In the plan's order. */
  readonly steps: readonly StepResult[];
  /** Why the run itself failed, where no step is to blame. */
  readonly error?: Problem;
}

export type RunEventBody =
  | {
      readonly type: "run.started";
      /** The version of the run file's format. */
      readonly format: number;
      readonly pipeline: string;
      readonly job: string | null;
      readonly target: string | null;
      readonly host: string;
      readonly pid: number;
      /** Where it runs, if `host` and `pid` only follow it. */
      readonly executor?: string;
      /** The parameters that its caller gave, as text. */
      readonly params: Readonly<Record<string, string | null>>;
      /** The target that it defers to. */
      readonly defer: string | null;
      /** The assets that it does not read from there, although it may have no step for them. */
      readonly undeferred?: readonly string[];
      readonly preview?: string;
      /** Where its exports went in place of their destinations. */
      readonly output?: string;
      readonly steps: readonly StepOutline[];
    }
  /** It waits for the warehouse, until its next event that is not a log line. */
  | { readonly type: "run.waiting"; readonly holder: string }
  | { readonly type: "step.started"; readonly step: string; readonly asset: string }
  | { readonly type: "attempt.started"; readonly step: string; readonly asset: string; readonly attempt: number }
  | {
      readonly type: "attempt.finished";
      readonly step: string;
      readonly asset: string;
      readonly attempt: number;
      readonly status: RunStatus;
      readonly error?: Problem;
      /** Present if there will be another attempt. */
      readonly retryInMs?: number;
    }
  /** Every step finishes, also one that never started. */
  | { readonly type: "step.finished"; readonly step: string; readonly asset: string; readonly result: StepResult }
  | {
      readonly type: "log";
      readonly level: "info" | "warn";
      readonly message: string;
      readonly step?: string;
      readonly asset?: string;
    }
  /** This process has stopped following a run that goes on elsewhere. */
  | { readonly type: "run.left" }
  | {
      readonly type: "run.finished";
      readonly status: RunStatus;
      readonly durationMs: number;
      readonly error?: Problem;
    };

/** Later versions may add types of event: ignore those that you do not know. */
export type RunEvent = RunEventBody & {
  readonly runId: string;
  /** Counts from 1, with no gaps. */
  readonly sequence: number;
  /** ISO 8601, in UTC. */
  readonly time: string;
};

/** A run as its file records it. */
export interface RunSummary extends Omit<RunResult, "status" | "steps"> {
  /** `"crashed"`: its process ended without finishing it. */
  readonly status: RunStatus | "running" | "crashed";
  /** Where it runs, if on other machines. */
  readonly executor?: string;
  /** Nothing here follows it, so it may have ended. `getRun` with its executor finds out. */
  readonly detached?: true;
  /** It loads dead letters again. */
  readonly replay?: true;
  /** It keeps what was built under the present definition, and builds nothing. */
  readonly accept?: true;
  /** Those that it has steps of. */
  readonly assets: readonly string[];
}

/** Some of a run's events, and how it stands. */
export interface RunExcerpt extends RunSummary {
  readonly events: readonly RunEvent[];
  /** Where to go on from. Once the run has ended, an excerpt with no events is the last. */
  readonly position: number;
}

export interface RunRecord extends RunSummary {
  /** The steps that have finished. */
  readonly steps: readonly StepResult[];
  readonly events: readonly RunEvent[];
}

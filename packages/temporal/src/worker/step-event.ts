import type { Problem } from "@segmentstream/errors";

/** An attempt at a step that a worker begins or ends. */
export interface StepEvent {
  readonly runId: string;
  readonly step: string;
  /** `"handed-over"`: this worker is stopping, or was taken for dead, and another makes the same attempt. */
  readonly status: "running" | "succeeded" | "failed" | "cancelled" | "handed-over";
  /** Why it failed. */
  readonly error?: Problem | undefined;
}

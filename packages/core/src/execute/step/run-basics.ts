import type { SpanId } from "@segmentstream/runtime/internal";
import type { WarehouseHandle } from "@segmentstream/warehouse";
import type { Project } from "../../plan/project.js";

/** What a run has from its start, in whichever process its steps are. */
export interface RunBasics {
  readonly project: Project;
  readonly handle: WarehouseHandle;
  readonly leaseToken: string;
  readonly stateDir: string;
  readonly runId: string;
  readonly startedAt: Date;
  /** Whether a full refresh may discard rows. */
  readonly yes: boolean;
  /** Whether a source may replace rows with none, or a field with nulls. */
  readonly allowEmpty: boolean;
  /** Whether its assets may replace what they do not own. */
  readonly takeOver: boolean;
  /** The run's span, if it has one. */
  readonly span?: SpanId | undefined;
}

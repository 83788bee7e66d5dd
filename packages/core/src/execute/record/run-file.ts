import { randomBytes } from "node:crypto";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { messageOf, PipelineError } from "@segmentstream/errors";
import { type FileLock, lockFile, makeStateFolder } from "@segmentstream/runtime/internal/state-files";
import type { RunEvent } from "./run-types.js";

export const RUN_FORMAT = 1;
export const RUN_EXTENSION = ".jsonl";

export const runsFolder = (stateDir: string): string => join(stateDir, "runs");
export const runFileOf = (stateDir: string, runId: string): string => join(runsFolder(stateDir), runId + RUN_EXTENSION);

/** Such as `20240301-093000-123a9f3`. Ids sort by time. */
export function newRunId(now: Date): string {
  const digits = now.toISOString().replace(/\D/g, "");
  return `${digits.slice(0, 8)}-${digits.slice(8, 14)}-${digits.slice(14)}${randomBytes(2).toString("hex")}`;
}

/** In milliseconds since 1970. NaN for what is no run's id. */
export function startOfRun(runId: string): number {
  const parts = /^(\d{4})(\d\d)(\d\d)-(\d\d)(\d\d)(\d\d)-(\d{3}).*/;
  return parts.test(runId) ? Date.parse(runId.replace(parts, "$1-$2-$3T$4:$5:$6.$7Z")) : Number.NaN;
}

/** A run's events as JSON Lines, written as they happen so that another process can follow them. It is locked while the run lives. */
export class RunFile {
  #lock: FileLock | undefined;
  #hasFailed = false;

  /**
   * A run whose `first` event cannot be written must not begin, since nothing could tell what it left undone.
   * `isCopy`: the run is recorded elsewhere, and an earlier copy is replaced.
   */
  constructor(stateDir: string, first: RunEvent, isCopy: boolean) {
    try {
      makeStateFolder(stateDir, runsFolder(stateDir));
      const path = runFileOf(stateDir, first.runId);
      // Whoever may still be writing the earlier one must not write into this.
      if (isCopy) rmSync(path, { force: true });
      this.#lock = lockFile(path, { isNew: true });
      if (!this.#lock) throw new Error(`another process has locked ${path}`);
      this.append(first);
    } catch (cause) {
      this.close();
      throw new PipelineError({
        code: "state_unwritable",
        subject: { file: stateDir },
        message: `The state folder ${stateDir} cannot be written: ${messageOf(cause)}`,
        remedy: "Make it writable, free some of its disk, or choose another with stateDir or SEGMENTSTREAM_STATE_DIR.",
        cause,
      });
    }
  }

  /** After a failure nothing more is written, so that the file never has a gap. */
  append(event: RunEvent): void {
    try {
      if (this.#lock && !this.#hasFailed) writeFileSync(this.#lock.descriptor, `${JSON.stringify(event)}\n`);
    } catch (error) {
      this.#hasFailed = true;
      throw error;
    }
  }

  close(): void {
    this.#lock?.release();
    this.#lock = undefined;
  }
}

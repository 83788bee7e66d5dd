import { randomBytes } from "node:crypto";
import { closeSync, openSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { messageOf, PipelineError } from "@segmentstream/errors";
import { makeStateFolder, OWNER_ONLY } from "@segmentstream/runtime/internal/state-files";
import type { RunEvent } from "./run-types.js";

export const RUN_FORMAT = 1;
export const RUN_EXTENSION = ".jsonl";

export const runsFolder = (stateDir: string): string => join(stateDir, "runs");

/** Such as `20240301-093000-123a9f3`. Ids sort by time. */
export function newRunId(now: Date): string {
  const digits = now.toISOString().replace(/\D/g, "");
  return `${digits.slice(0, 8)}-${digits.slice(8, 14)}-${digits.slice(14)}${randomBytes(2).toString("hex")}`;
}

/** A run's events as JSON Lines, written as they happen so that another process can follow them. */
export class RunFile {
  #descriptor: number | undefined;

  /**
   * A run whose `first` event cannot be written must not begin, since nothing could tell what it left undone.
   * `isCopy`: the run is recorded elsewhere, and an earlier copy is replaced.
   */
  constructor(stateDir: string, first: RunEvent, isCopy: boolean) {
    try {
      makeStateFolder(stateDir, runsFolder(stateDir));
      const path = join(runsFolder(stateDir), first.runId + RUN_EXTENSION);
      // Whoever may still be writing the earlier one must not write into this.
      if (isCopy) rmSync(path, { force: true });
      this.#descriptor = openSync(path, "wx", OWNER_ONLY);
      this.append(first);
    } catch (cause) {
      throw new PipelineError({
        code: "state_unwritable",
        subject: { file: stateDir },
        message: `The state folder ${stateDir} cannot be written: ${messageOf(cause)}`,
        remedy: "Make it writable, free some of its disk, or choose another with stateDir or SEGMENTSTREAM_STATE_DIR.",
        cause,
      });
    }
  }

  /** After a failure the file is closed, so that it never has a gap. */
  append(event: RunEvent): void {
    try {
      if (this.#descriptor !== undefined) writeFileSync(this.#descriptor, `${JSON.stringify(event)}\n`);
    } catch (error) {
      this.close();
      throw error;
    }
  }

  close(): void {
    if (this.#descriptor !== undefined) closeSync(this.#descriptor);
    this.#descriptor = undefined;
  }
}

import { rmSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { PipelineError } from "@segmentstream/errors";
import { makeStateFolder, OWNER_ONLY } from "@segmentstream/runtime/internal/state-files";
import { runsFolder } from "../execute/record/run-file.js";
import { readRun } from "../execute/record/run-history.js";
import type { RunSummary } from "../execute/record/run-types.js";
import { cancelRequestOf } from "../execute/record/watch-run.js";

const POLL_MS = 100;

/** Leaves a request beside the run's file. A signal would also stop a server's other runs, and cannot cross hosts. */
export async function requestCancel(
  stateDir: string,
  wanted: string,
  waitMs: number,
  signal?: AbortSignal,
): Promise<RunSummary> {
  const deadline = performance.now() + waitMs;
  for (let id = wanted, asked = false; ; asked = true) {
    const { steps: _, events: __, ...run } = readRun(stateDir, id);
    id = run.runId;
    if (run.status !== "running") {
      if (asked) rmSync(cancelRequestOf(stateDir, id), { force: true });
      return run;
    }
    if (!asked) {
      makeStateFolder(stateDir, runsFolder(stateDir));
      writeFileSync(cancelRequestOf(stateDir, id), "", { mode: OWNER_ONLY });
    }
    if (performance.now() >= deadline) {
      throw new PipelineError({
        code: "still_running",
        subject: { run: id },
        message: `Run ${id} has been asked to stop, but has not after ${waitMs / 1000} s.`,
        remedy:
          "Its code may be in a synchronous loop. Wait, or kill its process: each table keeps its old rows or its new ones.",
      });
    }
    await sleep(POLL_MS, undefined, { signal });
  }
}

import { setTimeout as sleep } from "node:timers/promises";
import type { RunResult } from "@segmentstream/core";
import { type FollowOptions, watchRun } from "@segmentstream/core/internal";
import { PipelineError } from "@segmentstream/errors";
import type { Sharing } from "@segmentstream/warehouse";
import { RunRecords } from "../records/run-records.js";
import { Replay } from "./replay.js";
import type { Server } from "./server.js";

const POLL_MS = { first: 50, last: 1000 };
/** How long work may lie with no worker taking it before that is said. */
const UNSERVED_MS = 15_000;
/** How long the workers have to heed a cancellation. Then the run is ended without them, and its lease fences them. */
const CANCEL_MS = 15_000;
/** How long Temporal or the warehouse may be out of reach before following fails. The run goes on. */
const OUTAGE_MS = 120_000;

export async function follow(
  connected: Server,
  sharing: Sharing,
  runId: string,
  executor: string,
  following: FollowOptions,
): Promise<RunResult | undefined> {
  const records = new RunRecords(sharing, runId);
  const run = await records.run();
  const server = await connected.within(run.namespace);
  const replay = new Replay(records, run, await records.steps(run), executor, following);
  let isCancelled = false;
  let cancelledAt: number | undefined;
  let waitingSince: number | undefined;

  /** Says whether anything has happened. */
  async function look(): Promise<boolean> {
    if ((isCancelled || following.signal?.aborted) && cancelledAt === undefined) {
      await server.cancel(runId);
      cancelledAt = Date.now();
    }
    const hasNews = await replay.catchUp();
    if (replay.result || (hasNews && !following.once && cancelledAt === undefined)) {
      waitingSince = undefined;
      return true;
    }
    if (Date.now() - (cancelledAt ?? Infinity) > CANCEL_MS) await server.terminate(runId);
    const workflowStatus = await server.workflowStatus(runId);
    if (workflowStatus.state === "running") {
      waitingSince = workflowStatus.isWaiting ? (waitingSince ?? Date.now()) : undefined;
      if (Date.now() - (waitingSince ?? Infinity) > UNSERVED_MS) {
        replay.warn("No worker is taking this run's steps. It goes on when one of its code and labels is free.");
        waitingSince = Infinity;
      }
      return hasNews;
    }
    // It may have ended since the last look at its journal.
    await replay.catchUp();
    if (replay.result) return true;
    // It may be going on at another server. The lease of a run that Temporal has forgotten ran out long ago.
    if (workflowStatus.state !== "unknown") await sharing.release(run.lease);
    replay.warn("The run has ended without its workers. A step that was under way may have published.");
    replay.result = replay.recorder.finish(
      "reason" in workflowStatus ? stopped(runId, workflowStatus.reason) : undefined,
    );
    return true;
  }

  const stopWatching = watchRun(following.stateDir, runId, () => (isCancelled = true));
  try {
    for (let [waitMs, answeredAt] = [POLL_MS.first, Date.now()]; ; await sleep(waitMs)) {
      try {
        waitMs = (await look()) ? POLL_MS.first : Math.min(waitMs * 1.5, POLL_MS.last);
        answeredAt = Date.now();
      } catch (error) {
        if (following.once || !PipelineError.is(error) || !error.transient || Date.now() - answeredAt > OUTAGE_MS)
          throw error;
        waitMs = POLL_MS.last;
      }
      if (replay.result || following.once) return replay.result;
    }
  } finally {
    stopWatching();
    if (!replay.result) replay.recorder.leave();
  }
}

const stopped = (runId: string, reason: string): PipelineError =>
  new PipelineError({
    code: "workflow_failed",
    subject: { run: runId },
    message: `The workflow of run ${runId} stopped: ${reason}.`,
    remedy: "See the workers' logs. Each table holds its old rows or its new ones.",
  });

import { setTimeout as sleep } from "node:timers/promises";
import type { Worker } from "@temporalio/worker";

/** Time for a workflow to record how a drained step ended, and to end its run if that was the last. */
const SETTLE_MS = 2000;

function shutDown(worker: Worker): void {
  if (worker.getState() === "RUNNING") worker.shutdown();
}

/**
 * Runs the worker of the workflows and those of the steps. When one stops, all do, and the decider last: steps that are
 * draining need it to renew their runs' leases and to pass a cancellation on, and there may be no other.
 */
export function runTogether(decider: Worker, doers: readonly Worker[]): { ended: Promise<void>; shutDown(): void } {
  let hadSteps = false;
  function drain(): void {
    hadSteps ||= doers.some((doer) => doer.getStatus().numInFlightActivities > 0);
    doers.forEach(shutDown);
  }
  const run = (worker: Worker) => worker.run().finally(drain);

  async function runAll(): Promise<void> {
    const deciding = Promise.allSettled([run(decider)]);
    const endings = await Promise.allSettled(doers.map(run));
    if (hadSteps) await sleep(SETTLE_MS);
    shutDown(decider);
    for (const ending of [...endings, ...(await deciding)]) if (ending.status === "rejected") throw ending.reason;
  }
  return { ended: runAll(), shutDown: drain };
}

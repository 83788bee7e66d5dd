import { existsSync, rmSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { HEARTBEAT_MS } from "./liveness.js";
import { RUN_EXTENSION, runsFolder } from "./run-file.js";

const LOOK_MS = 100;

export const cancelRequestOf = (stateDir: string, runId: string): string =>
  join(runsFolder(stateDir), `${runId}.cancel`);

/** Until the function that it gives is called, shows other processes that a run is alive, and heeds their request to cancel it. */
export function watchRun(stateDir: string, runId: string, cancel: () => void): () => void {
  const request = cancelRequestOf(stateDir, runId);
  // Neither may keep the process alive, or a run that can never go on would not be noticed.
  const looking = setInterval(() => {
    if (!existsSync(request)) return;
    clearInterval(looking);
    cancel();
  }, LOOK_MS).unref();
  const beating = setInterval(() => {
    try {
      utimesSync(join(runsFolder(stateDir), runId + RUN_EXTENSION), new Date(), new Date());
    } catch {
      // Someone has deleted the history, which the run does not need.
    }
  }, HEARTBEAT_MS).unref();
  return () => {
    clearInterval(looking);
    clearInterval(beating);
    if (existsSync(request)) rmSync(request, { force: true });
  };
}

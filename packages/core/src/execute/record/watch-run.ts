import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { runsFolder } from "./run-file.js";

const LOOK_MS = 100;

export const cancelRequestOf = (stateDir: string, runId: string): string =>
  join(runsFolder(stateDir), `${runId}.cancel`);

/** Until the function that it gives is called, heeds another process's request to cancel a run. */
export function watchRun(stateDir: string, runId: string, cancel: () => void): () => void {
  const request = cancelRequestOf(stateDir, runId);
  // It must not keep the process alive, or a run that can never go on would not be noticed.
  const looking = setInterval(() => {
    if (!existsSync(request)) return;
    clearInterval(looking);
    cancel();
  }, LOOK_MS).unref();
  return () => {
    clearInterval(looking);
    if (existsSync(request)) rmSync(request, { force: true });
  };
}

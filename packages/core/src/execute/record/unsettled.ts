// An empty file for each run whose outcome the monitor has yet to take in. So none is missed after a crash, and the
// monitor never lists all runs.
import { existsSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { isAbsent, makeStateFolder, OWNER_ONLY } from "@segmentstream/runtime/internal/state-files";

const folderIn = (stateDir: string): string => join(stateDir, "unsettled");

export function markUnsettled(stateDir: string, runId: string): void {
  makeStateFolder(stateDir, folderIn(stateDir));
  writeFileSync(join(folderIn(stateDir), runId), "", { mode: OWNER_ONLY });
}

export const isUnsettled = (stateDir: string, runId: string): boolean => existsSync(join(folderIn(stateDir), runId));

export const markSettled = (stateDir: string, runId: string): void =>
  rmSync(join(folderIn(stateDir), runId), { force: true });

export function unsettledRuns(stateDir: string): string[] {
  try {
    return readdirSync(folderIn(stateDir)).filter((name) => /^\d/.test(name));
  } catch (error) {
    if (isAbsent(error)) return [];
    throw error;
  }
}

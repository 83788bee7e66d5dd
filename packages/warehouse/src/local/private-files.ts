import { chmodSync, mkdirSync, rmdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import type { DuckDBInstance } from "@duckdb/node-api";
import { holdFolder, OWNER_ONLY, removeHeldFolder } from "@segmentstream/runtime/internal/state-files";

// DuckDB creates its spill folder and its log with the umask's modes, and has no setting for them. It does use those
// that exist, so we create them first.

const spillFolders = new WeakMap<DuckDBInstance, { path: string; isTemporary: boolean }>();
const logs = new WeakMap<DuckDBInstance, string>();

/** Most work spills nothing, so a folder that is missing or read-only must not stop it. */
function attempt(work: () => void): void {
  try {
    work();
  } catch {}
}

const isPrivate = (path: string): boolean => (statSync(path).mode & 0o077) === 0;

/** `written` is the instance's file, if it holds one for writing. */
export function keepFilesPrivate(instance: DuckDBInstance, spill: string, written: string | undefined): void {
  attempt(() => {
    if (written !== undefined && isPrivate(dirname(written))) return;
    if (written !== undefined && isPrivate(written)) logs.set(instance, `${written}.wal`);
    spillFolders.set(instance, { path: spill, isTemporary: written === undefined });
  });
  makeSpillFolder(instance);
}

export function makeSpillFolder(instance: DuckDBInstance): void {
  const folder = spillFolders.get(instance);
  if (folder === undefined) return;
  attempt(() => (folder.isTemporary ? holdFolder(folder.path) : mkdirSync(folder.path, { mode: 0o700 })));
  // A killed run may have left it.
  attempt(() => chmodSync(folder.path, 0o700));
}

/** Only if it is empty. DuckDB removes none that it did not create. */
export function removeSpillFolder(instance: DuckDBInstance): void {
  const folder = spillFolders.get(instance);
  if (folder === undefined) return;
  attempt(() => (folder.isTemporary ? removeHeldFolder(folder.path, { ifEmpty: true }) : rmdirSync(folder.path)));
}

/** Before each commit to a private file in a folder that others can enter, since a checkpoint deletes the log. */
export function prepareLog(instance: DuckDBInstance): void {
  const log = logs.get(instance);
  if (log === undefined) return;
  attempt(() => writeFileSync(log, "", { flag: "wx", mode: OWNER_ONLY }));
  attempt(() => chmodSync(log, OWNER_ONLY));
}

/** Closes an instance, and removes what we created and it did not use. */
export function closeWithFiles(instance: DuckDBInstance): void {
  const log = logs.get(instance);
  logs.delete(instance);
  // While the file is still locked, after which a log may be another process's.
  if (log !== undefined) attempt(() => void (statSync(log).size === 0 && rmSync(log)));
  instance.closeSync();
  removeSpillFolder(instance);
}

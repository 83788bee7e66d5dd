// A scratch folder holds a locked file while it is in use, so that another process can remove what a killed one left.

import { randomBytes } from "node:crypto";
import { lstatSync, mkdirSync, readdirSync, rmdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { isOwned } from "../state-folder/protect.js";
import { type FileLock, lockFile } from "./file-lock.js";

const LOCK = ".lock";
const SWEEPER_MS = 5000;

const held = new Map<string, FileLock>();

const codeOf = (error: unknown): string | undefined => (error as NodeJS.ErrnoException).code;

/** A name that `sweepFolders` knows. */
export const newFolderPath = (root: string, prefix: string): string =>
  join(root, prefix + randomBytes(8).toString("hex"));

/** Undefined if another has the folder, or has removed it. */
function lockFolder(path: string): FileLock | undefined {
  try {
    const lock = lockFile(join(path, LOCK));
    if (lock?.isInPlace()) return lock;
    lock?.release();
  } catch (error) {
    if (codeOf(error) !== "ENOENT") throw error;
  }
  return undefined;
}

/** Makes a private folder, unless this process holds it already, and gives its path. */
export function holdFolder(path: string): string {
  // A sweep may come between the folder and its lock.
  for (const deadline = performance.now() + SWEEPER_MS; !held.has(path); ) {
    if (performance.now() > deadline) throw new Error(`Another process has locked ${path}.`);
    try {
      mkdirSync(path, { mode: 0o700 });
    } catch (error) {
      if (codeOf(error) !== "EEXIST") throw error;
    }
    const lock = lockFolder(path);
    if (lock) held.set(path, lock);
  }
  return path;
}

function contentsOf(path: string): string[] {
  try {
    return readdirSync(path).filter((name) => name !== LOCK);
  } catch (error) {
    if (codeOf(error) === "ENOENT") return [];
    throw error;
  }
}

/** The lock goes last, since whoever takes it next may begin to use the folder. */
function removeLocked(path: string, lock: FileLock): void {
  try {
    for (const name of contentsOf(path)) rmSync(join(path, name), { recursive: true, force: true });
    rmSync(join(path, LOCK), { force: true });
  } finally {
    lock.release();
  }
  try {
    rmdirSync(path);
  } catch {
    // Another has locked it since, and will remove it.
  }
}

/** Removes a folder that this process holds. May be repeated. */
export function removeHeldFolder(path: string, { ifEmpty = false } = {}): void {
  const lock = held.get(path);
  if (!lock || (ifEmpty && contentsOf(path).length > 0)) return;
  held.delete(path);
  removeLocked(path, lock);
}

/** Removes those of this user's folders in `root` whose process has died. */
export function sweepFolders(root: string, prefix: string): void {
  for (const name of readdirSync(root)) {
    if (!name.startsWith(prefix) || !/^[0-9a-f]{16}$/.test(name.slice(prefix.length))) continue;
    const path = join(root, name);
    const stats = lstatSync(path, { throwIfNoEntry: false });
    const lock = stats?.isDirectory() && isOwned(stats) && lockFolder(path);
    if (lock) removeLocked(path, lock);
  }
}

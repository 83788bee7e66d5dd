// The one way in which we tell whether another process is alive: it holds the operating system's lock on a file. That ends with
// the process, however it ends, and lasts while it is blocked or suspended. A process id means nothing in another container.

import { closeSync, constants, fstatSync, openSync, rmSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { OWNER_ONLY } from "../state-folder/make-state-folder.js";

/** A byte beyond any content, since a lock on Windows or SMB keeps readers out. macOS locks only whole files. */
const [OFFSET, LENGTH] = process.platform === "darwin" ? [0, 0] : [2 ** 40, 1];
/** The longest that those who only ask about a file may keep another from locking it. */
const ASKERS_MS = 1000;
const POLL_MS = 25;

interface Addon {
  tryLock(descriptor: number, offset: number, length: number, isExclusive: boolean): void;
}

let addon: Addon | undefined;

/** The library's own loader takes ten times as long as its addon, and refuses Alpine. Its 1.6.0 crashes Node 20. */
function loadAddon(): Addon {
  const require = createRequire(import.meta.url);
  const root = dirname(require.resolve("fs-native-extensions/package"));
  return require(join(root, "prebuilds", `${process.platform}-${process.arch}`, "fs-native-extensions.node"));
}

function tryLock(descriptor: number, isExclusive: boolean): boolean {
  addon ??= loadAddon();
  try {
    addon.tryLock(descriptor, OFFSET, LENGTH, isExclusive);
    return true;
  } catch (error) {
    if (["EAGAIN", "EBUSY"].includes((error as NodeJS.ErrnoException).code ?? "")) return false;
    throw error;
  }
}

/** Whether a live process, which may be this one, has locked a file. It needs no right to write. */
export function isLocked(path: string): boolean {
  let descriptor: number | undefined;
  try {
    descriptor = openSync(path, "r");
    return !tryLock(descriptor, false);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return false;
    throw error;
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

export interface FileLock {
  /** Open for reading and writing. */
  readonly descriptor: number;
  /** False once the file has been deleted or replaced, after which others no longer see the lock. */
  isInPlace(): boolean;
  /** May be repeated. */
  release(): void;
}

/** Locks a file, which is created if it is missing. Undefined if a live process has locked it. */
export function lockFile(path: string, { isNew = false } = {}): FileLock | undefined {
  const descriptor = openSync(path, constants.O_RDWR | constants.O_CREAT | (isNew ? constants.O_EXCL : 0), OWNER_ONLY);
  let isOpen = true;
  const lock: FileLock = {
    descriptor,
    isInPlace() {
      try {
        const [held, named] = [fstatSync(descriptor), statSync(path)];
        return isOpen && held.ino === named.ino && held.dev === named.dev;
      } catch {
        return false;
      }
    },
    release() {
      if (isOpen) closeSync(descriptor);
      isOpen = false;
    },
  };
  try {
    const deadline = performance.now() + ASKERS_MS;
    do {
      if (tryLock(descriptor, true)) return lock;
    } while (!isLocked(path) && performance.now() < deadline);
  } catch (error) {
    lock.release();
    throw error;
  }
  lock.release();
  return undefined;
}

/** Locks a file that exists only for that, and gives the function that removes it. Undefined if another kept it for `waitMs`. */
export async function waitForLock(path: string, waitMs: number): Promise<(() => void) | undefined> {
  for (let waited = 0; waited <= waitMs; waited += POLL_MS) {
    const lock = lockFile(path);
    // The last holder may have removed it since it was opened.
    if (lock?.isInPlace()) return () => unlock(path, lock);
    lock?.release();
    await sleep(POLL_MS);
  }
  return undefined;
}

function unlock(path: string, lock: FileLock): void {
  try {
    if (lock.isInPlace()) rmSync(path);
  } catch {
    // A file that nobody has locked keeps nobody out.
  }
  lock.release();
}

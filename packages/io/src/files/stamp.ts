import { statSync } from "node:fs";
import type { LocalFile } from "./local-file.js";

/** A second write within one tick of a file system's clock leaves a file's times as they were. */
const TICK_MS = 50;
/** The longest tick of those that keep only whole seconds. */
const COARSE_TICK_MS = 2000;

/** What a file on this machine shows without being read. */
export interface Stamp {
  /** Differs after any write that comes once it has settled. */
  readonly text: string;
  /** What a rename keeps and a copy does not. */
  readonly identity: string | undefined;
  /** How long a write could still leave `text` as it is. */
  readonly settlesInMs: number;
}

/** A program can set a file's time of modification back, but not its time of change. Undefined if the file is gone. */
export function stampOf(file: LocalFile): Stamp | undefined {
  const stats = statSync(file.path, { bigint: true, throwIfNoEntry: false });
  if (!stats) return undefined;
  const { size, mtimeNs, ctimeNs, ctimeMs, birthtimeNs, ino } = stats;
  const tick = ctimeNs % 1_000_000_000n === 0n ? COARSE_TICK_MS : TICK_MS;
  return {
    text: [size, mtimeNs, ctimeNs, ino].join(":"),
    // A new file is often given the inode of one that was just deleted. Not every file system keeps times of birth.
    identity: birthtimeNs > 0n ? `${ino}:${birthtimeNs}` : undefined,
    // The clock of a file server may be ahead.
    settlesInMs: Math.max(0, Math.min(tick, Number(ctimeMs) + tick - Date.now())),
  };
}

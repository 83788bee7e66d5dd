import { readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { type FileLock, isLocked, lockFile } from "@segmentstream/runtime/internal/state-files";

/**
 * What processes tell each other about a database file, in small files beside it:
 * - `holder`: what the process that has the lock is doing.
 * - `wanted`: something brief is waiting.
 * - `reserved`: a run has made way and will be back, so nothing long may begin.
 * - `leases`: who in that process has the lease on each name.
 */
type Note = "holder" | "wanted" | "reserved" | "leases";

/** Whoever waits writes its note again at each attempt, so one that is older is no longer meant. */
const WANTED_MS = 1000;

const pathOf = (file: string, note: Note): string => join(dirname(file), `.${basename(file)}.${note}`);

// A folder may be read-only. Without notes, those who wait are told less and wait longer.
function attempt<Result>(use: () => Result): Result | undefined {
  try {
    return use();
  } catch {
    return undefined;
  }
}

export function leaveNote(file: string, note: Note, holder: string): void {
  attempt(() => writeFileSync(pathOf(file, note), `${process.pid} ${holder}`));
}

export function removeNote(file: string, note: Note): void {
  attempt(() => rmSync(pathOf(file, note), { force: true }));
}

export function isWanted(file: string): boolean {
  const written = attempt(() => statSync(pathOf(file, "wanted"), { throwIfNoEntry: false })?.mtimeMs);
  return written !== undefined && Math.abs(Date.now() - written) < WANTED_MS;
}

function read(file: string, note: Note): { pid?: string | undefined; holder?: string | undefined } {
  const [, pid, holder] = /^(\d+) (.*)$/s.exec(attempt(() => readFileSync(pathOf(file, note), "utf8")) ?? "") ?? [];
  return { pid, holder };
}

/** DuckDB's lock says which process holds a file, and the note what that process is doing. */
export function holderOf(file: string, pid: string | undefined): string {
  const note = read(file, "holder");
  return pid === undefined
    ? "another process"
    : note.pid === pid
      ? `${note.holder} (process ${pid})`
      : `process ${pid}`;
}

export function noteLeases(file: string, holders: readonly (readonly [name: string, holder: string])[]): void {
  if (holders.length > 0) leaveNote(file, "leases", JSON.stringify(holders));
  else removeNote(file, "leases");
}

/** Who had the lease on a name when a process last said. That process may have died since. */
export const notedHolderOf = (file: string, name: string): string | undefined =>
  attempt(() => new Map<string, string>(JSON.parse(read(file, "leases").holder ?? "[]")).get(name));

/** By file. Several runs of this process may have made way together. */
const reservations = new Map<string, { runs: number; readonly lock: FileLock | undefined }>();

/** Keeps other processes from beginning anything long, until the function that it gives is called or this one dies. */
export function reserve(file: string, holder: string): () => void {
  leaveNote(file, "reserved", holder);
  const reservation = reservations.get(file) ?? { runs: 0, lock: attempt(() => lockFile(pathOf(file, "reserved"))) };
  reservations.set(file, reservation);
  reservation.runs++;
  return () => {
    if (--reservation.runs > 0) return;
    reservations.delete(file);
    removeNote(file, "reserved");
    reservation.lock?.release();
  };
}

/** The run of another process that is coming back to the file. */
export function reserverOf(file: string): string | undefined {
  if (reservations.has(file) || !attempt(() => isLocked(pathOf(file, "reserved")))) return undefined;
  const { pid, holder } = read(file, "reserved");
  // A note that is being written again is empty for an instant.
  return pid === undefined ? "another run" : `${holder} (process ${pid})`;
}

import { existsSync, readdirSync, rmSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, PipelineError } from "@segmentstream/errors";
import { databaseFiles, makeStateFolder } from "@segmentstream/runtime/internal/state-files";
import type { Access, OpenOptions } from "../../contract/warehouse.js";
import { type Attempt, waitForHolder } from "../../load/wait-for-holder.js";
import { IN_MEMORY, type InstanceOptions } from "../../local/instance.js";
import { Database } from "./database.js";
import { isWanted, leaveNote, notedHolderOf, removeNote, reserve, reserverOf } from "./file-notes.js";
import { createWhole, sweepNewFiles } from "./new-file.js";
import { leasesOn, lockedOut, openFiles, realPathOf } from "./open-files.js";

export interface Borrowed {
  readonly database: Database;
  /** The file, if nothing in this process can be writing to it. */
  readonly readOnlyFile?: string | undefined;
  /** The file, if it is held for writing. */
  readonly writtenFile?: string | undefined;
  /** Whether releasing it will close it. */
  isLast?(): boolean;
  release(): void;
}

interface Borrowing extends OpenOptions {
  /** A new file is for its owner alone. */
  readonly isPrivate?: boolean;
}

const SETTINGS: Record<Access, InstanceOptions> = {
  write: {},
  read: { readOnly: true },
  query: { readOnly: true, sealed: true },
};

/** The instances that each kind of access can make do with. */
const SHARES: Record<Access, readonly Access[]> = {
  write: ["write"],
  read: ["write", "read"],
  query: ["write", "read", "query"],
};

/** Opens a file, or joins those in this process who have. The last to release it closes it. */
export async function borrowFile(path: string, options: OpenOptions): Promise<Borrowed> {
  if (options.access !== "write" && !existsSync(path)) {
    // Nothing has been published yet, and looking must not create the file.
    const database = await Database.open(IN_MEMORY, { sealed: true });
    return { database, release: () => database.close() };
  }
  try {
    const files = databaseFiles(basename(path));
    const isPrivate = options.access === "write" && makeStateFolder(options.stateDir, dirname(path), { files });
    return await (isBrief(options) ? borrowBriefly : borrowForLong)(path, realPathOf(path), { ...options, isPrivate });
  } catch (cause) {
    if (PipelineError.is(cause) || options.signal?.aborted) throw cause;
    throw new PipelineError({
      code: "warehouse_failed",
      subject: { file: path },
      message: `The warehouse ${path} cannot be opened: ${messageOf(cause)}`,
      remedy: "Check that the path names a DuckDB file, or a new file in a folder that you can write to.",
      cause,
    });
  }
}

export const isBrief = ({ access, brief = access !== "write" }: OpenOptions): boolean => brief;

async function borrowBriefly(path: string, real: string, options: Borrowing): Promise<Borrowed> {
  let hasAsked = false;
  try {
    return await waitForHolder(`The warehouse ${path}`, options, async () => {
      const attempt = await tryToBorrow(real, options);
      hasAsked ||= "heldBy" in attempt;
      if ("heldBy" in attempt) leaveNote(real, "wanted", options.holder);
      return attempt;
    });
  } finally {
    if (hasAsked) removeNote(real, "wanted");
  }
}

function borrowForLong(path: string, real: string, options: Borrowing): Promise<Borrowed> {
  return waitForHolder<Borrowed>(`The warehouse ${path}`, options, async () => {
    const earlier = reserverOf(real);
    const attempt = earlier === undefined ? await tryToBorrow(real, options) : { heldBy: earlier };
    // A run may have made way between the look and the opening.
    const later = "taken" in attempt ? reserverOf(real) : undefined;
    if (later === undefined || !("taken" in attempt)) return attempt;
    attempt.taken.release();
    return { heldBy: later };
  });
}

/** Who has the lease on a name, in this process or in one that holds the file or is coming back to it. */
export async function leaseHolderIn(path: string, name: string, options: OpenOptions): Promise<string | undefined> {
  if (!existsSync(path)) return undefined;
  const real = realPathOf(path);
  const [own, noted] = [leasesOn(real).holderOf(name), notedHolderOf(real, name)];
  if (own !== undefined || noted === undefined) return own;
  if (reserverOf(real) !== undefined) return noted;
  const attempt = await tryToBorrow(real, options);
  if ("heldBy" in attempt) return noted;
  attempt.taken.release();
  // It may have made way between the look and the opening.
  return reserverOf(real) === undefined ? undefined : noted;
}

const WAY_MS = 3000;
const WAY_POLL_MS = 20;

/** Releases a file until those who wanted it have had it, however long they keep it, and borrows it again. */
export async function makeWay(file: string, release: () => Promise<void>, options: OpenOptions): Promise<Borrowed> {
  const endReservation = reserve(file, options.holder);
  try {
    await release();
    for (let waited = 0; waited < WAY_MS && isWanted(file); waited += WAY_POLL_MS) await sleep(WAY_POLL_MS);
    return await waitForHolder(`The warehouse ${file}`, { ...options, waitMs: Infinity, onWait: undefined }, () =>
      tryToBorrow(file, options),
    );
  } finally {
    endReservation();
  }
}

async function tryToBorrow(path: string, { access, holder, isPrivate = false }: Borrowing): Promise<Attempt<Borrowed>> {
  const files = openFiles();
  const file = files.get(path) ?? { access, holder, users: 0, database: open(path, access, holder, isPrivate) };
  if (file.access === "alone" || !SHARES[access].includes(file.access)) return { heldBy: file.holder };
  files.set(path, file);
  file.users++;
  try {
    const database = await file.database;
    const release = () => {
      if (--file.users > 0) return;
      files.delete(path);
      if (file.access === "write") removeNote(path, "holder");
      database.close();
    };
    return {
      taken: {
        database,
        release,
        isLast: () => file.users === 1,
        [file.access === "write" ? "writtenFile" : "readOnlyFile"]: path,
      },
    };
  } catch (error) {
    if (files.get(path) === file) files.delete(path);
    return lockedOut(path, error);
  }
}

async function open(path: string, access: Access, holder: string, isPrivate: boolean): Promise<Database> {
  if (access === "write") await createWhole(path, isPrivate);
  const database = await Database.open(path, SETTINGS[access], leasesOn(path));
  if (access === "write") {
    sweepSpill(path);
    sweepNewFiles(path);
    leaveNote(path, "holder", holder);
  }
  return database;
}

/** What a killed run had spilled to disk. Nobody else can be using it, as the file is now ours alone. */
function sweepSpill(path: string): void {
  const folder = `${path}.tmp`;
  for (const name of statSync(folder, { throwIfNoEntry: false })?.isDirectory() ? readdirSync(folder) : []) {
    if (name.startsWith("duckdb_temp_")) rmSync(join(folder, name), { force: true });
  }
}

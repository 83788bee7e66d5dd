import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { PipelineError } from "@segmentstream/schema";
import { messageOf } from "@segmentstream/schema/internal";
import type { Access, OpenOptions, WaitOptions } from "../contract/warehouse.js";
import { type Attempt, waitForHolder } from "../load/wait-for-holder.js";
import { Database } from "./database.js";
import { IN_MEMORY, type InstanceOptions } from "./engine.js";

export interface Borrowed {
  readonly database: Database;
  /** The file, if nothing in this process can be writing to it. */
  readonly readOnlyFile?: string | undefined;
  release(): void;
}

interface OpenFile {
  readonly access: Access;
  readonly holder: string;
  readonly database: Promise<Database>;
  users: number;
}

/** A file that `holdFile` shares with nobody. */
interface HeldFile {
  readonly access: "alone";
  readonly holder: string;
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

// Two instances on one file in one process diverge with no error, so even copies of this package share the list.
function openFiles(): Map<string, OpenFile | HeldFile> {
  const shared = globalThis as { [key: symbol]: Map<string, OpenFile | HeldFile> | undefined };
  const key = Symbol.for("segmentstream.duckdb.files");
  shared[key] ??= new Map();
  return shared[key];
}

/** Whether this process holds `path` as a database. Reading such a file by other means silently drops its lock. */
export const isOpenDatabase = (path: string): boolean => existsSync(path) && openFiles().has(realpathSync(path));

/** Opens a file, or joins those in this process who have. The last to release it closes it. */
export async function borrowFile(path: string, options: OpenOptions): Promise<Borrowed> {
  if (options.access !== "write" && !existsSync(path)) {
    // Nothing has been published yet, and looking must not create the file.
    const database = await Database.open(IN_MEMORY, { sealed: true });
    return { database, release: () => database.close() };
  }
  try {
    const real = makeWayFor(path);
    return await waitForHolder(`The warehouse ${path}`, options, () => tryToBorrow(real, options));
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

/** Makes a file's folder, and gives its real path. */
function makeWayFor(path: string): string {
  mkdirSync(dirname(path), { recursive: true });
  return existsSync(path) ? realpathSync(path) : join(realpathSync(dirname(path)), basename(path));
}

/** Whether `path` is a warehouse that this process has open, by that name or another. */
export function isOpenWarehouse(path: string): boolean {
  const identityOf = (name: string) => {
    const stats = statSync(name, { bigint: true, throwIfNoEntry: false });
    return stats && `${stats.dev} ${stats.ino}`;
  };
  const identity = identityOf(path);
  return (
    identity !== undefined &&
    [...openFiles()].some(([name, { access }]) => access !== "alone" && identityOf(name) === identity)
  );
}

/**
 * Has `use` open a DuckDB file by its own means, and close it, while nothing else in this process does. If another
 * process has the lock, it is called again.
 */
export function holdFile(path: string, options: WaitOptions, use: (real: string) => Promise<void>): Promise<void> {
  const [files, real] = [openFiles(), makeWayFor(path)];
  return waitForHolder(`The database ${path}`, options, async (): Promise<Attempt<void>> => {
    const other = files.get(real);
    if (other) return { heldBy: other.holder };
    files.set(real, { access: "alone", holder: options.holder });
    try {
      return { taken: await use(real) };
    } catch (error) {
      return lockedOut(real, error);
    } finally {
      files.delete(real);
    }
  });
}

/** Who holds the file, if that is why it could not be opened. Any other error is thrown. */
function lockedOut(path: string, error: unknown): { heldBy: string } {
  const message = messageOf(error);
  if (!/Could not set lock|being used by another process/.test(message)) throw error;
  return { heldBy: holderOf(path, /\(PID (\d+)\)/.exec(message)?.[1]) };
}

async function tryToBorrow(path: string, { access, holder }: OpenOptions): Promise<Attempt<Borrowed>> {
  const files = openFiles();
  const file = files.get(path) ?? { access, holder, users: 0, database: open(path, access, holder) };
  if (file.access === "alone" || !SHARES[access].includes(file.access)) return { heldBy: file.holder };
  files.set(path, file);
  file.users++;
  try {
    const database = await file.database;
    const release = () => {
      if (--file.users > 0) return;
      files.delete(path);
      if (file.access === "write") rmSync(notePath(path), { force: true });
      database.close();
    };
    return { taken: { database, release, readOnlyFile: file.access === "write" ? undefined : path } };
  } catch (error) {
    if (files.get(path) === file) files.delete(path);
    return lockedOut(path, error);
  }
}

async function open(path: string, access: Access, holder: string): Promise<Database> {
  const database = await Database.open(path, SETTINGS[access]);
  if (access === "write") sweepSpill(path);
  try {
    if (access === "write") writeFileSync(notePath(path), `${process.pid} ${holder}`);
  } catch {
    // The note only improves a message. Without it, those who wait are told the process id.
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

/** DuckDB's lock says which process holds a file. This note beside it says what that process is doing. */
const notePath = (path: string): string => join(dirname(path), `.${basename(path)}.holder`);

function holderOf(path: string, pid: string | undefined): string {
  if (pid === undefined) return "another process";
  try {
    const note = readFileSync(notePath(path), "utf8");
    if (note.startsWith(`${pid} `)) return `${note.slice(pid.length + 1)} (process ${pid})`;
  } catch {
    // Some other program holds it.
  }
  return `process ${pid}`;
}

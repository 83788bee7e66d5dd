import { existsSync, mkdirSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { messageOf } from "@segmentstream/errors";
import type { Access, WaitOptions } from "../../contract/warehouse.js";
import { type Attempt, waitForHolder } from "../../load/wait-for-holder.js";
import type { Database } from "./database.js";
import { holderOf, noteLeases } from "./file-notes.js";
import { Leases } from "./leases.js";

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

// Two instances on one file in one process diverge with no error, so even copies of this package share the list.
export const openFiles = (): Map<string, OpenFile | HeldFile> => sharedMap("files");

function sharedMap<Value>(name: string): Map<string, Value> {
  const shared = globalThis as { [key: symbol]: Map<string, Value> | undefined };
  const key = Symbol.for(`segmentstream.duckdb.${name}`);
  shared[key] ??= new Map();
  return shared[key];
}

/** They outlast the instance, which a run closes when it makes way. */
export function leasesOn(path: string): Leases {
  const all = sharedMap<Leases>("leases");
  if (!all.has(path)) all.set(path, new Leases((holders) => noteLeases(path, holders)));
  return all.get(path) as Leases;
}

/** Makes a file's folder, and gives its real path. */
export function realPathOf(path: string): string {
  mkdirSync(dirname(path), { recursive: true });
  return existsSync(path) ? realpathSync(path) : join(realpathSync(dirname(path)), basename(path));
}

/** How this process holds a file, by that name or another. */
function accessTo(path: string): Access | "alone" | undefined {
  const files = [...openFiles()];
  const identity = files.length > 0 && identityOf(path);
  return identity ? files.find(([name]) => identityOf(name) === identity)?.[1].access : undefined;
}

function identityOf(path: string): string | undefined {
  const stats = existsSync(path) ? statSync(path, { bigint: true, throwIfNoEntry: false }) : undefined;
  return stats && `${stats.dev} ${stats.ino}`;
}

/** Reading such a file by other means silently drops its lock. */
export const isOpenDatabase = (path: string): boolean => accessTo(path) !== undefined;

export const isOpenWarehouse = (path: string): boolean => (accessTo(path) ?? "alone") !== "alone";

/**
 * Has `use` open a DuckDB file by its own means, and close it, while nothing else in this process does. If another
 * process has the lock, it is called again.
 */
export function holdFile(path: string, options: WaitOptions, use: (real: string) => Promise<void>): Promise<void> {
  const [files, real] = [openFiles(), realPathOf(path)];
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
export function lockedOut(path: string, error: unknown): { heldBy: string } {
  const message = messageOf(error);
  if (!/Could not set lock|being used by another process/.test(message)) throw error;
  return { heldBy: holderOf(path, /\(PID (\d+)\)/.exec(message)?.[1]) };
}

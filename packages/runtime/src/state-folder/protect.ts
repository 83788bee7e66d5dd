import { chmodSync, type Dirent, lstatSync, opendirSync, readdirSync, type Stats, statSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { GITIGNORE, ignore, ignoreEverything, isMarked } from "./gitignore.js";
import { type Layout, layoutOf, patternOf } from "./layout.js";

export const DEFAULT_STATE_FOLDER = ".segmentstream";

const STICKY = 0o1000;

/** A volume may be read-only, or have no modes. Whether it can be written is for the writer to find out. */
function attempt<Result>(work: () => Result): Result | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

export const isOwned = ({ uid }: Stats): boolean => uid === (process.geteuid?.() ?? uid);

const entriesOf = (folder: string): Dirent[] => readdirSync(folder, { withFileTypes: true });

/** Without listing what may be a year of runs. */
function hasEntries(folder: string): boolean {
  const entries = opendirSync(folder);
  try {
    return entries.readSync() !== null;
  } finally {
    entries.closeSync();
  }
}

function tighten(path: string): void {
  const stats = lstatSync(path);
  if (isOwned(stats) && stats.mode & 0o077) chmodSync(path, stats.mode & 0o7700);
}

/** Such a folder is the user's even while it is empty. */
function hasOtherUse(stats: Stats): boolean {
  const paths = [attempt(homedir) ?? "", tmpdir()];
  for (let path = process.cwd(); !paths.slice(2).includes(path); path = dirname(path)) paths.push(path);
  const isSame = (other: Stats | undefined) => other?.ino === stats.ino && other.dev === stats.dev;
  return (stats.mode & STICKY) !== 0 || paths.some((path) => isSame(attempt(() => statSync(path))));
}

function holdsOnlyOurs(folder: string, layout: Layout): boolean {
  const entries = entriesOf(folder);
  if (layout.required && entries.length > 0 && !entries.some(({ name }) => name === layout.required)) return false;
  return entries.every((entry) => {
    if (patternOf(layout, entry)) return true;
    // Another process may be writing it just now.
    if (entry.name === GITIGNORE) return isMarked(folder) || lstatSync(join(folder, GITIGNORE)).size === 0;
    const inner = entry.isDirectory() && layoutOf(layout, entry.name);
    return inner && holdsOnlyOurs(join(folder, entry.name), inner);
  });
}

function isOurs(folder: string, layout: Layout): boolean {
  const stats = lstatSync(folder);
  if (!stats.isDirectory() || !isOwned(stats)) return false;
  if (isMarked(folder)) return true;
  return !hasOtherUse(stats) && (basename(folder) === DEFAULT_STATE_FOLDER || holdsOnlyOurs(folder, layout));
}

/** Makes a folder private and ignored as a whole, if it is ours. Says whether it now is. */
function protectWhole(folder: string, layout: Layout): boolean {
  return (
    attempt(() => {
      if (!isOurs(folder, layout)) return false;
      attempt(() => tighten(folder));
      return ignoreEverything(folder);
    }) ?? false
  );
}

/** Makes our files in a user's folder private and ignored, and with `isWritten` also those that are yet to come. */
export function protectFiles(folder: string, layout: Layout, isWritten: boolean): void {
  const patterns = isWritten ? [...layout.files] : [];
  for (const entry of attempt(() => entriesOf(folder)) ?? []) {
    const pattern = patternOf(layout, entry);
    if (!pattern) continue;
    patterns.push(pattern);
    attempt(() => tighten(join(folder, entry.name)));
  }
  attempt(() => ignore(folder, patterns));
}

/**
 * Protects a folder as a whole if it is ours, which the result tells, and otherwise our entries in it. `written` names
 * the subfolders down to the one that is about to be written in.
 */
export function protect(folder: string, layout: Layout, written?: readonly string[]): boolean {
  if (protectWhole(folder, layout)) return true;
  protectFiles(folder, layout, written?.length === 0);
  for (const entry of attempt(() => entriesOf(folder)) ?? []) {
    const [path, inner] = [join(folder, entry.name), entry.isDirectory() && layoutOf(layout, entry.name)];
    if (!inner) continue;
    if (entry.name === written?.[0]) protect(path, inner, written.slice(1));
    // An empty folder may be the user's, and so may a `key.json` in any folder under their `events`.
    else if (!attempt(() => hasEntries(path))) continue;
    else if (layout.folders?.["*"]) protectWhole(path, inner);
    else protect(path, inner);
  }
  return false;
}

import { closeSync, fsyncSync, mkdirSync, openSync, realpathSync } from "node:fs";
import { basename, dirname, join, relative, resolve, sep } from "node:path";
import { type Layout, layoutOf, STATE_FOLDER } from "./layout.js";
import { DEFAULT_STATE_FOLDER, protect, protectFiles } from "./protect.js";

/** The mode of every file that we create in the state folder. */
export const OWNER_ONLY = 0o600;

export interface Writing {
  /** For a folder that the user named: the patterns of our files in it. */
  readonly files?: readonly string[];
  /** For a folder that we named, under one that the user did: what we keep in it. */
  readonly layout?: Layout;
  /** New folders outlast a power cut. */
  readonly durable?: boolean;
}

/** The state folder, when no option names one. */
export const defaultStateFolder = (): string => process.env.SEGMENTSTREAM_STATE_DIR || DEFAULT_STATE_FOLDER;

/** Makes the folder's list of names outlast a power cut. Windows has no such call. */
export function syncFolder(folder: string): void {
  if (process.platform === "win32") return;
  const descriptor = openSync(folder, "r");
  try {
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

/** The state folder that holds `folder`. One with the default name counts even while another is in use. */
function rootOf(stateDir: string, folder: string): string | undefined {
  const given = resolve(stateDir);
  const root = basename(dirname(given)) === "targets" ? dirname(dirname(given)) : given;
  for (let path = folder; ; path = dirname(path)) {
    if (path === root || basename(path) === DEFAULT_STATE_FOLDER) return path;
    if (path === dirname(path)) return undefined;
  }
}

/**
 * Makes `folder`, for a writer that is about to use it. If it lies in the state folder, which the result tells, what we
 * keep there is first made private and ignored by git. `stateDir` may be a target's. Fails only if no folder can be made.
 */
export function makeStateFolder(stateDir: string, folder: string, { files, layout, durable }: Writing = {}): boolean {
  function make(path: string, mode?: number): void {
    const first = mkdirSync(path, { recursive: true, mode });
    for (let made = path; durable && first !== undefined && made.length >= first.length; made = dirname(made))
      syncFolder(dirname(made));
  }

  const wanted = resolve(folder);
  const root = rootOf(stateDir, wanted);
  if (root === undefined) {
    make(wanted);
    return false;
  }
  make(dirname(root));
  make(root, 0o700);
  const names = relative(root, wanted).split(sep).filter(Boolean);
  let [path, known]: [string, Layout | undefined] = [root, STATE_FOLDER];
  for (const name of names) {
    [path, known] = [join(path, name), known && layoutOf(known, name)];
    make(path, known || (layout && path === wanted) ? 0o700 : undefined);
  }
  if (protect(realpathSync(root), STATE_FOLDER, files || layout ? undefined : names)) return true;
  if (files) protectFiles(wanted, { files }, true);
  if (layout) protect(wanted, layout, []);
  return true;
}

import { existsSync, statSync } from "node:fs";
import { isAbsolute, relative, resolve, sep } from "node:path";
import type { LocalFile } from "../local-file.js";
import type { ReadSession } from "../read-session.js";
import { digestOf } from "./digest.js";
import type { ReadableFile, ReadableFiles } from "./read-new-files.js";

/** The coarsest clock that a file system keeps. A second write within one tick leaves a file's times as they were. */
const TICK_MS = 2000;

/** Files on this machine, for `readNewFiles`. `pattern` found them from `cwd`. */
export function localFiles(
  files: readonly LocalFile[],
  pattern: string,
  cwd: string,
  session: ReadSession,
): ReadableFiles {
  // Relative wherever that can be, so that the project may move.
  const keyOf = (path: string) => {
    const near = relative(cwd, path);
    return (isAbsolute(pattern) && near.split(sep)[0] === ".." ? path : near).replaceAll(sep, "/");
  };
  const fixed = keyOf(resolve(cwd, pattern.replace(/[*?[{].*/s, "").replace(/[^/\\]*$/, "")));
  return {
    folder: fixed.replace(/[^/]$/, "$&/"),
    files: files.map((file) => readable(file, keyOf(file.path), session)),
    exists: async (key) => existsSync(resolve(cwd, key)),
  };
}

function readable(file: LocalFile, key: string, session: ReadSession): ReadableFile {
  const before = stampOf(file);
  let digest: Promise<string> | undefined;
  return {
    key,
    size: file.size,
    stamp: before?.isSettled ? before.text : null,
    identity: before?.identity,
    digest: () => (digest ??= digestOf(file, session)),
    local: file,
    isUnchanged: async () =>
      before !== undefined &&
      stampOf(file)?.text === before.text &&
      (before.isSettled || (await digest) === (await digestOf(file, session))),
  };
}

/** A program can set a file's time of modification back, but not its time of change. */
function stampOf({ path }: LocalFile): { text: string; identity: string | undefined; isSettled: boolean } | undefined {
  const stats = statSync(path, { bigint: true, throwIfNoEntry: false });
  if (!stats) return undefined;
  const { size, mtimeNs, ctimeNs, ctimeMs, birthtimeNs, ino } = stats;
  return {
    text: [size, mtimeNs, ctimeNs, ino].join(":"),
    // A new file is often given the inode of one that was just deleted. Not every file system keeps times of birth.
    identity: birthtimeNs > 0n ? `${ino}:${birthtimeNs}` : undefined,
    isSettled: Date.now() - Number(ctimeMs) > TICK_MS,
  };
}

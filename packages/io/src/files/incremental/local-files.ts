import { existsSync } from "node:fs";
import { isAbsolute, relative, resolve, sep } from "node:path";
import type { LocalFile } from "../local-file.js";
import { stampOf } from "../stamp.js";
import { type DigestContext, digestOf } from "./digest.js";
import type { ReadableFile, ReadableFiles } from "./read-new-files.js";

/** Files on this machine, for `readNewFiles`. `pattern` found them from `cwd`. */
export function localFiles(
  files: readonly LocalFile[],
  pattern: string,
  cwd: string,
  context: DigestContext,
): ReadableFiles {
  // Relative wherever that can be, so that the project may move.
  const keyOf = (path: string) => {
    const near = relative(cwd, path);
    return (isAbsolute(pattern) && near.split(sep)[0] === ".." ? path : near).replaceAll(sep, "/");
  };
  const fixed = keyOf(resolve(cwd, pattern.replace(/[*?[{].*/s, "").replace(/[^/\\]*$/, "")));
  return {
    folder: fixed.replace(/[^/]$/, "$&/"),
    files: files.map((file) => readable(file, keyOf(file.path), context)),
    exists: async (key) => existsSync(resolve(cwd, key)),
  };
}

function readable(file: LocalFile, key: string, context: DigestContext): ReadableFile {
  const before = stampOf(file);
  const isSettled = before?.settlesInMs === 0;
  let digest: Promise<string> | undefined;
  return {
    key,
    size: file.size,
    stamp: isSettled ? before.text : null,
    identity: before?.identity,
    digest: () => (digest ??= digestOf(file, context)),
    local: file,
    isUnchanged: async () =>
      before !== undefined &&
      stampOf(file)?.text === before.text &&
      (isSettled || (await digest) === (await digestOf(file, context))),
  };
}

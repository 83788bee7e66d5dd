import { realpathSync } from "node:fs";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { globMatcher } from "./glob.js";
import { searchOf } from "./list-files.js";
import type { FilledPath } from "./placeholders.js";

/** Tells whether a path or a glob takes in a file, which need not exist yet. */
export async function localMatcher(path: FilledPath, cwd: string): Promise<(place: string) => boolean> {
  const search = searchOf(path, cwd);
  const start = realPath(resolve(cwd, search?.folder ?? path.text));
  const matches = search ? await globMatcher(search.glob) : (name: string) => name === "";
  return (place) => isAbsolute(place) && matches(relative(start, realPath(place)).replaceAll(sep, "/"));
}

/** Follows links as far as the path exists. */
function realPath(path: string): string {
  try {
    return realpathSync.native(path);
  } catch {
    return dirname(path) === path ? path : join(realPath(dirname(path)), basename(path));
  }
}

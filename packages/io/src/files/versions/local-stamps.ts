import { join, relative, resolve, sep } from "node:path";
import { setTimeout } from "node:timers/promises";
import { MAY_BE_EMPTY, type StampedFile } from "../file-store.js";
import { forEachConcurrently } from "../for-each-concurrently.js";
import { globMatcher } from "../glob.js";
import { type DigestContext, digestOf } from "../incremental/digest.js";
import { fileAt, listFiles, searchFolder, searchOf } from "../list-files.js";
import type { LocalFile } from "../local-file.js";
import { ANY_DAY, daysIn, type FilledPath } from "../placeholders.js";
import { stampOf } from "../stamp.js";

/** The files of this machine that each path names. Days whose globs start in one folder share a search of it. */
export async function localStamps(
  paths: ReadonlyMap<string, FilledPath>,
  cwd: string,
  context: DigestContext,
): Promise<Map<string, StampedFile[]>> {
  const found = new Map<string, StampedFile[]>();
  let settlesInMs = 0;
  const stamped = (file: LocalFile, folder: string): StampedFile[] => {
    const stamp = stampOf(file);
    if (!stamp) return [];
    settlesInMs = Math.max(settlesInMs, stamp.settlesInMs);
    const name = relative(resolve(cwd, folder), file.path).replaceAll(sep, "/");
    return [{ name, size: file.size, stamp: stamp.text, digest: () => digestOf(file, context) }];
  };

  const globsByFolder = new Map<string, Map<string, string>>();
  for (const [key, path] of paths) {
    const search = searchOf(path, cwd);
    if (search) globsByFolder.set(search.folder, (globsByFolder.get(search.folder) ?? new Map()).set(key, search.glob));
    else
      found.set(
        key,
        (await listFiles(path, cwd, MAY_BE_EMPTY)).flatMap((file) => stamped(file, path.text)),
      );
  }
  await forEachConcurrently(globsByFolder, async ([folder, globs]) => {
    context.signal.throwIfAborted();
    for (const [key, names] of await searchOnce(folder, globs, cwd))
      found.set(
        key,
        names.flatMap((name) => stamped(fileAt(join(folder, name), cwd), folder)),
      );
  });
  // Any write that these stamps would miss then comes before the files are read.
  if (settlesInMs > 0) await setTimeout(settlesInMs, undefined, { signal: context.signal });
  return found;
}

/** The names that each day's glob matches in a folder. */
async function searchOnce(
  folder: string,
  globs: ReadonlyMap<string, string>,
  cwd: string,
): Promise<Map<string, string[]>> {
  const found = new Map<string, string[]>();
  if (globs.size === 1) {
    for (const [key, glob] of globs) found.set(key, await searchFolder(folder, [glob], cwd));
    return found;
  }
  const ofAnyDay = new Set([...globs].map(([day, glob]) => glob.replaceAll(day, ANY_DAY)));
  for (const name of await searchFolder(folder, [...ofAnyDay], cwd))
    for (const day of daysIn(name)) found.get(day)?.push(name) ?? found.set(day, [name]);
  const matched = new Map<string, string[]>();
  for (const [day, glob] of globs) matched.set(day, found.get(day)?.filter(await globMatcher(glob)) ?? []);
  return matched;
}

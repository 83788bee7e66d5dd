import { existsSync } from "node:fs";
import { dirname, isAbsolute, join, relative, sep } from "node:path";

/**
 * A path that stays the same when its project moves. An absolute one is taken from the nearest folder above it that has a
 * `package.json`, or else from the working directory if it lies below that. Any other text is left as it is.
 */
export function portablePath(path: string): string {
  if (!isAbsolute(path)) return path.replace(/^(\.\/)+/, "");
  const above: string[] = [];
  for (let folder = dirname(path); folder !== dirname(folder); folder = dirname(folder)) above.push(folder);
  const root =
    above.find((folder) => existsSync(join(folder, "package.json"))) ??
    above.find((folder) => folder === process.cwd());
  return root === undefined ? path : relative(root, path).replaceAll(sep, "/");
}

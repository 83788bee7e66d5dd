import { isAbsolute, relative, sep } from "node:path";
import { fileURLToPath } from "node:url";

// Taken before loading a pipeline changes it.
const startedIn = process.cwd();

// The folder of the @segmentstream packages, which is outside node_modules where they are linked.
const ownPackages = fileURLToPath(new URL("../..", import.meta.url));

/** A path as the user would type it. */
export function shownPath(path: string): string {
  const near = relative(startedIn, path);
  return near.startsWith(`..${sep}`) ? path : near;
}

/** The innermost place in the user's own code that an error came through, as `file:line`. */
export function throwSiteOf(error: unknown): string | undefined {
  const stack = (error as { stack?: unknown } | null | undefined)?.stack;
  if (typeof stack !== "string") return undefined;
  for (const frame of stack.split("\n")) {
    const [, location, line] =
      /^ {4}at .*? \((.+):(\d+):\d+\)$/.exec(frame) ?? /^ {4}at (?:async )?(.+):(\d+):\d+$/.exec(frame) ?? [];
    const file = location?.startsWith("file:///") ? fileURLToPath(location) : location;
    if (!file || !isAbsolute(file) || /[\\/]node_modules[\\/]/.test(file) || file.startsWith(ownPackages)) continue;
    return `${shownPath(file)}:${line}`;
  }
  return undefined;
}

import { appendFileSync, lstatSync, readFileSync } from "node:fs";
import { join } from "node:path";

export const GITIGNORE = ".gitignore";

const HEADING = "# SegmentStream's state, which holds rows and secrets.\n";
const EVERYTHING = `${HEADING}*\n`;

/** Empty if there is none. Undefined for a link, which git does not follow and we must not write through. */
function gitignoreIn(folder: string): string | undefined {
  const stats = lstatSync(join(folder, GITIGNORE), { throwIfNoEntry: false });
  return !stats ? "" : stats.isFile() ? readFileSync(join(folder, GITIGNORE), "utf8") : undefined;
}

/** Whether we have made the whole folder ours. */
export const isMarked = (folder: string): boolean => gitignoreIn(folder)?.startsWith(EVERYTHING) ?? false;

/** Has git ignore all of a folder, unless the user has written a `.gitignore` there. Says whether git does. */
export function ignoreEverything(folder: string): boolean {
  const text = gitignoreIn(folder);
  // Appended, so that it is whole even if two processes get here at once.
  if (text === "") appendFileSync(join(folder, GITIGNORE), EVERYTHING);
  return text === "" || /^\*\r?$/m.test(text ?? "");
}

/** Adds the lines that a folder's `.gitignore` lacks for these entries of it, and changes no other. */
export function ignore(folder: string, patterns: readonly string[]): void {
  const text = gitignoreIn(folder);
  if (text === undefined) return;
  const present = text.split(/\r?\n/);
  const missing = [...new Set(patterns)].map((pattern) => `/${pattern}`).filter((line) => !present.includes(line));
  if (missing.length === 0) return;
  const gap = text === "" || text.endsWith("\n") ? "" : "\n";
  appendFileSync(join(folder, GITIGNORE), `${gap}${text.includes(HEADING) ? "" : HEADING}${missing.join("\n")}\n`);
}

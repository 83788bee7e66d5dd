import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, rmSync, statSync } from "node:fs";
import { chmod, link } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { OWNER_ONLY } from "@segmentstream/runtime/internal/state-files";
import { createEmptyFile } from "../../local/instance.js";

/** A draft's maker may be adding to it while it is removed. */
const WHOLLY = { recursive: true, force: true, maxRetries: 3 };

const draftPrefix = (path: string): string => `.${basename(path)}.new-`;

/**
 * Gives a missing database its file, whole or not at all. DuckDB writes a new file's headers one by one, and never
 * opens one again that a kill or a full disk has cut short.
 */
export async function createWhole(path: string, isPrivate: boolean): Promise<void> {
  // DuckDB discards the log of a deleted database only if it makes the new file itself.
  if (existsSync(path) || statSync(`${path}.wal`, { throwIfNoEntry: false })?.size) return;
  const draft = join(dirname(path), draftPrefix(path) + randomBytes(6).toString("hex"));
  const file = join(draft, "empty");
  try {
    // In a private folder, so that nobody opens the file before it has its mode.
    mkdirSync(draft, { mode: 0o700 });
    await createEmptyFile(file);
    if (isPrivate) await chmod(file, OWNER_ONLY).catch(() => {});
    // It fails if another process was first. On a file system with no links, opening makes the file.
    await link(file, path).catch(() => {});
  } catch (error) {
    // Whoever was first has swept the draft away.
    if (!existsSync(path)) throw error;
  } finally {
    rmSync(draft, WHOLLY);
  }
}

/** Whether a file that we hold has nothing but its three headers, and no log. */
export const isBlank = (path: string): boolean => statSync(path).size <= 3 * 4096 && !existsSync(`${path}.wal`);

/** Once the file exists, none of them can be needed. */
export function sweepNewFiles(path: string): void {
  for (const name of readdirSync(dirname(path)))
    if (name.startsWith(draftPrefix(path))) rmSync(join(dirname(path), name), WHOLLY);
}

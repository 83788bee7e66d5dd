import { randomBytes } from "node:crypto";
import { existsSync, readdirSync, rmSync, statSync } from "node:fs";
import { link } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { createEmptyFile } from "./engine.js";

const draftPrefix = (path: string): string => `.${basename(path)}.new-`;

/**
 * Gives a missing database its file, whole or not at all. DuckDB writes a new file's headers one by one, and never
 * opens one again that a kill or a full disk has cut short.
 */
export async function createWhole(path: string): Promise<void> {
  // DuckDB discards the log of a deleted database only if it makes the new file itself.
  if (existsSync(path) || existsSync(`${path}.wal`)) return;
  const draft = join(dirname(path), draftPrefix(path) + randomBytes(6).toString("hex"));
  try {
    await createEmptyFile(draft);
    // It fails if another process was first. On a file system with no links, opening makes the file.
    await link(draft, path).catch(() => {});
  } finally {
    rmSync(draft, { force: true });
  }
}

/** Whether a file that we hold has nothing but its three headers, and no log. */
export const isBlank = (path: string): boolean => statSync(path).size <= 3 * 4096 && !existsSync(`${path}.wal`);

/** Once the file exists, none of them can be needed. */
export function sweepNewFiles(path: string): void {
  for (const name of readdirSync(dirname(path)))
    if (name.startsWith(draftPrefix(path))) rmSync(join(dirname(path), name), { force: true });
}

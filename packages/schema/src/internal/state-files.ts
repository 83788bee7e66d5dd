// For sibling packages only: no compatibility promise. Apart from `/internal`, which must load without Node.
import { closeSync, fsyncSync, mkdirSync, openSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, resolve } from "node:path";
import { requireKnownFormat } from "../stored-format.js";
import { isRecord } from "../values/json.js";

export const isAbsent = (error: unknown): boolean => (error as NodeJS.ErrnoException).code === "ENOENT";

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

export function makeFolder(path: string): void {
  const folder = resolve(path);
  const first = mkdirSync(folder, { recursive: true });
  for (let made = folder; first !== undefined && made.length >= first.length; made = dirname(made))
    syncFolder(dirname(made));
}

/** Replaces a file in one step that outlasts a power cut. */
export function replaceFile(file: string, content: string | Buffer, mode?: number): void {
  // Loaded here, since most runs write no such file.
  const writeFileAtomic: typeof import("write-file-atomic") = createRequire(import.meta.url)("write-file-atomic");
  makeFolder(dirname(file));
  writeFileAtomic.sync(file, content, { mode });
  syncFolder(dirname(file));
}

/** Writes a JSON object that states its format. */
export const writeStateFile = (file: string, format: number, content: object, mode?: number): void =>
  replaceFile(file, `${JSON.stringify({ format, ...content })}\n`, mode);

/** What `writeStateFile` wrote. Undefined if the file does not exist. */
export function readStateFile<Content>(file: string, knownFormat: number): Content | undefined {
  let stored: unknown;
  try {
    stored = JSON.parse(readFileSync(file, "utf8"));
  } catch (error) {
    if (isAbsent(error)) return undefined;
    throw error;
  }
  if (!isRecord(stored) || typeof stored.format !== "number") throw new Error("it states no format");
  const { format, ...content } = stored;
  requireKnownFormat(file, format, knownFormat, { file });
  return content as Content;
}

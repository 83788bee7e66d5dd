// For sibling packages only: no compatibility promise. Apart from `/internal`, which must load without Node.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname } from "node:path";
import { requireKnownFormat } from "@segmentstream/errors/internal";
import { isRecord } from "@segmentstream/schema/internal";
import { makeStateFolder, OWNER_ONLY, syncFolder } from "../state-folder/make-state-folder.js";

export { type FileLock, isLocked, lockFile, waitForLock } from "../liveness/file-lock.js";
export { holdFolder, newFolderPath, removeHeldFolder, sweepFolders } from "../liveness/held-folders.js";
export {
  CACHED_RESULTS,
  DEFAULT_WAREHOUSE_FILE,
  databaseFiles,
  PAGE_TOKEN_FILE,
  RESOLVE_CACHE_FILE,
  secretStoreFiles,
} from "../state-folder/layout.js";
export { defaultStateFolder, makeStateFolder, OWNER_ONLY, syncFolder } from "../state-folder/make-state-folder.js";
export { isOwned } from "../state-folder/protect.js";

export const isAbsent = (error: unknown): boolean => (error as NodeJS.ErrnoException).code === "ENOENT";

/** Replaces a file of the state folder in one step that outlasts a power cut. */
export function replaceFile(stateDir: string, file: string, content: string | Buffer): void {
  // Loaded here, since most runs write no such file.
  const writeFileAtomic: typeof import("write-file-atomic") = createRequire(import.meta.url)("write-file-atomic");
  makeStateFolder(stateDir, dirname(file), { durable: true });
  writeFileAtomic.sync(file, content, { mode: OWNER_ONLY });
  syncFolder(dirname(file));
}

/** Writes a JSON object that states its format. */
export const writeStateFile = (stateDir: string, file: string, format: number, content: object): void =>
  replaceFile(stateDir, file, `${JSON.stringify({ format, ...content })}\n`);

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

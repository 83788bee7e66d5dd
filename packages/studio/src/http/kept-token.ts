import { randomBytes } from "node:crypto";
import { statSync } from "node:fs";
import { join } from "node:path";
import { PipelineError } from "@segmentstream/errors";
import {
  isOwned,
  makeStateFolder,
  PAGE_TOKEN_FILE,
  readStateFile,
  writeStateFile,
} from "@segmentstream/runtime/internal/state-files";

const FORMAT = 1;
const BYTES = 24;
const TOKEN = new RegExp(`^[0-9a-f]{${2 * BYTES}}$`);

/** The page's token when none is given. It is made once and kept, so that the page's address outlasts a restart. */
export function keptToken(stateDir: string): string {
  const file = join(stateDir, PAGE_TOKEN_FILE);
  const fresh = randomBytes(BYTES).toString("hex");
  try {
    makeStateFolder(stateDir, stateDir);
    const stored = storedIn(file);
    if (stored) return stored;
    writeStateFile(stateDir, file, FORMAT, { token: fresh });
  } catch (error) {
    if (PipelineError.is(error)) throw error;
    // A read-only state folder can still be looked at, with a token that lasts as long as the server.
  }
  return fresh;
}

/** Undefined if it is missing or damaged, or if it is another user's, who would know the token. */
function storedIn(file: string): string | undefined {
  try {
    const token = isOwned(statSync(file)) && readStateFile<{ token?: unknown }>(file, FORMAT)?.token;
    return typeof token === "string" && TOKEN.test(token) ? token : undefined;
  } catch (error) {
    if (PipelineError.is(error)) throw error;
    return undefined;
  }
}

import { rmSync } from "node:fs";
import { join } from "node:path";
import { isLocked, lockFile } from "@segmentstream/runtime/internal/state-files";
import { readDocument, writeDocument } from "../store/files.js";
import { eventsFolder } from "../store/stream-store.js";

const noteIn = (stateDir: string): string => join(eventsFolder(stateDir), "collector.json");

/** Says where a collector listens, for `events get`. */
export function noteAddress(stateDir: string, url: string): () => void {
  writeDocument(stateDir, noteIn(stateDir), { url });
  const lock = lockFile(noteIn(stateDir));
  return () => {
    if (lock?.isInPlace()) rmSync(noteIn(stateDir), { force: true });
    lock?.release();
  };
}

/** A collector that was killed leaves its note behind, but not its lock. */
export const lastAddress = (stateDir: string): string | undefined =>
  isLocked(noteIn(stateDir)) ? readDocument<{ url: string }>(noteIn(stateDir))?.url : undefined;

import { rmSync } from "node:fs";
import { join } from "node:path";
import { readDocument, writeDocument } from "../store/files.js";
import { eventsFolder } from "../store/stream-store.js";

const noteIn = (stateDir: string): string => join(eventsFolder(stateDir), "collector.json");

/** Says where a collector listens, for `events get`. One that is killed leaves its note behind. */
export function noteAddress(stateDir: string, url: string): () => void {
  writeDocument(noteIn(stateDir), { url });
  return () => {
    if (lastAddress(stateDir) === url) rmSync(noteIn(stateDir), { force: true });
  };
}

export const lastAddress = (stateDir: string): string | undefined =>
  readDocument<{ url: string }>(noteIn(stateDir))?.url;

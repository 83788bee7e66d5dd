import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { deserialize, serialize } from "node:v8";
import { removeHeldFolder } from "@segmentstream/runtime/internal/state-files";
import { makeTemporaryFolder } from "@segmentstream/warehouse/internal";

/** Keeps values on disk until their commit. The log interleaves tables, but a warehouse takes them one after another. */
export class Spool {
  #folder: string | undefined;
  #count = 0;

  /** Gives the function that reads it back. */
  keep<Value>(value: Value): () => Value {
    this.#folder ??= makeTemporaryFolder();
    const path = join(this.#folder, String(this.#count++));
    writeFileSync(path, serialize(value), { mode: 0o600 });
    return () => deserialize(readFileSync(path));
  }

  clear(): void {
    if (this.#folder !== undefined) removeHeldFolder(this.#folder);
    this.#folder = undefined;
  }
}

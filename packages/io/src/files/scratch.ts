import { copyFileSync, symlinkSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { removeHeldFolder } from "@segmentstream/runtime/internal/state-files";
import { makeTemporaryFolder } from "@segmentstream/warehouse/internal";
import type { LocalFile } from "./local-file.js";

/** Files that are made only for DuckDB to read. Their folder is made with the first. */
export class Scratch {
  #folder: string | undefined;
  #count = 0;

  newPath(): string {
    this.#folder ??= makeTemporaryFolder();
    return join(this.#folder, String(this.#count++));
  }

  /** Writes blocks of bytes or text, and gives their path. */
  async write(blocks: AsyncIterable<Buffer | string> | Iterable<Buffer | string>): Promise<string> {
    const path = this.newPath();
    await writeFile(path, blocks);
    return path;
  }

  /** A path to the file that DuckDB will not take for a glob. */
  literalPath({ path }: LocalFile): string {
    if (!/[*?[]/.test(path)) return path;
    const alias = this.newPath();
    (process.platform === "win32" ? copyFileSync : symlinkSync)(path, alias);
    return alias;
  }

  clear(): void {
    if (this.#folder) removeHeldFolder(this.#folder);
    this.#folder = undefined;
  }
}

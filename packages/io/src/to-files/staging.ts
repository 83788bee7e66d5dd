import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { holdFolder, newFolderPath, removeHeldFolder, sweepFolders } from "@segmentstream/runtime/internal/state-files";

const PREFIX = ".segmentstream-staging-";

/** A hidden folder beside the files, since only a rename within one file system is atomic. Its names match no glob. */
export class Staging {
  readonly path: string;
  #files = 0;

  /** Also removes those that a crash left in `root`. */
  constructor(root: string) {
    mkdirSync(root, { recursive: true });
    sweepFolders(root, PREFIX);
    this.path = holdFolder(newFolderPath(root, PREFIX));
  }

  nextPath(): string {
    return join(this.path, String(this.#files++));
  }

  remove(): void {
    removeHeldFolder(this.path);
  }
}

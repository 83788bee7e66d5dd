import { tmpdir } from "node:os";
import { holdFolder, newFolderPath, sweepFolders } from "@segmentstream/runtime/internal/state-files";

const PREFIX = "segmentstream-";

/** A new name in the temporary folder. */
export const temporaryPath = (): string => newFolderPath(tmpdir(), PREFIX);

/** Give it to `removeHeldFolder` afterwards. */
export const makeTemporaryFolder = (): string => holdFolder(temporaryPath());

/** Removes the folders of this user's processes that have died. */
export function sweepTemporaryFolders(): void {
  try {
    sweepFolders(tmpdir(), PREFIX);
  } catch {
    // Most runs need no temporary folder, so one that is missing or closed must not stop them.
  }
}

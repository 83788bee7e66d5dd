import { fileURLToPath } from "node:url";
import type { MessagePort } from "node:worker_threads";

/** What the command shares with the thread of its import hooks. */
export interface ReloadData {
  /** Counts the reloads. */
  readonly version: Int32Array;
  /** Is sent the path of each own module. */
  readonly imported: MessagePort;
}

// The folder of the @segmentstream packages, which is outside node_modules where they are linked.
const PACKAGES = fileURLToPath(new URL("../..", import.meta.url));

/** False for installed packages, which a reload leaves as they are. */
export const isOwnFile = (path: string): boolean =>
  !/[\\/]node_modules[\\/]|\.node$/.test(path) &&
  !(path.startsWith(PACKAGES) && /^[\w-]+[\\/](dist|bin)[\\/]/.test(path.slice(PACKAGES.length)));

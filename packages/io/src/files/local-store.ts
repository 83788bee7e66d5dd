import type { FileStore } from "./file-store.js";
import { listFiles } from "./list-files.js";
import { localStamps } from "./versions/local-stamps.js";

/** The files of this machine. Relative paths start at `cwd`. */
export const localStore = (cwd: string): FileStore => ({
  list: (path, expectation) => listFiles(path, cwd, expectation),
  stamps: (paths, context) => localStamps(paths, cwd, context),
  track: async (files, pattern, context) =>
    (await import("./incremental/local-files.js")).localFiles(files, pattern, cwd, context),
});

import type { Dirent } from "node:fs";
import { SECRETS_FILE } from "../secrets/secrets-file.js";

/**
 * What we keep in a folder, which tells our entries from a user's. Names are patterns as in a `.gitignore`. An entry that
 * is missing here is still private in a folder of our own, but not in one that holds other things.
 */
export interface Layout {
  readonly files: readonly string[];
  readonly folders?: Readonly<Record<string, Layout>>;
  /** An entry that it always has, where its other names could well be a user's. */
  readonly required?: string;
}

export const DEFAULT_WAREHOUSE_FILE = "warehouse.duckdb";
export const PAGE_TOKEN_FILE = "page-token.json";
export const RESOLVE_CACHE_FILE = "resolved.json";

const escaped = (name: string): string => name.replace(/[\\*?[\]\s]/g, "\\$&");

/** A file that is replaced in one step, and its drafts. */
const replaced = (pattern: string): string[] => [pattern, `${pattern}.[0-9]*`];

/** A secret store, with its drafts and locks. */
export const secretStoreFiles = (name: string): string[] => [...replaced(escaped(name)), `${escaped(name)}*.lock`];

/** A DuckDB file, with its log, its spill folder and our notes about it. */
export function databaseFiles(name: string): string[] {
  const pattern = escaped(name);
  return [pattern, `${pattern}.wal*`, `${pattern}.tmp`, `.${pattern}.*`];
}

const DIGEST = `${"[0-9a-f]".repeat(16)}*`;
const RUN_ID = `${"[0-9]".repeat(8)}-*-*`;
const SEGMENTS: Layout = { files: ["[0-9]*-*-*.v[0-9]*.*", ...replaced("probe")] };

/** One task's folder in a `folderCache`. */
export const CACHED_RESULTS: Layout = { files: [DIGEST] };

const STREAM: Layout = {
  required: "log",
  files: [...replaced("key.json"), ...replaced("paused.json")],
  folders: { log: SEGMENTS, "set-aside": SEGMENTS, damaged: SEGMENTS, schemas: { files: ["*.[0-9]*.json*"] } },
};

const TARGET: Layout = {
  files: [
    ...secretStoreFiles(SECRETS_FILE),
    ...databaseFiles(DEFAULT_WAREHOUSE_FILE),
    ...[PAGE_TOKEN_FILE, RESOLVE_CACHE_FILE].flatMap(replaced),
  ],
  folders: {
    runs: { files: [`${RUN_ID}.jsonl`, `${RUN_ID}.cancel`, `${DIGEST}.pruned`] },
    unsettled: { files: [RUN_ID] },
    monitor: { files: [...replaced("state.json"), "*.lock"] },
    deliveries: { files: [DIGEST] },
    schedules: { files: [], folders: { [DIGEST]: { files: ["*.ticks.json*", "*.pause.json*", "server.json*"] } } },
    events: { files: replaced("collector.json"), folders: { "*": STREAM } },
  },
};

export const STATE_FOLDER: Layout = {
  files: TARGET.files,
  folders: {
    ...TARGET.folders,
    targets: { files: [], folders: { "*": TARGET } },
    // The name that the manual gives a `folderCache`.
    cache: { files: [], folders: { "*": CACHED_RESULTS } },
  },
};

export function matches(pattern: string, name: string): boolean {
  const source = pattern.replace(/\\.|\[.*?\]|\W/gs, (token) =>
    token === "*" ? ".*" : token.length > 1 ? token : `\\${token}`,
  );
  return new RegExp(`^${source}$`, "s").test(name);
}

/** The layout of a subfolder, if we keep one of that name. */
export const layoutOf = ({ folders = {} }: Layout, name: string): Layout | undefined =>
  Object.entries(folders).find(([pattern]) => matches(pattern, name))?.[1];

/** The pattern that makes an entry one of our files. A link is always the user's. */
export const patternOf = ({ files }: Layout, entry: Dirent): string | undefined =>
  entry.isSymbolicLink() ? undefined : files.find((pattern) => matches(pattern, entry.name));

import { existsSync } from "node:fs";
import type * as Api from "@duckdb/node-api";
import { temporaryPath } from "../load/temporary-folders.js";
import { keepFilesPrivate } from "./private-files.js";
import { literal } from "./sql/spelling.js";

// DuckDB is loaded on first use, so that defining and inspecting a pipeline never pays for it.
let driver: typeof import("./driver.js");

/** For code that has an instance. */
export const api = (): typeof Api => driver.api;
export const bindings = (): typeof driver.bindings => driver.bindings;

export const IN_MEMORY = ":memory:";

/** A checkpoint holds in memory all the row groups that it merges. DuckDB's 100 take gigabytes after `BriefWrites`. */
export const VACUUM_TASKS = 4;

/** No DuckDB 1.x opens a file of 2.0's own version, and most BI drivers and notebooks have one. */
const STORAGE_VERSION = "v1.4.0";
/** Only for an instance that makes its file, since it also changes the JSON of parsed SQL. A file that exists keeps its version. */
const NEW_FILE = { storage_compatibility_version: STORAGE_VERSION };

/** Attaches a DuckDB file for writing, and makes it if it is missing. */
export const attaching = (path: string, name: string): string =>
  `attach ${literal(path)} as ${name} (type duckdb, read_write${existsSync(path) ? "" : `, storage_version '${STORAGE_VERSION}'`})`;

export interface InstanceOptions {
  readonly readOnly?: boolean;
  /** Nothing can reach a network or another file, and SQL cannot change that. */
  readonly sealed?: boolean;
}

// Both would otherwise follow the host. As options of `create` they would make DuckDB look for an extension.
const HOST_PROOF = "set global TimeZone = 'UTC'; set global Calendar = 'gregorian';";
const SEAL =
  "set autoload_known_extensions = false; set enable_external_access = false; set lock_configuration = true;";

async function instantiate(path: string, settings: Record<string, string>): Promise<Api.DuckDBInstance> {
  driver ??= await import("./driver.js");
  return api().DuckDBInstance.create(path, settings);
}

export async function createEmptyFile(path: string): Promise<void> {
  (await instantiate(path, { threads: "1", ...NEW_FILE })).closeSync();
}

export async function createInstance(
  path: string,
  { readOnly, sealed }: InstanceOptions = {},
): Promise<Api.DuckDBInstance> {
  const written = path === IN_MEMORY || readOnly ? undefined : path;
  const spill = written === undefined ? temporaryPath() : `${written}.tmp`;
  // Unless told the kind, DuckDB opens a CSV, JSON or Parquet file as a database in memory, which keeps nothing.
  const instance = await instantiate(path === IN_MEMORY ? path : `duckdb:${path}`, {
    // With these, DuckDB 2.0.0 can deadlock as it abandons a file that it was writing, as when the disk is full.
    async_threads: "0",
    autoinstall_known_extensions: "false",
    max_vacuum_tasks: String(VACUUM_TASKS),
    ...(readOnly && { access_mode: "READ_ONLY" }),
    ...(written !== undefined && !existsSync(written) && NEW_FILE),
    temp_directory: spill,
  });
  keepFilesPrivate(instance, spill, written);
  const connection = await instance.connect();
  (await connection.run(sealed ? HOST_PROOF + SEAL : HOST_PROOF)).closeSync();
  connection.closeSync();
  return instance;
}

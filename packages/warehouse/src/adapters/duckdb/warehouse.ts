import { existsSync, statSync } from "node:fs";
import { join, normalize, resolve } from "node:path";
import { PipelineError, preview } from "@segmentstream/errors";
import { DEFAULT_WAREHOUSE_FILE } from "@segmentstream/runtime/internal/state-files";
import { LOOKING_AT_LEASES } from "../../contract/lease.js";
import { LEDGER_SCHEMA } from "../../contract/ledger.js";
import { prefixOf, type WarehouseOptions } from "../../contract/prefix.js";
import type { Warehouse } from "../../contract/warehouse.js";
import { IN_MEMORY } from "../../local/instance.js";
import { makeSpillFolder, removeSpillFolder } from "../../local/private-files.js";
import { duckdbDialect } from "../../local/sql/dialect.js";
import { createHandle } from "../../publish/create-handle.js";
import { DuckdbAdapter } from "./adapter.js";
import { Database } from "./database.js";
import { borrowFile, leaseHolderIn } from "./database-file.js";
import { databaseNameOf, problemsOf } from "./names.js";
import { type SnapshotOptions, snapshotOptionsOf } from "./snapshot/options.js";

export interface DuckdbOptions extends WarehouseOptions {
  /** A file that gets a consistent copy of the tables after each run, for readers that must not hold the warehouse. */
  readonly snapshot?: string | SnapshotOptions | undefined;
}

/**
 * An embedded DuckDB warehouse. The file is held only while there is work.
 *
 * @param path A file, relative to the working directory, or `":memory:"` for a database that lives as long as the
 * returned object. Default: `warehouse.duckdb` in the state folder.
 */
export function duckdb(path?: string, options: DuckdbOptions = {}): Warehouse {
  const prefix = prefixOf(options);
  const snapshot = options.snapshot === undefined ? undefined : snapshotOptionsOf(options.snapshot);
  if (snapshot && path === IN_MEMORY) {
    const remedy = "Give the warehouse a file, or drop the snapshot.";
    throw new PipelineError({ code: "invalid_warehouse", message: "A warehouse in memory has no snapshot.", remedy });
  }
  if (snapshot) usableFile(snapshot.path, prefix);
  let memory: Promise<Database> | undefined;
  const fileIn = (stateDir: string) =>
    resolve(path === undefined ? join(stateDir, DEFAULT_WAREHOUSE_FILE) : usableFile(path, prefix));
  let users = 0;
  return {
    kind: "duckdb",
    location: path ?? DEFAULT_WAREHOUSE_FILE,
    identity: path === IN_MEMORY ? Symbol(IN_MEMORY) : path && `duckdb ${normalize(String(path))} ${prefix}`,
    isInMemory: path === IN_MEMORY,
    stamp(stateDir) {
      const stats = path === IN_MEMORY ? undefined : statSync(fileIn(stateDir), { throwIfNoEntry: false });
      return stats ? `${stats.ino} ${stats.size} ${stats.ctimeMs}` : "";
    },
    prefix,
    dialect: duckdbDialect,
    capabilities: ["json", "arrays", "nestedArrays", "structs", "comments", "indexes"],
    problems: (table) => problemsOf(table, String(path ?? DEFAULT_WAREHOUSE_FILE)),
    async open(options) {
      if (path === IN_MEMORY) {
        memory ??= Database.open(IN_MEMORY, {});
        const database = await memory;
        // It is never closed, so it has its spill folder only while it is in use.
        if (users++ === 0) makeSpillFolder(database.instance);
        const release = () => void (--users === 0 && removeSpillFolder(database.instance));
        return createHandle(await DuckdbAdapter.open({ database, release }, prefix, options));
      }
      const borrowed = await borrowFile(fileIn(options.stateDir), options);
      return createHandle(await DuckdbAdapter.open(borrowed, prefix, options));
    },
    ...(snapshot && {
      async publishSnapshot(waiting) {
        const file = fileIn(waiting.stateDir);
        if (!existsSync(file)) return false;
        const { publishSnapshot } = await import("./snapshot/publish-snapshot.js");
        const { database, release } = await borrowFile(file, { ...waiting, access: "read" });
        return publishSnapshot({ database, file, prefix }, snapshot, waiting).finally(release);
      },
    }),
    holderOf: async (name, options) =>
      path === IN_MEMORY
        ? (await memory)?.leases.holderOf(name)
        : leaseHolderIn(fileIn(options.stateDir), name, { ...options, ...LOOKING_AT_LEASES }),
  };
}

function usableFile(path: string, prefix: string): string {
  const name = typeof path === "string" ? databaseNameOf(path) : undefined;
  if (
    name !== undefined &&
    !["bronze", "silver", "gold", LEDGER_SCHEMA].some((schema) => name === schema || name === prefix + schema)
  )
    return path;
  throw new PipelineError({
    code: "invalid_warehouse",
    message: `A DuckDB file cannot be called ${preview(path)}.`,
    remedy: 'Give a file that is not named after a tier, such as "shop.duckdb".',
  });
}

export type { SnapshotOptions } from "./adapters/duckdb/snapshot/options.js";
export type { DuckdbOptions } from "./adapters/duckdb/warehouse.js";
export { duckdb } from "./adapters/duckdb/warehouse.js";

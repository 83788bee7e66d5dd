export type { DuckdbOptions, DucklakeOptions } from "./duckdb/options.js";
export { toDuckdb, toDucklake } from "./duckdb/to-duckdb.js";

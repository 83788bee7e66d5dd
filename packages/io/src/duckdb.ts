export type { ToDuckdbOptions, ToDucklakeOptions } from "./duckdb/options.js";
export { toDuckdb, toDucklake } from "./duckdb/to-duckdb.js";

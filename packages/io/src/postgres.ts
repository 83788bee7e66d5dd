export { secret, secretRef } from "@segmentstream/schema";
export { fromPostgres } from "./postgres/from-postgres.js";
export type { FromPostgresOptions, ToPostgresOptions } from "./postgres/options.js";
export { toPostgres } from "./postgres/to-postgres.js";

export { secret, secretRef } from "@segmentstream/schema";
export { fromPostgres } from "./postgres/from-postgres.js";
export type * from "./postgres/options.js";
export { toPostgres } from "./postgres/to-postgres.js";

export { secret, secretRef } from "@segmentstream/schema";
export type { DltOptions } from "./dlt/options.js";
export { toDlt } from "./dlt/to-dlt.js";
export type { Command, Environment } from "./programs/options.js";

export { secret, secretRef } from "@segmentstream/schema";
export type { ToDltOptions } from "./dlt/options.js";
export { toDlt } from "./dlt/to-dlt.js";

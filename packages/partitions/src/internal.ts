// For sibling packages only: no compatibility promise.

export { cronTicks } from "./cron.js";
export { addDays, consecutiveRuns, describeKeys } from "./day-keys.js";
export { isDaily, isPartitioning } from "./partitioning.js";
export { zoneFormat } from "./time-zone.js";

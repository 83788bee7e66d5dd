export { type Daily, type DayWindow, daily } from "./daily.js";
export { keySet } from "./key-set.js";
export type { Partitioning } from "./partitioning.js";

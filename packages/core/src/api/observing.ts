// What a plain run does not need. It is loaded as one module, since each lazy import splits the code that every run loads into more files.
export { statusOf } from "../inspect/status.js";
export { Monitor } from "../monitor/monitor.js";
export { reportOf } from "../monitor/report.js";
export { Watcher } from "../monitor/watcher.js";
export { healthOf, Stalls } from "../schedule/health.js";
export { Probes } from "../schedule/probes.js";

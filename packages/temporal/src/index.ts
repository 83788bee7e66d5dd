export { type TemporalOptions, temporal } from "./client/temporal.js";
export type { TemporalServer } from "./connect.js";
export { type PostgresStoreOptions, postgresStore } from "./secrets/postgres-store.js";
export { type RunningWorker, type StepEvent, startWorker, type WorkerOptions } from "./worker/start-worker.js";

export { type TemporalOptions, temporal } from "./client/temporal.js";
export type { TemporalServer } from "./connect.js";
export { type PostgresStoreOptions, postgresStore } from "./secrets/postgres-store.js";
export { type RunningWorker, startWorker, type WorkerOptions } from "./worker/start-worker.js";
export type { StepEvent } from "./worker/step-event.js";

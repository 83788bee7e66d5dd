import type { Pipeline, Warehouse } from "@segmentstream/core";
import { onTestFinished } from "vitest";
import { scratchFolder } from "../../../core/test/support.js";
import { startWorker, type TemporalOptions, temporal, type WorkerOptions } from "../../src/index.js";
import type { Temporal } from "./temporal.js";

/** Starts a worker in this process, and gives the options that submit to it. */
export async function onTemporal(
  built: Pipeline,
  warehouse: Warehouse,
  { address }: Temporal,
  options: TemporalOptions = {},
  working: WorkerOptions = {},
) {
  const worker = await startWorker(built, {
    address,
    warehouse,
    stateDir: scratchFolder(),
    concurrency: 8,
    drain: "0s",
    ...working,
  });
  onTestFinished(() => worker.stop());
  return { warehouse, stateDir: scratchFolder(), executor: temporal({ address, ...options }) };
}

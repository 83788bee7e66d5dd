import { PipelineError } from "@segmentstream/errors";
import type { WarehouseHandle } from "@segmentstream/warehouse";
import { labelOf } from "../define/definitions.js";
import { inContext, invalidOption } from "../errors.js";
import type { PlannedStep } from "./plan.js";
import type { Project } from "./project.js";

const AT_ONCE = 8;

/** Adds to each step what its query would read from the tables as they are now. */
export async function withEstimates(
  project: Project,
  handle: WarehouseHandle,
  steps: readonly PlannedStep[],
  signal: AbortSignal | undefined,
): Promise<PlannedStep[]> {
  if (!handle.estimate) {
    throw invalidOption(
      `The ${project.warehouse.kind} warehouse cannot estimate what a query reads.`,
      "Leave out --estimate, or choose a target on BigQuery.",
    );
  }
  async function bytesOf({ sql, asset }: PlannedStep): Promise<number | null> {
    try {
      return sql === null ? null : ((await handle.estimate?.(sql, signal))?.bytes ?? null);
    } catch (error) {
      if (!PipelineError.is(error)) throw error;
      if (error.code === "unknown_table") return null;
      throw inContext(error, labelOf(project.graph.asset(asset)), { asset });
    }
  }
  const estimated: PlannedStep[] = [];
  for (let at = 0; at < steps.length; at += AT_ONCE) {
    const some = steps.slice(at, at + AT_ONCE).map(async (step) => ({ ...step, estimatedBytes: await bytesOf(step) }));
    estimated.push(...(await Promise.all(some)));
  }
  return estimated;
}

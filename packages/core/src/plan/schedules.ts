import type { Partitioning } from "@segmentstream/partitions";
import { isDaily } from "@segmentstream/partitions/internal";
import type { JobDefinition, ScheduleDefinition } from "../define/definitions.js";
import type { Graph } from "./graph.js";
import type { ScheduleManifest } from "./manifest-types.js";
import { selectAssets } from "./select-assets.js";

/** The calendar or key set that a job builds. */
export function partitioningOfJob(graph: Graph, job: JobDefinition | undefined): Partitioning | undefined {
  const built = job ? selectAssets(graph, job).filter((asset) => asset.kind !== "external") : [];
  return built.map((asset) => graph.partitioningOf(asset)).find(Boolean);
}

export function describeSchedule(graph: Graph, schedule: ScheduleDefinition): ScheduleManifest {
  const { name, description = null, job = "", timing, partitions, catchUp = 1 } = schedule;
  const keys = partitioningOfJob(graph, graph.jobs.get(job));
  return {
    name,
    description,
    job,
    cron: timing && "cron" in timing ? timing.cron : null,
    every: timing && "every" in timing ? timing.every : null,
    timezone: schedule.timezone ?? (keys && isDaily(keys) ? keys.zone : "UTC"),
    partitions: partitions ?? null,
    catchUp,
  };
}

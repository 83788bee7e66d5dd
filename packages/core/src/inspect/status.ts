import type { WarehouseHandle } from "@segmentstream/warehouse";
import { tableKey, tableLabel } from "@segmentstream/warehouse/internal";
import { type AssetDefinition, isOwnTable } from "../define/definitions.js";
import { deadlineOf, hasDeadline, lateBy } from "../monitor/lateness.js";
import { standingFailures } from "../monitor/mended.js";
import { detachedRunsIn, MonitorFile } from "../monitor/monitor-file.js";
import { failedJobsIn, type JobFailure } from "../monitor/outcomes.js";
import { failedBy } from "../monitor/report.js";
import { readUndeclaredFields } from "../plan/freshness/drift.js";
import { judging } from "../plan/freshness/needs.js";
import { observe } from "../plan/freshness/observations.js";
import { readPublished } from "../plan/freshness/read-published.js";
import { undeclaredAmong } from "../plan/ownership/undeclared.js";
import type { Project } from "../plan/project.js";
import { hasOtherProperties, OTHER_PROPERTIES } from "../plan/properties.js";
import { type AssetStatus, assetStatus } from "./asset-status.js";

/** What the ledger says about a pipeline. */
export interface PipelineStatus {
  readonly pipeline: string;
  readonly target: string | null;
  /** Each after those it depends on. */
  readonly assets: readonly AssetStatus[];
  /** The jobs whose last run failed with no step to blame. `job` is null for a run of selected assets. */
  readonly failedJobs: readonly (JobFailure & { readonly job: string | null })[];
  /** The runs on other machines that nothing here follows, so that it is not known whether they have failed. */
  readonly detachedRuns: readonly string[];
  /** Tables that the pipeline once wrote and no longer declares. `prune` drops them. */
  readonly undeclared: readonly { readonly table: string; readonly asset: string }[];
}

export async function statusOf(
  project: Project,
  handle: WarehouseHandle,
  now: Date,
  signal?: AbortSignal,
): Promise<PipelineStatus> {
  const { order } = project.graph.sort();
  const records = await handle.ledger();
  const byTable = new Map(records.map((record) => [tableKey(record.table), record]));
  const ledger: WarehouseHandle["ledger"] = async (tables = []) =>
    tables.flatMap((table) => byTable.get(tableKey(table)) ?? []);
  const published = await readPublished(project, { ...handle, ledger }, order, now);
  const { needs } = judging(project, published, now, await observe(project, handle, published, order, signal));
  const statuses = new Map<string, AssetStatus>();
  const declaring = order.filter((asset) => asset.kind === "source").filter(({ infersSchema }) => !infersSchema);
  const drift = await readUndeclaredFields(project, handle, declaring);
  const outcomes = new MonitorFile(project.setting.stateDir, project.name, () => {}).read();
  const look = { project, handle, published, needs, outcomes, now: +now, signal };
  for (const asset of order)
    statuses.set(asset.name, {
      ...assetStatus(asset, needs, statuses),
      undeclaredFields: drift.get(asset.name) ?? [],
      late: (hasDeadline(project, asset) && lateBy(await deadlineOf(asset, look), +now)) || null,
      failed: failedBy(await standingFailures(asset, look), outcomes.assets.get(asset.name)?.failingSince),
    });
  function withObstacle(status: AssetStatus, asset: AssetDefinition): AssetStatus {
    const problems = project.resolution.unresolved.get(asset.name);
    if (problems)
      return {
        ...status,
        reasons: problems.map(({ message, remedy }) => ({ reason: message.replace(/\.$/, ""), keys: [], remedy })),
      };
    const owner = isOwnTable(asset) ? byTable.get(tableKey(project.tableOf(asset)))?.pipeline : undefined;
    if (owner === undefined || owner === project.name) return status;
    return { ...status, reasons: [{ reason: `its table belongs to pipeline "${owner}"`, keys: [] }] };
  }
  /** Its rows are as fresh as they were. */
  const withProperties = (status: AssetStatus, asset: AssetDefinition): AssetStatus =>
    hasOtherProperties(project, published, asset)
      ? { ...status, reasons: [...status.reasons, { reason: OTHER_PROPERTIES, keys: [] }] }
      : status;
  return {
    pipeline: project.name,
    target: project.setting.target,
    assets: order.map((asset) => withObstacle(withProperties(statuses.get(asset.name) as AssetStatus, asset), asset)),
    failedJobs: failedJobsIn(outcomes).filter(({ job }) => job === null || project.graph.jobs.has(job)),
    detachedRuns: detachedRunsIn(project.setting.stateDir, project.name),
    undeclared: undeclaredAmong(project, records).map(({ table, asset }) => ({ table: tableLabel(table), asset })),
  };
}

import type { TableName, WarehouseHandle } from "@segmentstream/warehouse";
import { tableKey } from "@segmentstream/warehouse/internal";
import type { AssetDefinition, SourceDefinition } from "../define/definitions.js";
import { invalidOption } from "../errors.js";
import { exportKeeping, sendsBatches } from "../plan/delivery-tables.js";
import type { Project } from "../plan/project.js";
import { requireMatches, selectAssets } from "../plan/select-assets.js";

/** A record that a source read and could not load, or a row of an export that its destination refused. */
export interface DeadLetter {
  readonly id: string;
  readonly asset: string;
  readonly runId: string;
  /** ISO 8601, in UTC. */
  readonly rejectedAt: string;
  /** Its partition, where the source has any and that can be told. */
  readonly partition: string | null;
  /** The value of `each` that it was read for. */
  readonly each: string | null;
  /** Such as `orders.csv, line 7`. For an export, the destination and the kind of change. */
  readonly origin: string;
  readonly column: string | null;
  readonly reason: string;
  /** The record as it was read. */
  readonly raw: string;
  /** Whether a row with its key has been read since. A replay then drops it, unless its cursor is the greater. */
  readonly superseded: boolean;
}

/** The named sources and exports that may have dead letters, or all. */
export function withDeadLettersAmong({ graph }: Project, select: readonly string[] | undefined): AssetDefinition[] {
  const selectors = select ? requireMatches(graph, select, "select") : ["*"];
  const assets = selectAssets(graph, { select: selectors, exclude: [], withUpstream: false, withDownstream: false });
  const mayHaveAny = (asset: AssetDefinition) => asset.kind === "source" || sendsBatches(asset);
  const other = assets.find((asset) => !mayHaveAny(asset) && selectors.includes(asset.name));
  if (other)
    throw invalidOption(
      `"${other.name}" is not a source, so it has no dead letters.`,
      "Name a source, or an export that sends batches.",
      { asset: other.name },
    );
  return assets.filter(mayHaveAny);
}

/** The named sources, or all, for a replay. */
export function sourcesAmong(project: Project, select: readonly string[] | undefined): SourceDefinition[] {
  const assets = withDeadLettersAmong(project, select);
  const exported = assets.find(({ kind, name }) => kind === "export" && select?.includes(name));
  if (exported)
    throw invalidOption(
      `"${exported.name}" is an export, whose next delivery tries its refused rows again.`,
      `Run it: segmentstream run --select ${exported.name}`,
      { asset: exported.name },
    );
  return assets.filter((asset) => asset.kind === "source");
}

/** The pipeline's own tables under which the dead letters of some assets are kept. */
async function tablesOf(
  project: Project,
  handle: WarehouseHandle,
  assets: readonly AssetDefinition[],
): Promise<{ asset: string; table: TableName }[]> {
  const sources = assets.filter((asset) => asset.kind === "source");
  // An export has tables for each value of its destinations' parameters, which only the whole ledger tells.
  const records = await handle.ledger(
    assets.some(sendsBatches) ? undefined : sources.map((source) => project.tableOf(source)),
  );
  const foreign = new Set(
    records.filter(({ pipeline }) => pipeline !== project.name).map(({ table }) => tableKey(table)),
  );
  return assets.flatMap((asset) => {
    const tables =
      asset.kind === "source"
        ? [project.tableOf(asset)]
        : records.map(({ table }) => table).filter((table) => exportKeeping(project, table) === asset);
    return tables.filter((table) => !foreign.has(tableKey(table))).map((table) => ({ asset: asset.name, table }));
  });
}

export async function countDeadLetters(
  project: Project,
  handle: WarehouseHandle,
  assets: readonly AssetDefinition[],
): Promise<{ asset: string; count: number }[]> {
  const tables = await tablesOf(project, handle, assets);
  const counts = await handle.countDeadLetters(tables.map(({ table }) => table));
  const totals = new Map(assets.map(({ name }) => [name, 0]));
  for (const [at, { asset }] of tables.entries()) totals.set(asset, (totals.get(asset) ?? 0) + (counts[at] ?? 0));
  return [...totals].map(([asset, count]) => ({ asset, count }));
}

export async function listDeadLetters(
  project: Project,
  handle: WarehouseHandle,
  assets: readonly AssetDefinition[],
  limit?: number,
): Promise<DeadLetter[]> {
  const deadLetters: DeadLetter[] = [];
  for (const { asset, table } of await tablesOf(project, handle, assets)) {
    const found = await handle.deadLetters(table, limit === undefined ? undefined : limit - deadLetters.length);
    for (const { id, runId, rejectedAt, partition, scope, origin, column, reason, raw, superseded } of found) {
      const each = scope === "" ? null : JSON.parse(scope)[1];
      deadLetters.push({
        id,
        asset,
        runId,
        rejectedAt,
        partition: partition || null,
        each,
        origin,
        column,
        reason,
        raw,
        superseded: superseded === true,
      });
    }
  }
  return deadLetters;
}

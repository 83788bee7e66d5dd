// Each warehouse has its own record of deliveries, so one that has none would send every row again.
import { messageOf, PipelineError } from "@segmentstream/errors";
import type { TableName, TableRecord, Warehouse, WarehouseHandle } from "@segmentstream/warehouse";
import { duckdb } from "@segmentstream/warehouse/duckdb";
import type { BatchDestination } from "../../../define/batch-destination.js";
import type { ExportDefinition } from "../../../define/definitions.js";
import { deliveryTableOf, outboxOf } from "../../../plan/delivery-tables.js";
import type { Project } from "../../../plan/project.js";
import type { StepContext } from "../../step/step-context.js";
import { commitTo } from "./delivery-commit.js";
import { rowsSentBy } from "./delivery-identity.js";
import { progressOf } from "./progress.js";
import { hasNote, removeNote, type TargetFolder, targetFolders } from "./sender-notes.js";
import { maySend } from "./sending-target.js";

const WAIT_MS = 30_000;

/** Before a warehouse's first delivery, looks for earlier ones from another. A take-over moves their record here. */
export async function requireNoOtherSender(
  exported: ExportDefinition,
  destination: BatchDestination,
  context: StepContext,
): Promise<void> {
  const { project, handle, yes, takeOver } = context;
  const tableIn = (place: Project) => deliveryTableOf(place, exported, destination, "delivered");
  const table = tableIn(project);
  if (yes || (await handle.ledger([table])).length > 0) return;
  const refusal = ({ target }: TargetFolder, record: string, remedy: string) =>
    new PipelineError({
      code: "sent_elsewhere",
      subject: { destination: destination.id },
      message: `${target === null ? "A run with no target" : `The target "${target}"`} has sent rows to ${destination.id}, and this warehouse would send them all again. ${record}`,
      remedy: `${remedy} To send every row as new, as to another account, run once with: --select ${exported.name} --full-refresh --yes`,
    });

  for (const folder of targetFolders(project)) {
    const isNoted = hasNote(project, table, folder);
    // A new machine has no notes. Of the warehouses that it could ask, only the pipeline's own is meant for everyone.
    if (!isNoted && (folder.target !== null || project.setting.target === null)) continue;
    const found = await findRecord(folder, tableIn, context);
    if (!found && isNoted)
      throw refusal(folder, "Their record was not found.", "Restore that warehouse, or name it as before.");
    if (!found || found.rows === 0) continue;
    const record = `Their record is in ${found.location}.`;
    if (folder.target !== project.setting.target && maySend(folder.target, project))
      throw refusal(
        folder,
        record,
        "To send from here in its place, give it exports: false, and add --take-over once.",
      );
    if (!takeOver)
      throw refusal(folder, record, `To go on from there, run once with: --select ${exported.name} --take-over.`);
    await moveRecord(exported, found.place, tableIn(found.place), table, context);
    if (folder.target !== project.setting.target) removeNote(found.place, table);
    context.log(`Moved the record of what ${destination.id} has from ${found.location}.`);
    return;
  }
}

/** Looks in a target's warehouse, and in the default one that it may have had before. */
async function findRecord(
  folder: TargetFolder,
  tableIn: (place: Project) => TableName,
  { project, signal, log }: StepContext,
): Promise<{ place: Project; location: string; rows: number } | undefined> {
  const named = project.graph.targets.get(folder.target ?? "")?.options.warehouse ?? project.definition.warehouse;
  const isOurs = ({ identity }: Warehouse) =>
    identity === project.warehouse.identity && (identity !== undefined || folder.target === project.setting.target);
  for (const warehouse of [...(named ? [named] : []), duckdb()].filter((each) => !isOurs(each))) {
    const place = project.with({ setting: { ...folder, warehouse } });
    const table = tableIn(place);
    const found = await using(place, "read", signal, async (handle) => {
      if ((await handle.ledger([table])).length === 0) return undefined;
      const { location } = await handle.site();
      return { place, location, rows: await rowsSentBy(table, { project: place, handle, signal }) };
    }).catch((error: unknown) => {
      if (signal.aborted || (PipelineError.is(error) && error.code === "warehouse_busy")) throw error;
      // Such as a developer's database, which production cannot reach.
      log(`Did not look for earlier deliveries in ${warehouse.location}: ${messageOf(error)}`);
    });
    if (found) return found;
  }
  return undefined;
}

/** The delivered rows come last, since a warehouse that has them counts as having the record. */
function moveRecord(
  exported: ExportDefinition,
  place: Project,
  from: TableName,
  to: TableName,
  context: StepContext,
): Promise<void> {
  const { signal } = context;
  async function copy(other: WarehouseHandle, { table, schema }: TableRecord, into: TableName): Promise<void> {
    const columns = Object.keys(schema).map(place.dialect.identifier).join(", ");
    const state = (await other.state(table, {}))?.value;
    await commitTo({ table: into, schema }, exported, context, {
      mode: { kind: "replace" },
      stage: (stage) =>
        stage.write({ rows: other.query(`select ${columns} from ${place.dialect.table(table)}`, { schema, signal }) }),
      verify: async () => ({ state }),
    });
  }
  return using(place, "write", signal, async (other) => {
    const { token, release } = await other.lease([from, outboxOf(from)], waitingOf(place, signal));
    try {
      const [[delivered], [outbox]] = [await other.ledger([from]), await other.ledger([outboxOf(from)])];
      if (outbox && (await progressOf(outbox, other))?.isSettled === false) await copy(other, outbox, outboxOf(to));
      if (delivered) await copy(other, delivered, to);
      // A record that was left there would be out of date if that warehouse sent again.
      const tables = [delivered, outbox].flatMap((each) => (each ? { table: each.table, kind: "table" as const } : []));
      await other.drop(tables, token, signal);
    } finally {
      await release();
    }
  });
}

const waitingOf = ({ name }: Project, signal: AbortSignal) => ({
  holder: `an export of pipeline "${name}"`,
  waitMs: WAIT_MS,
  signal,
});

async function using<Result>(
  place: Project,
  access: "read" | "write",
  signal: AbortSignal,
  use: (handle: WarehouseHandle) => Promise<Result>,
): Promise<Result> {
  const handle = await place.warehouse.open({ ...waitingOf(place, signal), access, stateDir: place.setting.stateDir });
  return use(handle).finally(() => handle.close());
}

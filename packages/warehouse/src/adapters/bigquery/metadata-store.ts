import { type Schema, t } from "@segmentstream/schema";
import { LEDGER_FORMAT, requireKnownLedger, tableKey } from "../../contract/ledger.js";
import type { TableName, WaitOptions } from "../../contract/warehouse.js";
import { waitForHolder } from "../../load/wait-for-holder.js";
import { migratedRows } from "../../metadata/format-1.js";
import { type MetadataTable, metadataColumns, textColumns } from "../../metadata/tables.js";
import { digestOf } from "../../publish/digest.js";
import { fence, otherHolder, takeLease } from "./leases.js";
import { ORDER } from "./rows/load-batch.js";
import { Scratch } from "./scratch.js";
import type { Session } from "./session.js";
import { referenceTo } from "./sql/spelling.js";
import { fieldsOf } from "./sql/types.js";

const FORMAT_LABEL = "segmentstream_format";

export const draftOf = ({ metadata }: Session, table: TableName): TableName =>
  metadata.table(`draft_${digestOf(tableKey(table))}`);

/** Undefined if the metadata tables do not exist. Refuses those of a later version. */
export async function formatOf({ catalog, metadata }: Session): Promise<number | undefined> {
  const ledger = await catalog.get(metadata.table("ledger"));
  if (ledger) requireKnownLedger(ledger.labels?.[FORMAT_LABEL]);
  // The label changes first, to keep earlier versions out, and the columns with the migration's commit.
  return ledger && (ledger.schema.fields?.some(({ name }) => name === "shape") ? 1 : LEDGER_FORMAT);
}

/** From format 1. `work` is not read until the ledger has been replaced, so that one job is the commit. */
export async function migrateMetadata(session: Session, waiting: WaitOptions): Promise<void> {
  const { catalog, metadata, settings } = session;
  const name = "migration of the ledger";
  const lease = await takeLease(session, [name], waiting);
  const scratch = new Scratch(session);
  try {
    if ((await formatOf(session)) !== 1) return;
    await catalog.patch(metadata.table("ledger"), { labels: { [FORMAT_LABEL]: String(LEDGER_FORMAT) } });
    // What a run of the earlier version committed meanwhile would be lost.
    await waitForHolder("The ledger, which must be migrated,", waiting, async () => {
      const heldBy = await otherHolder(session, name);
      return heldBy === undefined ? { taken: true } : { heldBy };
    });
    const { fields = [] } = (await catalog.get(metadata.table("dead_letters")))?.schema ?? {};
    const added = fieldsOf(metadataColumns().dead_letters).filter(
      ({ name }) => !fields.some((had) => had.name === name),
    );
    await catalog.patch(metadata.table("dead_letters"), { schema: { fields: [...fields, ...added] } });
    const batchOf = (table: MetadataTable) => [table, scratch.batch({ schema: metadataColumns()[table] })] as const;
    const [work, ledger] = [batchOf("work"), batchOf("ledger")];
    for await (const page of migratedRows(session, metadata.sql("ledger"))) {
      await work[1].add({ rows: page.work });
      await ledger[1].add({ rows: page.ledger });
    }
    for (const [table, batch] of [work, ledger]) {
      const rows = await (batch.rows > 0 ? scratch.load(batch) : scratch.select(batch.schema, []));
      await session.run(`select * except (${ORDER}) from (${rows}) where ${fence(session, name, lease.token)}`, {
        commits: true,
        destinationTable: referenceTo(settings.project, metadata.table(table)),
        writeDisposition: "WRITE_TRUNCATE",
      });
    }
  } finally {
    await scratch.clear();
    await lease.release();
  }
}

export async function createMetadata({ catalog, metadata }: Session): Promise<void> {
  const { state, dead_letters, work, ledger } = metadataColumns();
  // The ledger is last, so that where it exists the others do.
  const tables: Record<string, Schema> = {
    leases: { ...textColumns("table_key token holder"), expires_at: t.timestamp() },
    run_records: { ...textColumns("run_id key value"), stored_at: t.timestamp() },
    state,
    dead_letters: { ...dead_letters, sequence: t.int64() },
    work,
    ledger,
  };
  await catalog.ensureDataset(metadata.schema);
  const labels = { [FORMAT_LABEL]: String(LEDGER_FORMAT) };
  for (const [name, schema] of Object.entries(tables))
    await catalog.create(metadata.table(name), { schema: { fields: fieldsOf(schema) }, labels });
}

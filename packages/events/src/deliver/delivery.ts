import { randomUUID } from "node:crypto";
import { PipelineError } from "@segmentstream/errors";
import type { Schema } from "@segmentstream/schema";
import type { Change, TableName, TableRecord, Warehouse, WarehouseHandle } from "@segmentstream/warehouse";
import { tableLabel } from "@segmentstream/warehouse/internal";
import type { StreamStore } from "../store/stream-store.js";

/** One turn at bringing a stream's tables up to date, under a lease on them. */
export interface Delivery {
  readonly store: StreamStore;
  readonly warehouse: Warehouse;
  readonly handle: WarehouseHandle;
  readonly raw: TableName;
  /** What the ledger had of the raw table and the views when the lease was taken. */
  readonly records: readonly TableRecord[];
  readonly token: string;
  readonly signal: AbortSignal;
  readonly warn: (problem: PipelineError) => void;
}

/** The ledger's name for the writer of a stream's tables. */
export const writerOf = (stream: string): string => `stream ${stream}`;

type Particulars = Pick<Change, "table" | "schema" | "mode" | "stage"> & Partial<Change>;

/** Each commit has a new id: it is the stored position that keeps one from being made twice. */
export async function commit({ store, handle, token, signal }: Delivery, change: Particulars): Promise<void> {
  const id = randomUUID();
  const author = { commitId: id, runId: id, pipeline: writerOf(store.key), asset: change.table.name };
  await handle.publish({ ...author, fingerprint: { digest: "" }, ...change }, token, signal);
}

/** The fingerprint that a table of the stream was last published with. Undefined if there is no such table yet. */
export async function fingerprintsOf(
  { store, handle, records }: Delivery,
  tables: readonly TableName[],
): Promise<(string | undefined)[]> {
  const fingerprints: (string | undefined)[] = [];
  for (const table of tables) {
    const record = records.find((each) => tableLabel(each.table) === tableLabel(table));
    if (record ? record.pipeline !== writerOf(store.key) : await handle.has(table)) {
      throw new PipelineError({
        code: "name_taken",
        subject: { stream: store.key, table: tableLabel(table) },
        message: `Stream "${store.key}" needs ${tableLabel(table)}, which something else has made.`,
        remedy: "Rename or drop that table. No event is lost meanwhile.",
      });
    }
    fingerprints.push(record?.entries.at(-1)?.fingerprint.digest);
  }
  return fingerprints;
}

export async function select(
  { handle, signal }: { readonly handle: WarehouseHandle; readonly signal: AbortSignal | undefined },
  sql: string,
  schema?: Schema,
): Promise<Record<string, unknown>[]> {
  const rows: Record<string, unknown>[] = [];
  for await (const page of handle.query(sql, { schema, signal })) rows.push(...page);
  return rows;
}

import type { CommitSession } from "../contract/adapter.js";
import type { Amendment, WorkName } from "../contract/ledger.js";
import type { TableName } from "../contract/warehouse.js";
import { type Recording, workRow } from "../metadata/ledger-rows.js";
import type { Operation } from "../metadata/operation.js";
import type { Engine } from "./engine.js";

export const tablesAmended = (amendments: readonly Amendment[]): TableName[] =>
  amendments.flatMap(({ of }) => ("kind" in of ? [] : of));

/** The ledger is only added to, so an amended entry is a new row with its table's present shape and owner. */
export async function planAmendments(
  engine: Engine,
  session: CommitSession,
  amendments: readonly Amendment[],
  runId: string,
): Promise<Operation[]> {
  const tables = tablesAmended(amendments);
  const summaries = tables.length > 0 ? await engine.readSummaries(session, tables, { ids: [] }) : undefined;
  const operations: Operation[] = [];
  const recordings: Recording[] = [];
  const notes = amendments.flatMap(({ of, entries }) =>
    "kind" in of ? entries.map((entry) => ({ work: of as WorkName, runId, entry })) : [],
  );
  for (const { of, entries, forgetsState } of amendments) {
    const head = "kind" in of ? undefined : summaries?.of(of).head;
    if (!head) continue;
    recordings.push({ ...head, runId, entries, anew: false, amends: true });
    if (forgetsState) operations.push(...engine.metadata.forgetting(head.table, ["state"]));
  }
  if (recordings.length > 0) operations.push((await engine.entering(session, recordings)).operation);
  if (notes.length === 0) return operations;
  // One number for all, since no two are about the same key.
  const [[sequence], now] = [await engine.sequences(session, 1), new Date()];
  const rows = notes.map((note) => ({ ...workRow(note, sequence as bigint, now), amends: true }));
  return [...operations, { into: "work", rows }];
}

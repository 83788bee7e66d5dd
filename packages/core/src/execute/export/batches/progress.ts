import type { TableRecord, WarehouseHandle } from "@segmentstream/warehouse";
import type { RowChange } from "../../../define/batch-destination.js";
import type { Part } from "./batch-sender.js";

/** How far a delivery has come. It is stored with the outbox. */
export type Progress = Readonly<Record<RowChange, number>> & {
  readonly delivery: string;
  readonly version: string;
  readonly batch: number;
  /** The rows before this number have been answered. */
  readonly sent: number;
  /** No row from this number on has left. Those between the two are in doubt. */
  readonly upTo: number;
  /** If the batch at `sent` has been begun: where it ends, and its parts that have no answer. */
  readonly begun: { readonly end: number; readonly parts: readonly Part[] } | null;
  readonly refused: number;
  /** How many rows earlier deliveries left refused. */
  readonly refusedBefore: number;
  /** Whether what was sent is among the delivered rows. */
  readonly isSettled: boolean;
};

export async function progressOf(
  record: TableRecord | undefined,
  handle: WarehouseHandle,
): Promise<Progress | undefined> {
  const stored = record && ((await handle.state(record.table, {}))?.value as Progress | undefined);
  // It is replaced only when no batch is in doubt and all that was sent has been settled.
  return stored && { ...stored, isSettled: stored.isSettled || record.isPending === true };
}

export const countOf = ({ added, changed, removed }: Progress): number => added + changed + removed;

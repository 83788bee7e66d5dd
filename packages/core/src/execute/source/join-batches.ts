import { untilAborted } from "@segmentstream/warehouse";
import type { Piece } from "../../define/reader.js";
import type { Batch } from "../../define/tables-reader.js";
import { RowSpool } from "./inference/row-spool.js";

/** Holds a reader's batches back until all of the tables `ids` are whole, and gives them as one. */
export async function* joinBatches(
  batches: AsyncIterable<Batch>,
  ids: Iterable<string>,
  signal: AbortSignal,
): AsyncGenerator<Batch> {
  const unfinished = new Set(ids);
  const spools: RowSpool[] = [];
  let tables = new Map<string, readonly Piece[]>();
  let held: Batch[] = [];

  /** The reader may let go of a piece's rows and state once it is asked for the next batch. */
  async function copy({ data, checkpoint, explain, locate: _, ...piece }: Piece): Promise<Piece> {
    const spool = "rows" in data ? new RowSpool() : undefined;
    if (spool) spools.push(spool);
    try {
      for await (const item of "rows" in data ? data.rows : []) {
        signal.throwIfAborted();
        for (const row of Array.isArray(item) ? item : [item]) spool?.add(row);
      }
    } catch (error) {
      throw (!signal.aborted && (await explain?.(error))) || error;
    }
    const state = checkpoint?.();
    return { ...piece, data: spool ? { rows: spool } : data, ...(state !== undefined && { checkpoint: () => state }) };
  }

  function joined(): Batch {
    const parts = held;
    const batch = { tables };
    [tables, held] = [new Map(), []];
    async function committed(): Promise<void> {
      for (const part of parts) await part.committed?.();
    }
    return { ...batch, committed };
  }

  try {
    for await (const batch of batches) {
      for (const id of batch.hasMore ? [] : batch.tables.keys()) unfinished.delete(id);
      const isDue = unfinished.size === 0;
      held.push(batch);
      for (const [id, own] of batch.tables) {
        const replaces = own.some((piece) => piece.replacesAll || piece.replacesCommitted);
        const pieces = replaces ? [] : [...(tables.get(id) ?? [])];
        for (const piece of own) pieces.push(isDue ? piece : await untilAborted(copy(piece), signal));
        tables.set(id, pieces);
      }
      if (!isDue) continue;
      yield joined();
      for (const spool of spools.splice(0)) spool.close();
    }
    if (held.length === 0) return;
    for (const id of unfinished) tables.set(id, tables.get(id) ?? []);
    yield joined();
  } finally {
    for (const spool of spools) spool.close();
  }
}

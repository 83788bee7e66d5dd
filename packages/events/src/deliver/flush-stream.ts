import type { PipelineError } from "@segmentstream/errors";
import type { WaitOptions, Warehouse } from "@segmentstream/warehouse";
import { newestOf } from "../contract/additive.js";
import { inBronze } from "../contract/declared.js";
import { rawTableName, viewName } from "../contract/names.js";
import type { StreamsPlace } from "../place.js";
import { storeFailed } from "../store/files.js";
import type { StreamStore } from "../store/stream-store.js";
import { type Delivery, fingerprintsOf } from "./delivery.js";
import { type Drained, drainLog, retrySetAside } from "./drain-log.js";
import { pruneLedger } from "./prune-ledger.js";
import { RawTable } from "./raw-table.js";
import { historyTable } from "./shared-history.js";
import { publishViews } from "./views.js";

export interface Flush extends Omit<WaitOptions, "holder">, Pick<StreamsPlace, "retention"> {
  readonly warehouse: Warehouse;
  readonly stateDir: string;
  readonly retentionDays: number | null;
  /** Whether to try again the events that the warehouse once refused. */
  readonly retries: boolean;
  readonly warn: (problem: PipelineError) => void;
}

/** Brings a stream's table and views up to date with its log. The warehouse is held only meanwhile. */
export async function flushStream(store: StreamStore, flush: Flush): Promise<Drained> {
  const { warehouse, stateDir, waitMs, onWait, warn, signal = new AbortController().signal } = flush;
  const history = store.history();
  const raw = inBronze(warehouse, rawTableName(store.key));
  const views = newestOf(history).map(({ name }) => inBronze(warehouse, viewName(store.key, name)));
  const waiting = { holder: `the delivery of stream "${store.key}"`, waitMs, onWait, signal };

  const handle = await warehouse.open({ ...waiting, access: "write", brief: true, stateDir });
  try {
    const { token, release } = await handle.lease([raw, historyTable(warehouse), ...views], waiting);
    try {
      const records = await handle.ledger([raw, ...views]);
      const delivery: Delivery = { store, warehouse, handle, raw, records, token, signal, warn };
      const [published] = await fingerprintsOf(delivery, [raw]);
      const table = await RawTable.open(delivery);
      const retried = flush.retries ? await retrySetAside(delivery, table) : 0;
      const { delivered, setAside } = await drainLog(delivery, table);
      // A pipeline can read a stream that has had no event yet.
      if (published === undefined && delivered + retried === 0) await table.append([], new Map());
      if (flush.retentionDays !== null) await table.expire(flush.retentionDays, Date.now());
      await publishViews(delivery, history);
      if (published !== undefined) await pruneLedger(delivery, flush.retention?.ledger);
      return { delivered: delivered + retried, setAside };
    } finally {
      await release();
    }
  } catch (error) {
    throw (error as NodeJS.ErrnoException)?.syscall ? storeFailed(store.log, error) : error;
  } finally {
    await handle.close();
  }
}

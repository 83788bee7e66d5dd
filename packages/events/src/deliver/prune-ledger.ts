import { randomUUID } from "node:crypto";
import { PipelineError } from "@segmentstream/errors";
import { type Duration, toMilliseconds } from "@segmentstream/runtime";
import { DAY_MS } from "@segmentstream/schema/internal";
import { LEDGER_PRUNING } from "@segmentstream/warehouse/internal";
import { type Delivery, writerOf } from "./delivery.js";

/** The day on which this process last pruned each stream, by its log. */
const prunedOn = new Map<string, number>();

/** Deletes the ledger's old rows about a stream's deliveries, once a day. Its stored position keeps one from being repeated. */
export async function pruneLedger(delivery: Delivery, kept: Duration | "forever" = LEDGER_PRUNING.kept): Promise<void> {
  const { store, handle, raw, token, warn } = delivery;
  const today = Math.floor(Date.now() / DAY_MS);
  if (kept === "forever" || prunedOn.get(store.log) === today) return;
  prunedOn.set(store.log, today);
  const before = new Date(Math.max(0, Date.now() - toMilliseconds(kept)));
  await handle
    .pruneLedger(
      { pipeline: writerOf(store.key), tables: [raw], before, mostRows: LEDGER_PRUNING.mostRows },
      { runId: randomUUID(), token },
    )
    .catch((error: unknown) => (PipelineError.is(error) ? warn(error) : Promise.reject(error)));
}

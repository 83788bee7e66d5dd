import { toMilliseconds } from "@segmentstream/runtime";
import { t } from "@segmentstream/schema";
import type { Warehouse, WarehouseHandle } from "@segmentstream/warehouse";
import { inBronze } from "./contract/declared.js";
import { rawTableName } from "./contract/names.js";
import { rawColumns } from "./contract/tables.js";
import { select } from "./deliver/delivery.js";
import { knownStreams, type StreamsPlace, type WaitingOptions } from "./place.js";
import type { Violation } from "./validate/fit-payload.js";

/** What a stream's raw table holds. Events that wait for delivery are not counted. */
export interface StreamActivity {
  readonly key: string;
  readonly events: number;
  readonly invalid: number;
  readonly lastReceivedAt: string | null;
  /** The newest 20 invalid events of the last 7 days. */
  readonly failures: readonly {
    readonly eventId: string;
    readonly eventType: string | null;
    readonly receivedAt: string;
    readonly errors: readonly Violation[];
  }[];
}

const MOST_FAILURES = 20;
const RECENT_MS = toMilliseconds("7d");

export async function readActivity(place: StreamsPlace, options: WaitingOptions): Promise<StreamActivity[]> {
  const { warehouse, stateDir } = place;
  const { wait = "30s", onWait, signal } = options;
  const holder = "a look at the event streams";
  const handle = await warehouse.open({
    access: "read",
    holder,
    stateDir,
    waitMs: toMilliseconds(wait),
    onWait,
    signal,
  });
  try {
    const all: StreamActivity[] = [];
    for (const { store } of knownStreams(place)) all.push(await activityOf(store.key, warehouse, handle, signal));
    return all;
  } finally {
    await handle.close();
  }
}

async function activityOf(
  key: string,
  warehouse: Warehouse,
  handle: WarehouseHandle,
  signal: AbortSignal | undefined,
): Promise<StreamActivity> {
  const [{ dialect }, raw] = [warehouse, inBronze(warehouse, rawTableName(key))];
  if (!(await handle.has(raw))) return { key, events: 0, invalid: 0, lastReceivedAt: null, failures: [] };
  const isInvalid = `validation_status = ${dialect.literal("invalid")}`;
  const [totals] = await select(
    { handle, signal },
    `select count(*) as events, count(case when ${isInvalid} then 1 end) as invalid, max(received_at) as newest from ${dialect.table(raw)}`,
    { events: t.int64(), invalid: t.int64(), newest: t.timestamp() },
  );
  const { event_id, event_type, received_at, validation_errors } = rawColumns();
  const columns = { event_id, event_type, received_at, validation_errors };
  const isRecent = `received_at >= ${dialect.literal(new Date(Date.now() - RECENT_MS))}`;
  const failures = await select(
    { handle, signal },
    `select ${Object.keys(columns).join(", ")} from ${dialect.table(raw)} where ${isInvalid} and ${isRecent} order by received_at desc limit ${MOST_FAILURES}`,
    columns,
  );
  return {
    key,
    events: Number(totals?.events),
    invalid: Number(totals?.invalid),
    lastReceivedAt: totals?.newest as string | null,
    failures: failures.map((row) => ({
      eventId: row.event_id as string,
      eventType: row.event_type as string | null,
      receivedAt: row.received_at as string,
      errors: row.validation_errors as Violation[],
    })),
  };
}

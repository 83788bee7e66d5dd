import { DAY_MS } from "@segmentstream/schema/internal";
import type { CommitSession } from "../contract/adapter.js";
import type { Change } from "../contract/change.js";
import { CLOCK_SKEW_MS, VALID_FROM, VALID_TO } from "../contract/ledger.js";
import { type Exchange, type Incoming, planExchange } from "./plan/exchange.js";
import { planHistory, planShiftedHistory, type Shift } from "./plan/history.js";
import { outdatedRows } from "./plan/outdated-rows.js";
import { inSlice } from "./slice.js";

/** Plans an exchange, and stores what it reads of the table before any row is removed. `old` selects the table's rows. */
export async function prepareExchange(
  session: CommitSession,
  change: Change,
  incoming: Incoming,
  old: string,
): Promise<Exchange> {
  const { dialect } = session;
  const { mode } = change;
  if (mode.kind === "history") {
    const shift = await shiftOfClock(session, change, mode.at, old);
    const { removes, adds } = shift
      ? planShiftedHistory(dialect, change, mode, incoming, old, shift)
      : planHistory(dialect, change, mode, incoming, old);
    return { removes, adds: `select * from ${await session.store(adds)}` };
  }
  if (mode.kind !== "merge" || !mode.cursor || incoming.rows === 0) return planExchange(dialect, change, incoming);
  const outdated = await session.store(outdatedRows(dialect, change, mode.key, mode.cursor, incoming, old));
  const isCurrent = `not exists (select 1 from ${outdated} as _ss_outdated where _ss_place = _ss_staged.${incoming.order})`;
  const sql = `(select * from (select * from ${incoming.sql}) as _ss_staged where ${isCurrent}) as _ss_current`;
  return planExchange(dialect, change, { ...incoming, sql });
}

/**
 * How to bring back the versions that a clock dated ahead, so that the newest began just before `at`. They must fit into the
 * time since the last version before them. If they do not, it is the present clock that is behind, and nothing is moved.
 */
async function shiftOfClock(session: CommitSession, change: Change, at: Date, old: string): Promise<Shift | undefined> {
  const { dialect } = session;
  const after = new Date(Math.max(+at, Date.now()) + CLOCK_SKEW_MS);
  const instants = [VALID_FROM, VALID_TO].map(
    (column) =>
      `select ${dialect.functions.epochMicros(column)} as _ss_at, ${column} > ${dialect.literal(after)} as _ss_ahead
       from (${old}) as _ss_old where ${inSlice(dialect, change)}`,
  );
  const [found] = await session.all(
    `select min(case when _ss_ahead then _ss_at end) as _ss_first, max(case when _ss_ahead then _ss_at end) as _ss_last,
       max(case when not _ss_ahead then _ss_at end) as _ss_before from (${instants.join(" union all ")}) as _ss_instants`,
  );
  const { _ss_first: first, _ss_last: last, _ss_before: before } = found as Record<string, bigint | null>;
  if (first == null || last == null) return undefined;
  const micros = last - BigInt(+at) * 1000n + 1n;
  return first - micros > (before ?? BigInt(+at - DAY_MS) * 1000n) ? { after, micros } : undefined;
}

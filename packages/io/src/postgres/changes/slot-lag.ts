import type { SlotLag } from "@segmentstream/core";
import type { Connect } from "../connect.js";

/** Of all our slots in the database, since one that no source follows any more is the one that fills the disk. */
export async function slotLags(connect: Connect, server: string, signal: AbortSignal): Promise<SlotLag[]> {
  const link = await connect(signal);
  const slots = await link
    .all(
      `select slot_name, (case when pg_is_in_recovery() then pg_last_wal_replay_lsn() else pg_current_wal_lsn() end
         - confirmed_flush_lsn)::text as bytes
       from pg_replication_slots
       where database = current_database() and starts_with(slot_name, 'segmentstream_') and not temporary
         and confirmed_flush_lsn is not null`,
    )
    .finally(() => link.close());
  return slots.map(({ slot_name, bytes }) => ({ server, slot: String(slot_name), lagBytes: Number(bytes) }));
}

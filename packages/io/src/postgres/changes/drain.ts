import type { Piece, ReaderContext } from "@segmentstream/core";
import { plural } from "@segmentstream/errors";
import { toMilliseconds } from "@segmentstream/runtime";
import type { PostgresLink } from "@segmentstream/warehouse/internal";
import { rowsOf } from "../read/table-rows.js";
import { Batch, Keys } from "./batch.js";
import type { Capture } from "./capture.js";
import { RELABELLED } from "./enums.js";
import { LargeValues } from "./large-values.js";
import { lsnOf, lsnText } from "./lsn.js";
import { Pgoutput } from "./pgoutput.js";
import type { State } from "./state.js";
import { inPartitions, REPARTITIONED, withChangesTo } from "./storage.js";
import { ChangeStream } from "./stream.js";

const COMMIT_BYTES = 32 << 20;

/**
 * A position after every transaction that has committed. The log's own end may not be on disk for many seconds, and
 * the server sends only what is: committing an empty message puts it there.
 */
async function present(link: PostgresLink): Promise<bigint> {
  await link.begin("set transaction read write; set local synchronous_commit = local");
  const [mark] = await link.all("select pg_logical_emit_message(true, 'segmentstream', '') as lsn");
  await link.commit();
  return lsnOf(mark?.lsn);
}

/**
 * Gives the changes from `state` to the present. A commit holds whole transactions, and is acknowledged once it is made.
 * If they turn out to leave a gap, it stops and returns why.
 */
export async function* drain(
  capture: Capture,
  state: State,
  context: ReaderContext,
): AsyncGenerator<Piece, string | undefined> {
  const { link, replication, slot, table, tableRead, enums, settings } = capture;
  const { commitRows = 50_000, commitEvery = "10s" } = settings;
  const commitEveryMs = toMilliseconds(commitEvery);
  const keys = new Keys(context.roles.key, tableRead.maker, context.schema);
  const large = new LargeValues(link, tableRead, keys, context, lsnOf(state.doubtfulUntil));
  let goal = await present(link);

  let [position, committed] = [lsnOf(state.lsn), lsnOf(state.lsn)];
  let batch = new Batch(keys);
  let { storage } = state;
  /** The transaction whose changes are coming. */
  let xid: number | undefined;
  /** Whether the open commit has been given rows already, which the warehouse cannot be asked for. */
  let isBegun = false;
  /** When the first change of the open commit came. */
  let since: number | undefined;
  const isFull = (times: number) => batch.changes >= commitRows * times || batch.bytes >= COMMIT_BYTES * times;
  const isDue = () => isBegun || isFull(1) || (since !== undefined && performance.now() - since >= commitEveryMs);
  function flush(): Piece {
    const full = batch;
    batch = new Batch(keys);
    const rows = large.rowsOf(full, isBegun || full.isTruncated ? undefined : committed);
    return { data: { rows }, replacesAll: full.isTruncated };
  }

  /**
   * New partitions are copied after the changes that came before them, such as the deletion of their rows from a default
   * partition. The changes made during the copy follow it, so that the table ends as it was at one moment.
   */
  async function* copyPartitions(ids: readonly string[]): AsyncGenerator<Piece> {
    context.log(`Copying ${plural(ids.length, "new partition")} of ${table.label}.`);
    yield flush();
    yield { data: { rows: rowsOf(link, tableRead, [await inPartitions(link, ids)]) } };
    [storage, isBegun] = [{ ...storage, uncopied: [] }, true];
    goal = await present(link);
    large.doubtfulUntil = goal;
  }

  const stream = new ChangeStream(
    replication,
    slot.name,
    position,
    new Pgoutput(table, tableRead.maker.names, keys.names),
  );
  try {
    for (let isChecked = false; ; isChecked = true) {
      const messages = await stream.take();
      if (!isChecked) await slot.requireAt(committed);
      for (const message of messages) {
        if (message.kind === "begin") {
          if (message.lsn < goal) xid = message.xid;
          else position = goal;
        } else if (message.kind === "commit") [xid, position] = [undefined, message.lsn];
        else if (message.kind === "progress") {
          if (xid === undefined && message.lsn > position) position = message.lsn;
        } else if (message.kind === "partition") {
          const changed = withChangesTo(storage, message.id);
          if (!changed) return REPARTITIONED;
          storage = changed;
        } else {
          since ??= performance.now();
          if (message.kind === "truncate") batch.truncate();
          else batch.apply(message, xid as number);
        }

        if (xid !== undefined) {
          // A transaction of any size passes through bounded memory, in several pieces of one commit.
          if (!isFull(2)) continue;
          if (await enums.areOutdatedIn(batch)) return RELABELLED;
          yield flush();
          isBegun = true;
        } else if (position >= goal && storage.uncopied?.length) {
          if (await enums.areOutdatedIn(batch)) return RELABELLED;
          yield* copyPartitions(storage.uncopied);
          // The transaction that lay past the earlier goal is now wanted.
          if (message.kind === "begin") xid = message.xid;
        } else if (position >= goal || isDue()) {
          if (await enums.areOutdatedIn(batch)) return RELABELLED;
          yield {
            ...flush(),
            checkpoint: () => ({
              ...state,
              owner: capture.owner,
              storage: position >= goal ? { ...storage, suspects: [] } : storage,
              labels: enums.labels,
              lsn: lsnText(position),
              doubtfulUntil: lsnText(large.doubtfulUntil),
            }),
            committed: async () => stream.acknowledge(position),
          };
          if (position >= goal) return undefined;
          [committed, isBegun, since] = [position, false, undefined];
        }
      }
    }
  } finally {
    await stream.close();
  }
}

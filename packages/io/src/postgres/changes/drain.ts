import type { Batch } from "@segmentstream/core";
import { toMilliseconds } from "@segmentstream/runtime";
import type { PostgresLink } from "@segmentstream/warehouse/internal";
import type { Capture } from "./capture.js";
import { lsnOf } from "./lsn.js";
import { Pgoutput } from "./pgoutput.js";
import type { Resumption } from "./resumption.js";
import { type Snapshot, temporarySnapshot } from "./snapshot.js";
import { Spool } from "./spool.js";
import { ChangeStream } from "./stream.js";
import { TableChanges } from "./table-changes.js";

const COMMIT_BYTES = 32 << 20;

/** The other tables of a capture, which are read from a snapshot. */
export interface Copies {
  readonly snapshot: Snapshot;
  readonly tables: Batch["tables"];
}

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

const least = (positions: readonly bigint[]): bigint => positions.toSorted((a, b) => Number(a - b))[0] as bigint;

/**
 * Gives the tables' changes up to the present, or up to the snapshot of `copies` and in one commit with those. A commit holds
 * whole transactions, and is acknowledged once it is made. Throws `Restart` if the changes turn out to leave a gap.
 */
export async function* drain(
  capture: Capture,
  resumptions: readonly Resumption[],
  copies?: Copies,
): AsyncGenerator<Batch> {
  const { link, replication, slot, settings, hasAllTables } = capture;
  const { commitRows = 50_000, commitEvery = "10s" } = settings;
  const commitEveryMs = toMilliseconds(commitEvery);
  const tables = resumptions.map((resumption) => new TableChanges(capture, resumption));
  const byOid = new Map(tables.map((table) => [table.subscription.oid, table]));
  const spool = new Spool();
  const start = least(tables.map(({ lsn }) => lsn));

  let snapshot = copies?.snapshot;
  let goal = snapshot?.lsn ?? (await present(link));
  let position = start;
  /** The transaction whose changes are coming. */
  let xid: number | undefined;
  /** Of the changes in memory. */
  let [count, bytes] = [0, 0];
  /** When the first change of the open commit came. */
  let since: number | undefined;
  let hasSpooled = false;
  const isFull = (times: number) => count >= commitRows * times || bytes >= COMMIT_BYTES * times;
  const isDue = () => hasSpooled || isFull(1) || (since !== undefined && performance.now() - since >= commitEveryMs);
  // A check that refused an earlier commit would refuse it in every run, and never see the change that mends it.
  const isChecked = capture.tables.some(({ context }) => context.isChecked);
  // A table that a run has copied alone is ahead of the others, and a snapshot is at the goal.
  const wouldAgree = () => !snapshot && tables.every((table) => table.lsn <= position && !table.hasUncopied);

  async function seal(into?: Spool): Promise<void> {
    for (const table of tables) await table.seal(into);
    [count, bytes, hasSpooled] = [0, 0, hasSpooled || into !== undefined];
  }

  /** Reads from the source what the changes lack. Gives false if the goal had to move for that. */
  async function complete(): Promise<boolean> {
    await seal();
    for (const table of tables.filter(({ hasUncopied }) => hasUncopied)) {
      await table.copyPartitions(snapshot?.link ?? link, spool, commitRows);
      if (snapshot) continue;
      // The changes made during the copy follow it, so that the table ends as it was at one moment.
      goal = await present(link);
      table.doubtUntil(goal);
      return false;
    }
    // A row as it is now would be ahead of the other tables.
    if (snapshot || tables.length === 1 || !tables.some(({ needsOrigin }) => needsOrigin)) return true;
    snapshot = await temporarySnapshot(capture);
    goal = snapshot.lsn;
    return false;
  }

  const pgoutput = new Pgoutput(tables.map(({ subscription }) => subscription));
  const stream = new ChangeStream(replication, slot.name, start, capture.position as bigint, pgoutput);
  try {
    let hasBegun = false;
    for await (const messages of stream.pages()) {
      if (!hasBegun) await slot.requireAt(start);
      hasBegun = true;
      for (const message of messages) {
        if (message.kind === "begin") {
          if (message.lsn < goal) xid = message.xid;
          else position = goal;
        } else if (message.kind === "commit") [xid, position] = [undefined, message.lsn];
        else if (message.kind === "progress") {
          if (xid === undefined && message.lsn > position) position = least([message.lsn, goal]);
        } else {
          byOid.get(message.oid)?.take(message, xid as number);
          if (message.kind !== "partition") [count, since] = [count + 1, since ?? performance.now()];
          if (message.kind === "row") bytes += message.bytes;
        }

        if (xid !== undefined || (position < goal && (isChecked || !isDue() || !wouldAgree()))) {
          // A commit of any size passes through bounded memory.
          if (isFull(2)) await seal(spool);
          continue;
        }
        if (!(await complete())) {
          // The transaction that lay past the earlier goal is now wanted.
          if (message.kind === "begin") xid = message.xid;
          continue;
        }
        const isLast = position >= goal;
        const origin = { link: snapshot?.link ?? link, isExact: snapshot !== undefined };
        // An idle table's position is stored once, at the end.
        const given = tables.filter((table) => isLast || table.hasChanges);
        yield {
          tables: new Map([
            ...given.map((table) => [table.id, [table.piece(position, origin, isLast)]] as const),
            ...(copies?.tables ?? []),
          ]),
          hasMore: !isLast,
          async committed() {
            if (hasAllTables) stream.acknowledge(least(tables.map(({ lsn }) => lsn)));
          },
        };
        if (isLast) return;
        spool.clear();
        [hasSpooled, since] = [false, undefined];
      }
    }
  } finally {
    spool.clear();
    await stream.close();
  }
}

import type { Piece, ReaderContext } from "@segmentstream/core";
import { listNames } from "@segmentstream/errors";
import { postgresDialect } from "@segmentstream/warehouse/internal";
import { remedied } from "../errors.js";
import { rowsOf } from "../read/table-rows.js";
import type { Capture } from "./capture.js";
import { howToDrop, Slot } from "./slot.js";
import { firstState } from "./state.js";
import { storageOf } from "./storage.js";
import { treeOf } from "./suitability.js";
import { requireUniqueKey } from "./unique-key.js";

const UNDO_MS = 5000;
const MORE_SLOTS =
  "Each captured table takes a slot. Raise max_replication_slots and restart the server, or drop a slot in pg_replication_slots that nothing reads any more.";

/** Makes the slot, and opens a transaction that sees exactly what came before its first change. Gives that position. */
async function handOff({ link, replication, slot, table }: Capture): Promise<string> {
  for (;;) {
    const [made] = await replication
      .all(`CREATE_REPLICATION_SLOT ${slot.name} LOGICAL pgoutput EXPORT_SNAPSHOT`)
      .catch(remedied("53400", MORE_SLOTS));
    await link.begin(
      `set transaction isolation level repeatable read, read only;
       set transaction snapshot ${postgresDialect.literal(made?.snapshot_name)}; select from ${table.sql} limit 0`,
    );
    // A table that was rewritten before that statement locked it looks empty to the snapshot.
    const rewritten = `select from pg_class where oid in (${treeOf(table)}) and relfilenode <> pg_relation_filenode(oid)`;
    if ((await link.run(rewritten)) === 0) return made?.consistent_point as string;
    await link.commit();
    await slot.drop();
  }
}

/** Copies the whole table in place of any earlier rows. If that is not committed, it leaves nothing on the source. */
export async function* snapshot(capture: Capture, context: ReaderContext): AsyncGenerator<Piece> {
  const { connect, link, replication, slot, owner, table, suitable, tableRead } = capture;
  const { log, roles } = context;
  if (!suitable.isUnique) {
    log.warn(
      `No index keeps ${listNames(roles.key)} unique in ${table.label}. If two rows come to share a key, even within a statement, the copy loses one.`,
    );
  }
  const needsPublication = (await slot.publication(suitable.isPartitioned)) === undefined;
  await slot.drop();
  if (needsPublication) {
    await slot.publish();
    await slot.recordOwner(owner);
  }

  let isCommitted = false;
  try {
    log(`Making the replication slot ${slot.name}, which waits for the server's open transactions to end.`);
    const lsn = await handOff(capture);
    const [storage, { labels }] = [await storageOf(link, table, tableRead.maker.names), capture.enums];
    const state = firstState({ slot: slot.name, owner, layout: await capture.layout(), storage, labels, lsn });
    yield {
      data: { rows: rowsOf(link, tableRead) },
      replacesAll: true,
      distinct: await requireUniqueKey(capture, context),
      checkpoint: () => state,
      async committed() {
        isCommitted = true;
        log(
          `Postgres now keeps its log until this source has read it. To end that, run there: ${howToDrop(slot.name)}`,
        );
      },
    };
  } finally {
    if (!isCommitted) {
      // Either connection may be busy, lost or cancelled.
      await Promise.allSettled([link.close(), replication.close()]);
      await undo().catch(() =>
        log.warn(`A slot may be left, which makes Postgres keep its log: ${howToDrop(slot.name)}`),
      );
    }
  }

  async function undo(): Promise<void> {
    const signal = AbortSignal.timeout(UNDO_MS);
    const other = await connect(signal);
    try {
      await new Slot(other, slot.name, table, signal).drop();
      if (needsPublication) await other.run(`begin read write; drop publication ${slot.name}; commit`);
    } finally {
      await other.close();
    }
  }
}

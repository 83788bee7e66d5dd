import type { Batch, Piece } from "@segmentstream/core";
import { listNames } from "@segmentstream/errors";
import type { PostgresLink } from "@segmentstream/warehouse/internal";
import { tablePiece } from "../database/read-tables.js";
import type { Capture } from "./capture.js";
import { type CapturedTable, isFollowed } from "./captured-table.js";
import { lsnText } from "./lsn.js";
import { layoutOf } from "./resumption.js";
import type { Snapshot } from "./snapshot.js";
import { firstState, UNFOLLOWED } from "./state.js";
import { storageOf } from "./storage.js";
import { requireUniqueKey } from "./unique-key.js";

/** The tables that are not followed, as the open transaction sees them. */
export async function copyUnfollowed(link: PostgresLink, capture: Capture): Promise<Map<string, Piece[]>> {
  const pieces = new Map<string, Piece[]>();
  for (const captured of capture.tables.filter((table) => !isFollowed(table)))
    pieces.set(captured.id, [await capture.about(captured.context, unfollowedCopy(link, capture, captured))]);
  return pieces;
}

/** Those, and the `fresh` ones, which are followed from this snapshot on. */
export async function copyTables(
  snapshot: Snapshot,
  capture: Capture,
  fresh: readonly CapturedTable[],
): Promise<Batch["tables"]> {
  const pieces = await copyUnfollowed(snapshot.link, capture);
  for (const captured of fresh)
    pieces.set(captured.id, [await capture.about(captured.context, firstCopy(snapshot, capture, captured))]);
  return pieces;
}

/** All the rows of a table in the open snapshot, in place of any earlier ones. */
async function wholePiece(link: PostgresLink, { settings }: Capture, captured: CapturedTable): Promise<Piece> {
  const { table, context } = captured;
  const piece = await tablePiece(link, table, settings, context);
  const distinct = context.roles.key.length > 0 && (await requireUniqueKey(link, captured));
  return { ...piece, replacesAll: true, distinct };
}

/** The copy from which a table is followed. */
async function firstCopy({ link, lsn }: Snapshot, capture: Capture, captured: CapturedTable): Promise<Piece> {
  const { table, names, facts, enums, context } = captured;
  if (!facts.isUnique) {
    context.log.warn(
      `No index keeps ${listNames(context.roles.key)} unique in ${table.label}. If two rows come to share a key, even within a statement, the copy loses one.`,
    );
  }
  const gone = Object.keys(context.schema).filter((name) => !names.includes(name));
  if (gone.length > 0)
    context.log.warn(`${table.label} no longer has ${listNames(gone)}, so that is null in every row.`);
  const state = firstState({
    slot: capture.slot.name,
    owner: capture.owner,
    layout: layoutOf(capture, captured),
    hasAllColumns: Boolean(context.evolve),
    storage: await storageOf(link, table, names),
    labels: enums.labels,
    lsn: lsnText(lsn),
  });
  return { ...(await wholePiece(link, capture, captured)), checkpoint: () => state };
}

/** The rows of a table that is not followed: those past its cursor, or else all. */
async function unfollowedCopy(link: PostgresLink, capture: Capture, captured: CapturedTable): Promise<Piece> {
  const { table, obstacle, context } = captured;
  if (context.cursor) return tablePiece(link, table, capture.settings, context);
  const why = obstacle
    ? `${obstacle.message} ${obstacle.remedy}`
    : "Its source is not incremental. Add incremental() to its override, to follow its changes.";
  context.log(`Copying all of ${table.label}, as every run does. ${why}`);
  return { ...(await wholePiece(link, capture, captured)), checkpoint: () => UNFOLLOWED };
}

// A transaction that is open during a read may commit rows below the cursor. So it is remembered with the value from which
// that read began, and the first read after its end goes back there. This holds for any cursor that grows with time.

import type { CursorProgress, ReaderContext } from "@segmentstream/core";
import { requireKnownFormat } from "@segmentstream/errors/internal";
import type { ColumnType } from "@segmentstream/schema";
import type { PostgresLink } from "@segmentstream/warehouse/internal";
import { isOfSession, openTransactions } from "./open-transactions.js";

const FORMAT = 1;

/** An exact value of the cursor, as text. Null lies before all. */
export type Bound = string | null;

/** What is stored beside the cursor. */
type Kept = {
  readonly postgres: number;
  /** The cursor's column and kind of type. */
  readonly cursor: string;
  /** A transaction that is not in `open` began after this value was committed. Absent if none could be found. */
  readonly settled?: Bound;
  /** The least value that each open transaction may write, by its id. */
  readonly open: Record<string, Bound>;
};

function earliest(type: ColumnType, bounds: readonly Bound[]): Bound {
  const isBefore = (a: string, b: string) =>
    type.kind.startsWith("int") ? BigInt(a) < BigInt(b) : Buffer.compare(Buffer.from(a), Buffer.from(b)) < 0;
  return bounds.reduce((a, b) => (a === null || (b !== null && isBefore(a, b)) ? a : b));
}

function keptFor(cursor: string, { kept }: CursorProgress): Kept | undefined {
  const found = kept as Kept | undefined;
  if (found?.postgres === undefined) return undefined;
  requireKnownFormat("What is stored with its cursor", found.postgres, FORMAT);
  return found.cursor === cursor ? found : undefined;
}

/**
 * Where this read must begin. Its statement must follow this call, so that it sees every transaction that is not kept as
 * open. `greatestFrom` gives a value that has been committed, or undefined if it cannot tell.
 */
export async function startOfRead(
  link: PostgresLink,
  { type, start }: NonNullable<ReaderContext["cursor"]>,
  progress: CursorProgress,
  { roles, log, signal }: ReaderContext,
  greatestFrom: (start: Bound) => Promise<Bound | undefined>,
): Promise<Bound> {
  const cursor = `${roles.cursor} ${type.kind.replace(/\d+$/, "")}`;
  const kept = keptFor(cursor, progress);
  const known = new Map(Object.entries(kept?.open ?? {}));
  const own = start === undefined ? null : String(start);
  const usual = kept?.settled === undefined ? own : earliest(type, [own, kept.settled]);

  const settled = await greatestFrom(usual);
  const open = new Set(await openTransactions(link, new Set(known.keys()), { waits: settled !== undefined, signal }));
  const ended = [...known].filter(([id]) => !open.has(id));
  const earliestOf = (some: typeof ended) => earliest(type, [usual, ...some.map(([, bound]) => bound)]);
  // A session's transaction that seems to have ended may only have been prepared.
  const ofPrepared = earliestOf(ended.filter(([id]) => isOfSession(id)));
  const boundOf = (id: string) => (known.has(id) ? (known.get(id) as Bound) : isOfSession(id) ? usual : ofPrepared);
  const next: Kept = {
    postgres: FORMAT,
    cursor,
    ...(settled !== undefined && { settled }),
    open: Object.fromEntries([...open].map((id) => [id, boundOf(id)])),
  };
  progress.keep(next);

  const from = earliestOf(ended);
  if (from !== usual)
    log(`Reading again from ${from ?? "the beginning"}, since a transaction that was open during that read has ended.`);
  return from;
}

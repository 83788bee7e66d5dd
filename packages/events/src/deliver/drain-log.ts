import { readFileSync, rmSync } from "node:fs";
import { readFile, rm } from "node:fs/promises";
import { basename, join } from "node:path";
import { messageOf, PipelineError, plural, preview } from "@segmentstream/errors";
import { decodeRecord, type Extent, scanRecords } from "../log/records.js";
import { listSegments, type Segment, sealSegments } from "../log/segments.js";
import { writeDurably } from "../store/files.js";
import type { Delivery } from "./delivery.js";
import type { RawTable } from "./raw-table.js";

/** What one commit takes at most, unless a single segment is larger. */
const BATCH_BYTES = 24 * 1024 * 1024;
const BATCH_SEGMENTS = 50;

/** The warehouse's ways of refusing a row, as opposed to being out of order. */
const ABOUT_ROWS = ["invalid_value", "query_failed"];

interface Entry extends Extent {
  readonly segment: Segment;
  readonly bytes: Buffer;
}

export interface Drained {
  delivered: number;
  setAside: number;
}

/** Delivers all that the log holds now, and deletes each segment once its last event is in the warehouse. */
export async function drainLog(delivery: Delivery, table: RawTable): Promise<Drained> {
  const drained = { delivered: 0, setAside: 0 };
  for (const batch of batchesOf(sealSegments(delivery.store.log))) {
    const entries: Entry[][] = [];
    for (const segment of batch)
      entries.push(entriesOf(delivery, segment, await readFile(segment.path), table.positionIn(segment.id)));
    await deliver(delivery, table, entries.flat(), drained);
    for (const { path } of batch) await rm(path, { force: true });
  }
  return drained;
}

function* batchesOf(segments: readonly Segment[]): Generator<Segment[]> {
  let [batch, bytes] = [[] as Segment[], 0];
  for (const segment of segments) {
    if (batch.length >= BATCH_SEGMENTS || (batch.length > 0 && bytes + segment.bytes > BATCH_BYTES)) {
      yield batch;
      [batch, bytes] = [[], 0];
    }
    batch.push(segment);
    bytes += segment.bytes;
  }
  if (batch.length > 0) yield batch;
}

function entriesOf({ store, warn }: Delivery, segment: Segment, bytes: Buffer, position: number): Entry[] {
  const { records, damagedBytes } = scanRecords(bytes);
  if (damagedBytes > 0) {
    const file = join(store.damaged, basename(segment.path));
    writeDurably(store.stateDir, file, bytes);
    warn(
      new PipelineError({
        code: "damaged_log",
        subject: { stream: store.key, file },
        message: `The log of stream "${store.key}" has ${plural(damagedBytes, "damaged byte")}. The events around them are delivered.`,
        remedy: `Check the disk. A copy is kept in ${file}.`,
      }),
    );
  }
  return records.filter(({ start }) => start >= position).map(({ start, end }) => ({ start, end, segment, bytes }));
}

/** If the warehouse refuses the events, halves them until it is down to the one at fault. */
async function deliver(
  delivery: Delivery,
  table: RawTable,
  entries: readonly Entry[],
  drained: Drained,
): Promise<void> {
  if (entries.length === 0) return;
  const reached = new Map<string, number>();
  for (const { segment, end } of entries) reached.set(segment.id, end);
  function* events() {
    for (const entry of entries) yield decodeRecord(entry.bytes, entry);
  }
  try {
    await table.append(events(), reached);
    drained.delivered += entries.length;
  } catch (error) {
    if (!isRefusal(error)) throw error;
    if (entries.length === 1) {
      await setAside(delivery, entries[0] as Entry, error, () => table.append([], reached));
      drained.setAside++;
      return;
    }
    const half = entries.length >> 1;
    await deliver(delivery, table, entries.slice(0, half), drained);
    await deliver(delivery, table, entries.slice(half), drained);
  }
}

const isRefusal = (error: unknown): boolean =>
  PipelineError.is(error) && !error.transient && ABOUT_ROWS.includes(error.code);

/** The event has a file of its own before `skip` moves the position past it. */
async function setAside(
  { store, warn }: Delivery,
  entry: Entry,
  cause: unknown,
  skip: () => Promise<void>,
): Promise<void> {
  const { segment, bytes, start, end } = entry;
  const name = basename(segment.path).replace(".", `${start.toString(16).padStart(8, "0")}.`);
  const file = join(store.setAside, name);
  writeDurably(store.stateDir, file, bytes.subarray(start, end));
  await skip();
  warn(
    new PipelineError({
      code: "event_set_aside",
      subject: { stream: store.key, file },
      message: `The warehouse refused event ${preview(decodeRecord(bytes, entry).id)} of stream "${store.key}": ${messageOf(cause)}`,
      remedy: `It is kept in ${file}. Remove the cause, and segmentstream events flush tries it again.`,
      cause,
    }),
  );
}

/** Offers the warehouse each event that it once refused. Gives how many it took. */
export async function retrySetAside({ store }: Delivery, table: RawTable): Promise<number> {
  let delivered = 0;
  for (const { id, path } of listSegments(store.setAside)) {
    const bytes = readFileSync(path);
    const [record] = scanRecords(bytes).records;
    try {
      if (!record) continue;
      if (table.positionIn(id) === 0) await table.append([decodeRecord(bytes, record)], new Map([[id, record.end]]));
      rmSync(path);
      delivered++;
    } catch (error) {
      if (!isRefusal(error)) throw error;
    }
  }
  return delivered;
}

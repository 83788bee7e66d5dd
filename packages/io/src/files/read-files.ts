import type { Piece } from "@segmentstream/core";
import { isPackaging, readableFormat, SCANS, storedFormat } from "./formats.js";
import { HEAD_START_BYTES } from "./json/json-profile.js";
import { type LocalFile, listedFileOf } from "./local-file.js";
import type { ReadSession } from "./read-session.js";
import { runsOf } from "./scan.js";
import { type Labels, scanPieces } from "./scan-pieces.js";
import { unpack } from "./unpack.js";

// Small files share a statement. These bound the downloads and scratch copies that exist at once.
const BATCH_FILES = 1000;
const BATCH_BYTES = 32 * 2 ** 20;

/**
 * The rows of local files, in the order given, for one commit. With `labels`, each file is a piece of its own.
 *
 * Filtering out bad records takes several times as long as loading, so files are taken to be clean until one proves not to be.
 */
export async function* readFiles(
  files: readonly LocalFile[],
  session: ReadSession,
  labels?: Labels,
): AsyncGenerator<Piece> {
  const runs = runsOf(files, (file) => storedFormat(file, session.options));
  const batches = runs.flatMap((run) => [...batchesOf(run)]);
  let clean = 0;
  async function* pieces(isCareful: boolean): AsyncGenerator<Piece> {
    session.deadLetterOrder.clear();
    if (session.currentSchema) {
      // They hold still only once a commit has begun, which takes a piece.
      yield { data: { rows: [] } };
      session.schema = session.currentSchema();
    }
    for (const [index, batch] of batches.entries()) {
      session.filtersBadRecords = isCareful && index >= clean;
      for (const file of batch) if (session.survey?.failures.has(file)) throw session.survey.failures.get(file);
      await session.fetch(batch);
      const isPacked = isPackaging(storedFormat(batch[0] as LocalFile, session.options));
      yield* (isPacked ? packedPieces : piecesOf)(batch, session, labels);
      if (!isCareful) clean++;
    }
  }
  // A shape that takes the whole run cannot start over.
  if (!session.raw) {
    session.isOptimistic = suitsOptimisticLoad(files, session);
    const isLoaded = (session.isOptimistic || session.mayReject) && (yield* tentatively(pieces(false)));
    session.isOptimistic = false;
    if (isLoaded) return;
  }
  yield* pieces(session.mayReject);
}

/** Of files that have one format. */
async function* piecesOf(files: readonly LocalFile[], session: ReadSession, labels?: Labels): AsyncGenerator<Piece> {
  session.next = files[0];
  try {
    const scans = await SCANS[readableFormat(files[0] as LocalFile, session.options)](files, session);
    for (const scan of scans) yield* scanPieces(scan, session, labels);
  } finally {
    session.scratch.clear();
  }
}

/** Of archives or workbooks. Their members and sheets are unpacked a batch at a time, and have their file's labels. */
async function* packedPieces(
  files: readonly LocalFile[],
  session: ReadSession,
  labels?: Labels,
): AsyncGenerator<Piece> {
  const batch: LocalFile[] = [];
  let bytes = 0;
  async function* flush(): AsyncGenerator<Piece> {
    for (const run of runsOf(batch.splice(0), (part) => readableFormat(part, session.options)))
      yield* piecesOf(run, session, labels && ((part) => labels(listedFileOf(part))));
    bytes = 0;
    session.unpacked.release();
  }
  for (const file of files) {
    let isEmpty = true;
    for await (const part of unpack(file, session)) {
      isEmpty = false;
      bytes += part.size;
      if (batch.push(part) === BATCH_FILES || bytes > BATCH_BYTES) yield* flush();
    }
    // It replaces the rows that the file had before.
    if (isEmpty && labels) yield { ...labels(file), data: { rows: [] } };
  }
  yield* flush();
}

/** Only for a lone file, since starting over would read any others again too. */
function suitsOptimisticLoad([file, ...others]: readonly LocalFile[], { options, mayReject }: ReadSession): boolean {
  if (!file || others.length > 0 || mayReject || options.records !== undefined) return false;
  return file.size > HEAD_START_BYTES && storedFormat(file, options).startsWith("json");
}

/** Gives the pieces, and whether they all loaded. If not, everything since the last checkpoint has been discarded. */
export async function* tentatively(pieces: AsyncIterable<Piece>): AsyncGenerator<Piece, boolean> {
  let failed = false;
  const startOver = () => {
    failed = true;
  };
  try {
    for await (const piece of pieces) {
      yield { startOver, ...piece };
      if (failed) return false;
    }
    return true;
  } catch (error) {
    // Only a piece that fails can discard those before it.
    yield { data: { rows: { [Symbol.asyncIterator]: () => ({ next: () => Promise.reject(error) }) } }, startOver };
    return false;
  }
}

export function* batchesOf<File extends { readonly size: number }>(files: Iterable<File>): Generator<File[]> {
  let [batch, bytes] = [[] as File[], 0];
  for (const file of files) {
    if (batch.length === BATCH_FILES || (batch.length > 0 && bytes + file.size > BATCH_BYTES)) {
      yield batch;
      [batch, bytes] = [[], 0];
    }
    batch.push(file);
    bytes += file.size;
  }
  if (batch.length > 0) yield batch;
}

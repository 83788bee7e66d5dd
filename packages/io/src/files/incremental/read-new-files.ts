import { createHash } from "node:crypto";
import type { Piece, ReaderContext } from "@segmentstream/core";
import { plural } from "@segmentstream/errors";
import { sqlType } from "@segmentstream/warehouse/local";
import type { LocalFile } from "../local-file.js";
import { batchesOf, readFiles, tentatively } from "../read-files.js";
import type { ReadSession } from "../read-session.js";
import { FileList, type FoundFile } from "./file-list.js";

export interface ReadableFile extends FoundFile {
  readonly size: number;
  readonly local: LocalFile;
  /** Whether it still has the content that `digest` gave. */
  isUnchanged(): Promise<boolean>;
}

export interface ReadableFiles {
  /** The fixed part of the path. */
  readonly folder: string;
  readonly files: readonly ReadableFile[];
}

/** The files that are new or changed since `state`, each a piece that replaces its earlier rows. */
export async function* readNewFiles(
  { folder, files }: ReadableFiles,
  session: ReadSession,
  { state, log }: Pick<ReaderContext, "state" | "log">,
): AsyncGenerator<Piece> {
  const list = new FileList(state, folder, settingsOf(session));
  const checkpoint: Piece = { data: { rows: [] }, checkpoint: () => list.state() };
  await list.followMove(files);
  const due = await list.due(files);
  log(`New or changed: ${due.length} of ${plural(files.length, "file")}.`);

  /** A batch that fails is halved, so that every file before the bad one is kept. */
  async function* commit(batch: readonly ReadableFile[]): AsyncGenerator<Piece> {
    if (batch.length === 1) yield* pieces(batch);
    else if (!(yield* tentatively(pieces(batch)))) {
      yield* commit(batch.slice(0, batch.length >> 1));
      return yield* commit(batch.slice(batch.length >> 1));
    }
    for (const file of batch) {
      const isUnchanged = await file.isUnchanged();
      if (!isUnchanged) log.warn(`${file.key} changed while it was read. The next run will read it again.`);
      list.record(file, isUnchanged ? await file.digest() : null);
    }
    yield checkpoint;
  }

  async function* pieces(batch: readonly ReadableFile[]): AsyncGenerator<Piece> {
    const origins = new Map<LocalFile, string>();
    await session.fetch(batch.map(({ local }) => local));
    for (const file of batch) {
      // Before it is read, so that no change can fall between the two.
      await file.digest();
      origins.set(file.local, list.originOf(file));
    }
    yield* readFiles([...origins.keys()], session, (file) => ({ origin: origins.get(file) }));
  }

  for (const batch of batchesOf(due)) yield* commit(batch);
  // New stamps save the next run from reading the files to compare them.
  if (due.length === 0 && JSON.stringify(list.state()) !== JSON.stringify(state)) yield checkpoint;
}

/** A digest of all that decides which rows a file gives. */
function settingsOf({ options: { allowEmpty, ...options }, schema }: ReadSession): string {
  const columns = Object.entries(schema).map(([name, type]) => `${name} ${sqlType(type)}`);
  return createHash("sha256")
    .update(JSON.stringify([options, columns.sort()]))
    .digest("base64url");
}

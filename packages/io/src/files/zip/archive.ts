import { pipeline } from "node:stream";
import { crc32, createInflateRaw } from "node:zlib";
import { plural } from "@segmentstream/errors";
import { type Entry, getFileNameLowLevel, openPromise, type ZipFile } from "yauzl";
import { fileError, unreadable } from "../file-error.js";
import type { LocalFile } from "../local-file.js";

const MOST_ENTRIES = 100_000;
/** The library inflates 16 KiB at a time, and each is a trip to another thread. */
const CHUNK_BYTES = 2 ** 18;
const UTF8_NAME = 0x800;

export interface Member {
  readonly name: string;
  /** Unpacked, as the archive states it. Reading fails as soon as more comes. */
  readonly size: number;
  readonly entry: Entry;
}

/** An open zip file. No member's name ever becomes a path, so none can lead out of a folder. */
export class Archive {
  private constructor(
    readonly file: LocalFile,
    readonly members: readonly Member[],
    private readonly zip: ZipFile,
    private readonly signal: AbortSignal,
  ) {}

  static async open(file: LocalFile, signal: AbortSignal): Promise<Archive> {
    const zip = await openPromise(file.path, { autoClose: false, decodeStrings: false }).catch((error) => {
      throw unreadable(file, error);
    });
    const members: Member[] = [];
    try {
      if (zip.entryCount <= MOST_ENTRIES)
        for await (const entry of zip.eachEntry()) {
          signal.throwIfAborted();
          members.push({ name: nameOf(entry), size: entry.uncompressedSize, entry });
        }
    } catch (error) {
      zip.close();
      signal.throwIfAborted();
      throw unreadable(file, error);
    }
    if (zip.entryCount <= MOST_ENTRIES) return new Archive(file, members, zip, signal);
    zip.close();
    throw fileError(file, {
      code: "limit_exceeded",
      what: `it has ${plural(zip.entryCount, "member")}, and the limit is ${plural(MOST_ENTRIES, "member")}.`,
      remedy: "Unpack it, and read the files.",
    });
  }

  /** A member's content. It throws at the end if that is not what was packed. */
  async *read({ name, entry }: Member): AsyncGenerator<Buffer> {
    const member = { name: `${this.file.name}/${name}` };
    if (!entry.canDecodeFileData()) {
      throw fileError(member, {
        code: "unreadable_file",
        what: entry.isEncrypted()
          ? "it is encrypted."
          : `it is packed by method ${entry.compressionMethod}, and only Deflate is read.`,
        remedy: "Unpack the archive and read its files, or pack them again with Deflate and no password.",
      });
    }
    let [checksum, size] = [0, 0];
    try {
      const stored = await this.zip.openReadStreamPromise(entry, { decodeFileData: false });
      const content = entry.isCompressed()
        ? pipeline(stored, createInflateRaw({ chunkSize: CHUNK_BYTES }), () => {})
        : stored;
      for await (const chunk of content) {
        this.signal.throwIfAborted();
        size += chunk.length;
        if (size > entry.uncompressedSize) throw new Error("it has too many bytes for the size that it states");
        checksum = crc32(chunk, checksum);
        yield chunk;
      }
    } catch (error) {
      this.signal.throwIfAborted();
      throw unreadable(member, error);
    }
    if (checksum !== entry.crc32) throw unreadable(member, new Error("its checksum is wrong"));
  }

  close(): void {
    this.zip.close();
  }
}

/** macOS and Info-ZIP write UTF-8 without saying so. */
function nameOf({ generalPurposeBitFlag, fileNameRaw, extraFields, versionMadeBy }: Entry): string {
  const isFromUnix = [3, 19].includes(versionMadeBy >> 8);
  const flags = generalPurposeBitFlag | (isFromUnix ? UTF8_NAME : 0);
  return getFileNameLowLevel(flags, fileNameRaw, extraFields, false)
    .normalize()
    .replace(/^(\.?\/)+/, "");
}

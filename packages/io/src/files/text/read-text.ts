import { isUtf8 } from "node:buffer";
import { closeSync, createReadStream, openSync, readSync } from "node:fs";
import { pipeline } from "node:stream";
import { setImmediate } from "node:timers/promises";
import { createGunzip } from "node:zlib";
import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import { PipelineError } from "@segmentstream/errors";
import { fileError, unreadable } from "../file-error.js";
import type { LocalFile } from "../local-file.js";
import type { ReadSession } from "../read-session.js";
import { byteSet, countLines, endsOfSlices } from "./bytes.js";

const CHUNK_BYTES = 256 * 1024;
export const HEAD_BYTES = 200_000;
export const MAX_RECORD_BYTES = 16 * 2 ** 20;

/** A block ends only after one of these: never inside a character, a number, an escape or a CRLF. */
const ENDS_BLOCK = byteSet(/[^\d.eE+\-\\\r\x80-\xff]/);
const endsBlock = (byte: number): boolean => ENDS_BLOCK[byte] === 1;

/** A file's text as UTF-8: unzipped, decoded, and without a byte-order mark. */
export class Text {
  /** Whether the text is the file's own bytes, so that DuckDB can read it in place. Known once a block is read. */
  isVerbatim = true;
  /** The encoding that its byte-order mark names. */
  #marked: string | null = null;

  constructor(
    readonly file: LocalFile,
    private readonly session: ReadSession,
    private readonly encoding: string | undefined = file.sheet ? undefined : session.options.encoding,
  ) {}

  /** Each block is valid only until the next is asked for. */
  async *blocks(): AsyncGenerator<Buffer> {
    for await (const block of this.#uncheckedBlocks()) {
      if (!isUtf8(block)) throw this.encodingError(await this.#firstUndecodableLine());
      yield block;
    }
  }

  /** The text in short slices, each of which ends with a line where it can. */
  async *strings(): AsyncGenerator<string> {
    let unfinished = "";
    for await (const block of this.blocks()) {
      const [first, last] = [block.indexOf(10) + 1, block.lastIndexOf(10) + 1];
      if (first > 0) yield unfinished + block.toString("utf8", 0, first);
      const lines = block.subarray(first, last);
      for (const [start, end] of endsOfSlices(lines)) yield lines.toString("utf8", start, end);
      unfinished = (first > 0 ? "" : unfinished) + block.toString("utf8", last);
      if (unfinished.length < CHUNK_BYTES) continue;
      yield unfinished;
      unfinished = "";
    }
    yield unfinished;
  }

  encodingError(line?: number): PipelineError {
    return fileError(this.file, {
      code: "invalid_encoding",
      line,
      what: `it is not ${this.#marked ?? this.encoding ?? "UTF-8"} text.`,
      remedy:
        'Set encoding to how the file was saved, such as "windows-1252" or "utf-16le", or save it as UTF-8. For discover, that is --encoding.',
      option: "encoding",
    });
  }

  /** Its beginning. If that is all of it, a line end follows. */
  async head(): Promise<string> {
    let head = "";
    for await (const block of this.blocks()) {
      head += block.toString();
      if (head.length > HEAD_BYTES) return head;
    }
    return `${head}\n`;
  }

  /** The number of the first line that passes `test`. It is given at most the first block of a long line. */
  async findLine(test: (start: string) => boolean): Promise<number | undefined> {
    let [line, start] = [1, ""];
    for await (const block of this.#uncheckedBlocks()) {
      const parts = block.toString().split(/\r\n?|\n/);
      const unfinished = parts.pop() as string;
      for (const part of parts) {
        if (test(start + part)) return line;
        [line, start] = [line + 1, ""];
      }
      if (start.length < CHUNK_BYTES) start += unfinished;
    }
    return test(start) ? line : undefined;
  }

  async #firstUndecodableLine(): Promise<number> {
    let line = 1;
    for await (const block of this.#uncheckedBlocks()) {
      // Decoding replaces what is not UTF-8, so the bytes differ from there on.
      const end = isUtf8(block) ? undefined : Buffer.from(block.toString()).findIndex((byte, at) => byte !== block[at]);
      line += countLines(block.toString("utf8", 0, end));
      if (end !== undefined) break;
    }
    return line;
  }

  async *#uncheckedBlocks(): AsyncGenerator<Buffer> {
    let held: Buffer[] = [];
    let heldBytes = 0;
    let isFirst = true;
    for await (const chunk of this.#decoded()) {
      this.session.signal.throwIfAborted();
      // Without its byte-order mark, UTF-16 can be valid UTF-8 too. No first line has a zero byte.
      if (isFirst && /^[^\n]*\n?\0/.test(chunk.toString("utf8", 0, 1024))) throw this.encodingError();
      isFirst = false;
      const end = chunk.findLastIndex(endsBlock) + 1;
      if (end > 0) {
        // Only the seam is copied.
        const seam = heldBytes > 0 ? chunk.findIndex(endsBlock) + 1 : 0;
        if (seam > 0) yield Buffer.concat([...held, chunk.subarray(0, seam)]);
        yield chunk.subarray(seam, end);
        [held, heldBytes] = [[], 0];
      }
      held.push(Buffer.from(chunk.subarray(end)));
      heldBytes += chunk.length - end;
      if (heldBytes > MAX_RECORD_BYTES) throw recordTooLong(this.file);
    }
    if (heldBytes > 0) yield Buffer.concat(held);
  }

  async *#decoded(): AsyncGenerator<Buffer> {
    let decoder: InstanceType<typeof TextDecoder> | undefined;
    const decode = (chunk?: Buffer) => {
      try {
        // Without `stream`, Node 20 decodes windows-1252 as Latin-1, and loses the euro sign.
        return Buffer.from(decoder?.decode(chunk, { stream: chunk !== undefined }) ?? "");
      } catch {
        throw this.encodingError();
      }
    };
    try {
      for await (const chunk of this.#unzipped()) {
        const isFirst = !decoder;
        if (isFirst) this.#marked = getBOMEncoding(chunk);
        decoder ??= new TextDecoder(this.#marked ?? this.encoding, { fatal: true });
        this.isVerbatim &&= decoder.encoding === "utf-8" && !this.#marked;
        // DuckDB takes UTF-8, so that is only checked.
        if (decoder.encoding === "utf-8") yield chunk.subarray(isFirst && this.#marked ? 3 : 0);
        else yield decode(chunk);
      }
      yield decode();
    } catch (error) {
      throw PipelineError.is(error) ? error : unreadable(this.file, error);
    }
  }

  async *#unzipped(): AsyncGenerator<Buffer> {
    // Blocking reads into one buffer cost a fraction of a stream's, for large files and for many small ones.
    const buffer = Buffer.allocUnsafe(Math.min(CHUNK_BYTES, Math.max(this.file.size, 1024)));
    const descriptor = openSync(this.file.path, "r");
    try {
      let length = readSync(descriptor, buffer);
      if (length >= 2 && buffer.readUInt16BE() === 0x1f8b) {
        this.isVerbatim = false;
        return yield* pipeline(createReadStream(this.file.path), createGunzip({ chunkSize: CHUNK_BYTES }), () => {});
      }
      for (; length > 0; length = readSync(descriptor, buffer)) {
        yield buffer.subarray(0, length);
        await setImmediate();
      }
    } finally {
      closeSync(descriptor);
    }
  }
}

export function recordTooLong(file: LocalFile, line?: number, hint = ""): PipelineError {
  return fileError(file, {
    code: "limit_exceeded",
    line,
    what: `a record is longer than the limit of ${MAX_RECORD_BYTES / 2 ** 20} MiB${hint}.`,
    remedy: "Check that the file has the format its name says, or split the record.",
  });
}

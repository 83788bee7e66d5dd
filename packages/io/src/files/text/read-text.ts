import { closeSync, createReadStream, openSync, readSync } from "node:fs";
import { pipeline } from "node:stream";
import { setImmediate } from "node:timers/promises";
import { createGunzip } from "node:zlib";
import { getBOMEncoding, TextDecoder } from "@exodus/bytes/encoding.js";
import { PipelineError } from "@segmentstream/errors";
import { fileError, unreadable } from "../file-error.js";
import type { LocalFile } from "../local-file.js";
import type { ReadSession } from "../read-session.js";
import { countLines } from "./strings.js";

const CHUNK_BYTES = 256 * 1024;
/** Short enough for its string to be cheap to allocate and collect. */
const SLICE_BYTES = 32 * 1024;
export const HEAD_BYTES = 200_000;
export const MAX_RECORD_BYTES = 16 * 2 ** 20;

/** A file's text: unzipped, decoded, and without a byte-order mark. */
export class Text {
  /** Whether the file is this text in UTF-8, so that DuckDB can read it in place. Known once a slice is read. */
  isVerbatim = true;

  constructor(
    readonly file: LocalFile,
    private readonly session: ReadSession,
    private encoding: string | undefined = file.sheet ? undefined : session.options.encoding,
  ) {}

  /** The text in short slices. Each ends with a line where it can, and never inside a number, an escape or a CRLF. */
  async *strings({ fatal = true } = {}): AsyncGenerator<string> {
    let unfinished = "";
    for await (const slice of this.#decoded(fatal)) {
      let end = slice.includes("\n") ? slice.lastIndexOf("\n") + 1 : 0;
      if (end === 0 && unfinished.length + slice.length >= CHUNK_BYTES)
        for (end = slice.length; /[\d.eE+\-\\\r]/.test(slice.charAt(end - 1)); ) end--;
      if (end > 0) yield unfinished + slice.slice(0, end);
      unfinished = (end > 0 ? "" : unfinished) + slice.slice(end);
      if (unfinished.length > MAX_RECORD_BYTES) throw recordTooLong(this.file);
    }
    yield unfinished;
  }

  /** Its beginning. If that is all of it, a line end follows. */
  async head(): Promise<string> {
    let head = "";
    for await (const slice of this.strings()) {
      head += slice;
      if (head.length > HEAD_BYTES) return head;
    }
    return `${head}\n`;
  }

  /** The number of the first line that passes `test`. It is given only the beginning of a long line. */
  async findLine(test: (start: string) => boolean): Promise<number | undefined> {
    let [line, start] = [1, ""];
    for await (const slice of this.strings()) {
      const parts = slice.split(/\r\n?|\n/);
      const unfinished = parts.pop() as string;
      for (const part of parts) {
        if (test(start + part)) return line;
        [line, start] = [line + 1, ""];
      }
      if (start.length < CHUNK_BYTES) start += unfinished;
    }
    return test(start) ? line : undefined;
  }

  async *#decoded(fatal: boolean): AsyncGenerator<string> {
    let decoder: InstanceType<typeof TextDecoder> | undefined;
    let length = 0;
    try {
      for await (const chunk of this.#unzipped()) {
        this.session.signal.throwIfAborted();
        if (!decoder) {
          const marked = getBOMEncoding(chunk);
          this.encoding = marked ?? this.encoding;
          decoder = new TextDecoder(this.encoding, { fatal });
          this.isVerbatim &&= decoder.encoding === "utf-8" && !marked;
        }
        for (let [at, end] = [0, 0]; at < chunk.length; at = end) {
          // Cut after a line feed, a slice seldom has to be joined to the next.
          end = chunk.indexOf(10, at + SLICE_BYTES) + 1 || chunk.length;
          const slice = decoder.decode(chunk.subarray(at, end), { stream: true });
          // Without its byte-order mark, UTF-16 can be valid UTF-8 too. No first line has a zero byte.
          if (length === 0 && /^[^\n]*\n?\0/.test(slice.slice(0, 1024))) throw this.#encodingError();
          length += slice.length;
          yield slice;
        }
      }
      yield decoder?.decode() ?? "";
    } catch (error) {
      this.session.signal.throwIfAborted();
      if (error instanceof TypeError && fatal) throw this.#encodingError(await this.#undecodableLine(length));
      throw PipelineError.is(error) ? error : unreadable(this.file, error);
    }
  }

  /** The line of the first replacement character after the `sound` ones, which may have some of their own. */
  async #undecodableLine(sound: number): Promise<number | undefined> {
    let [line, offset] = [1, 0];
    for await (const slice of this.strings({ fatal: false })) {
      const at = slice.indexOf("\ufffd", sound - offset);
      if (at >= 0) return line + countLines(slice.slice(0, at));
      [line, offset] = [line + countLines(slice), offset + slice.length];
    }
    return undefined;
  }

  #encodingError(line?: number): PipelineError {
    return fileError(this.file, {
      code: "invalid_encoding",
      line,
      what: `it is not ${this.encoding ?? "UTF-8"} text.`,
      remedy:
        'Set encoding to how the file was saved, such as "windows-1252" or "utf-16le", or save it as UTF-8. For discover, that is --encoding.',
      option: "encoding",
    });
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

// Text is searched as strings with a byte in each character, which cost far less to make than decoded ones.

/** Short enough for its string to be cheap to allocate and collect. */
const SLICE_BYTES = 32 * 1024;
const LINE_FEED = 10;

/** A block's text in slices. Each ends with a line where it can, and so seldom has to be joined to the next. */
export function* slicesOf(block: Buffer): Generator<string> {
  for (let [at, end] = [0, 0]; at < block.length; at = end) {
    end = at + (block.subarray(at, at + SLICE_BYTES).lastIndexOf(LINE_FEED) + 1 || SLICE_BYTES);
    // Never inside a CRLF.
    if (block[end] === LINE_FEED) end++;
    yield block.toString("latin1", at, end);
  }
}

export const fromBytes = (bytes: string): string => Buffer.from(bytes, "latin1").toString();

export const countLines = (text: string): number => text.match(/\r\n?|\n/g)?.length ?? 0;

/** A table with 1 for each byte that the pattern matches. */
export const byteSet = (pattern: RegExp): Uint8Array =>
  Uint8Array.from({ length: 256 }, (_, byte) => Number(pattern.test(String.fromCharCode(byte))));

/** A pattern of what a JSON string has between its quotes. */
export const JSON_CHARACTERS: string = String.raw`[^"\\]*(?:\\[^][^"\\]*)*`;

/** Short enough for its string to be cheap to allocate and collect. */
const SLICE_BYTES = 32 * 1024;
const LINE_FEED = 10;

/** Cuts a block after line feeds, so that a slice seldom has to be joined to the next. */
export function* endsOfSlices(block: Buffer): Generator<[start: number, end: number]> {
  for (let [at, end] = [0, 0]; at < block.length; at = end) {
    end = block.indexOf(LINE_FEED, at + SLICE_BYTES) + 1 || block.length;
    yield [at, end];
  }
}

export function countLines(text: string): number {
  let count = 0;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) count++;
  for (let at = text.indexOf("\r"); at >= 0; at = text.indexOf("\r", at + 1)) if (text[at + 1] !== "\n") count++;
  return count;
}

/** A table with 1 for each byte that the pattern matches. */
export const byteSet = (pattern: RegExp): Uint8Array =>
  Uint8Array.from({ length: 256 }, (_, byte) => Number(pattern.test(String.fromCharCode(byte))));

/** A pattern of what a JSON string has between its quotes. */
export const JSON_CHARACTERS: string = String.raw`[^"\\]*(?:\\[^][^"\\]*)*`;

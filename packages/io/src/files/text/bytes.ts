// Text is searched as strings with a byte in each character, which cost far less to make than decoded ones.

/** Short enough for its string to be cheap to allocate and collect. */
export const SLICE_BYTES: number = 32 * 1024;

export const fromBytes = (bytes: string): string => Buffer.from(bytes, "latin1").toString();

export const countLines = (text: string): number => text.match(/\r\n?|\n/g)?.length ?? 0;

/** A table with 1 for each byte that the pattern matches. */
export const byteSet = (pattern: RegExp): Uint8Array =>
  Uint8Array.from({ length: 256 }, (_, byte) => Number(pattern.test(String.fromCharCode(byte))));

/** A pattern of what a JSON string has between its quotes. */
export const JSON_CHARACTERS: string = String.raw`[^"\\]*(?:\\[^][^"\\]*)*`;

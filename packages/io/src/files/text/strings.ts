export function countLines(text: string): number {
  let count = 0;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) count++;
  for (let at = text.indexOf("\r"); at >= 0; at = text.indexOf("\r", at + 1)) if (text[at + 1] !== "\n") count++;
  return count;
}

/** A pattern that matches just this text, in DuckDB and in JavaScript, and also between brackets. */
export const literalPattern = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|-]/g, "\\$&");

/** A pattern of what a JSON string has between its quotes. */
export const JSON_CHARACTERS: string = String.raw`[^"\\]*(?:\\[^][^"\\]*)*`;

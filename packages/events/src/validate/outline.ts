const [QUOTE, COMMA, BACKSLASH, OPEN, CLOSE] = [0x22, 0x2c, 0x5c, 0x7b, 0x7d];
/** The one bit by which a bracket differs from its brace. */
const BRACE_BIT = 0x20;

export interface Outline {
  /** Where it opens, where each of its own commas is, and where it closes. */
  readonly marks: readonly number[];
  readonly isClosed: boolean;
  readonly depth: number;
}

/**
 * Follows the quotes and brackets of the first array or object in some JSON, and reads no value. It stops once
 * there are more than `mostParts` parts.
 */
export function outlineOf(json: Buffer, mostParts: number = Infinity): Outline {
  const marks: number[] = [];
  const { length } = json;
  let level = 0;
  let depth = 0;
  for (let at = 0; at < length; at++) {
    const byte = json[at] as number;
    if (byte === QUOTE) {
      for (at++; at < length && json[at] !== QUOTE; at++) if (json[at] === BACKSLASH) at++;
    } else if (byte === COMMA) {
      if (level === 1 && marks.push(at) > mostParts + 1) break;
    } else if ((byte | BRACE_BIT) === OPEN) {
      if (level === 0) marks.push(at);
      depth = Math.max(depth, ++level);
    } else if ((byte | BRACE_BIT) === CLOSE && --level === 0) return { marks: [...marks, at], isClosed: true, depth };
  }
  return { marks, isClosed: false, depth };
}

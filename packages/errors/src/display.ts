// Text for people, the same on a terminal and on the web page.

// Control characters, and the marks that reorder the text around them.
const UNSAFE = /[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;
const SHORT_ESCAPES: Record<string, string> = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };

const escaped = (character: string): string =>
  SHORT_ESCAPES[character] ?? `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;

/** Text that is shown and not obeyed. The escapes are JSON's, so JSON keeps its meaning. */
export const printable = (text: string): string =>
  text.replaceAll("\r\n", "\n").replace(UNSAFE, (found) => (found === "\n" || found === "\t" ? found : escaped(found)));

/** The same, on one line. */
export const oneLine = (text: string): string => text.replace(UNSAFE, escaped);

/** `850 ms`, `12.3 s`, `4 min 05 s`, `2 h 30 min`. */
export function durationText(milliseconds: number): string {
  // Each is rounded before its unit is chosen, or 59.96 s would read "60.0 s".
  const [whole, tenths] = [Math.round(milliseconds), Math.round(milliseconds / 100)];
  if (whole < 1000) return `${Math.max(0, whole)} ms`;
  if (tenths < 600) return `${(tenths / 10).toFixed(1)} s`;
  const seconds = Math.round(milliseconds / 1000);
  const minutes = Math.floor(seconds / 60);
  const twoDigits = (count: number) => String(count % 60).padStart(2, "0");
  return minutes < 60
    ? `${minutes} min ${twoDigits(seconds)} s`
    : `${Math.floor(minutes / 60)} h ${twoDigits(minutes)} min`;
}

export const waitingText = (holder: string): string => `Waiting for ${holder}, which holds the warehouse.`;

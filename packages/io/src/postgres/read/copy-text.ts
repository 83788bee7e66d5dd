import type { PostgresLink } from "@segmentstream/warehouse/internal";

/** A row's values as Postgres prints them. */
export type Texts = (string | null)[];

const LINE_END = 10;
const ESCAPES: Record<string, string> = { b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v", "\\": "\\" };

const unescaped = (text: string): string | null =>
  text === "\\N" ? null : text.replace(/\\(.)/g, (_, mark: string) => ESCAPES[mark] as string);

/** Gives each of some whole lines to `take`, in one array that it reuses. */
function splitLines(text: string, width: number, take: (texts: Texts) => void): void {
  const texts: Texts = new Array(width).fill(null);
  const nextEscape = (from: number) => {
    const at = text.indexOf("\\", from);
    return at < 0 ? text.length : at;
  };
  for (let start = 0, escaped = nextEscape(0); start < text.length; take(texts)) {
    for (let index = 0; index < width; index++) {
      const end = text.indexOf(index === width - 1 ? "\n" : "\t", start);
      const field = text.slice(start, end);
      texts[index] = escaped < end ? unescaped(field) : field;
      if (escaped < end) escaped = nextEscape(end);
      start = end + 1;
    }
  }
}

/**
 * Streams a `SELECT` of `width` columns by `COPY`, which the server sends without being asked for each page. `make` may give
 * nothing for a row, and must not keep its argument.
 */
export async function* copyPages<Row>(
  link: PostgresLink,
  select: string,
  width: number,
  make: (texts: Texts) => Row | undefined,
): AsyncGenerator<Row[]> {
  let begun: Buffer[] = [];
  for await (const chunk of link.copyOut(`copy (${select}\n) to stdout`)) {
    const end = chunk.lastIndexOf(LINE_END) + 1;
    if (end === 0) {
      begun.push(chunk);
      continue;
    }
    const page: Row[] = [];
    splitLines(Buffer.concat([...begun, chunk.subarray(0, end)]).toString(), width, (texts) => {
      const row = make(texts);
      if (row !== undefined) page.push(row);
    });
    begun = [chunk.subarray(end)];
    yield page;
  }
}

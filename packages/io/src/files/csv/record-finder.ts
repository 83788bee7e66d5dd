import type { FileRecord, RecordFinder } from "../dead-letters/rejected-record.js";
import { MAX_RECORD_BYTES, type Text } from "../text/read-text.js";
import type { HeadRow } from "./header/head.js";
import { cursorsBelow } from "./rows/read-rows.js";
import { type RowCursor, withoutLineEnd } from "./rows/row-cursor.js";
import { isBlank } from "./rows/row-kinds.js";
import { tidyRow } from "./rows/row-pattern.js";

/** Finds rows in the file by their positions among those that DuckDB was given. `leftOut` numbers the others, in order. */
export function recordFinder(text: Text, header: HeadRow, leftOut: readonly number[]): Required<RecordFinder> {
  const [cursors, tidy] = [cursorsBelow(text, header), tidyRow(header)];
  let cursor: RowCursor | undefined;
  let [passed, skipped] = [0, 0];

  async function recordAt(record: number): Promise<FileRecord> {
    for (;;) {
      if (passed + 1 < record) passed += cursor?.skip(tidy, record - passed - 1)?.count ?? 0;
      const row = cursor?.next();
      if (row && !isBlank(row) && ++passed === record) return { raw: withoutLineEnd(row), line: row.line, record };
      if (row) continue;
      const next = await cursors.next();
      if (next.done) throw new Error("A file became shorter while it was read.");
      cursor = next.value;
    }
  }
  return {
    async find(positions) {
      const found: FileRecord[] = [];
      for (const position of positions) {
        while ((leftOut[skipped] ?? Number.POSITIVE_INFINITY) <= position + skipped) skipped++;
        found.push(await recordAt(position + skipped));
      }
      return found;
    },
    close: () => cursors.return(undefined),
  };
}

/** The line of the first row that is too long for DuckDB. */
export async function longRow(text: Text, header: HeadRow): Promise<number | undefined> {
  for await (const cursor of cursorsBelow(text, header))
    for (let row = cursor.next(); row; row = cursor.next())
      if (Buffer.byteLength(row.text) >= MAX_RECORD_BYTES - 2) return row.line;
  return undefined;
}

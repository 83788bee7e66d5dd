import type { Schema } from "@segmentstream/schema";
import { nullTextReplacer } from "@segmentstream/schema/internal";
import type { RowStream } from "@segmentstream/warehouse";
import { deletedKey } from "@segmentstream/warehouse/internal";
import type { Piece } from "../../define/reader.js";

/** Puts null for the texts that a source's `nulls` lists. A reader does that itself for rows that stay in SQL. */
export async function* withNullTexts(
  pieces: AsyncIterable<Piece>,
  schema: Schema,
  nulls: readonly string[],
): AsyncGenerator<Piece> {
  const replace = nullTextReplacer(schema, nulls);
  const ofRow = (row: object) => (deletedKey(row) ? row : (replace(row) as object));
  const ofItem = (item: object) => (Array.isArray(item) ? item.map(ofRow) : ofRow(item));
  function* now(items: Iterable<object>) {
    for (const item of items) yield ofItem(item);
  }
  async function* later(items: AsyncIterable<object>) {
    for await (const item of items) yield ofItem(item);
  }
  const replaced = (rows: RowStream) => (Symbol.asyncIterator in rows ? later(rows) : now(rows));
  for await (const piece of pieces)
    yield "rows" in piece.data ? { ...piece, data: { rows: replaced(piece.data.rows) } } : piece;
}

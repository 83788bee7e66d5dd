// Keeps the tokens that an API or a tap has repeated out of all that a source stores.

import { preview } from "@segmentstream/errors";
import { hasEchoedTokens, type KnownSecret } from "@segmentstream/errors/internal";
import { currentRunScope } from "@segmentstream/runtime/internal";
import type { ColumnType, Json, Schema } from "@segmentstream/schema";
import { isRecord } from "@segmentstream/schema/internal";
import { openLocalEngine } from "@segmentstream/warehouse/local";
import type { SourceDefinition } from "../../define/definitions.js";
import type { Piece, Rejection } from "../../define/reader.js";
import { tracksOrigins } from "../../plan/tables.js";
import { refuseTokens, tokenIn, tokenRefusal } from "../step/refuse-tokens.js";

const TAKE_OUT = "Take the secret out of the value before the source gives it";

/** Only declared fields are stored. */
function tokenInValue(type: ColumnType, value: unknown): KnownSecret | undefined {
  const parts: [ColumnType, unknown][] | undefined =
    type.kind === "struct" && isRecord(value)
      ? Object.entries(type.fields).map(([name, field]) => [field, value[name]])
      : type.kind === "array" && Array.isArray(value)
        ? value.map((item) => [type.element, item])
        : undefined;
  if (!parts) return tokenIn(value);
  for (const part of parts) {
    const token = tokenInValue(...part);
    if (token) return token;
  }
  return undefined;
}

/** Gives the function that throws for a row that holds a token. */
export function tokenCheckerOf(schema: Schema): (row: unknown) => void {
  const columns = Object.entries(schema);
  return (row) => {
    if (!hasEchoedTokens()) return;
    for (const [column, type] of columns) {
      const token = tokenInValue(type, (row as Record<string, unknown> | undefined)?.[column]);
      if (!token) continue;
      const remedy = `${TAKE_OUT}, or drop "${column}" from the schema.`;
      throw tokenRefusal(`A row's column "${column}"`, token, remedy, { column });
    }
  };
}

/** A reader may have saved an answer as a file. Its rows are then read twice, here as text. */
async function checkLocalSql(sql: string, schema: Schema, signal: AbortSignal): Promise<void> {
  const engine = await openLocalEngine(signal);
  const check = tokenCheckerOf(schema);
  try {
    for await (const page of engine.pages(`select cast(columns(*) as varchar) from (${sql}\n)`)) page.forEach(check);
  } finally {
    await engine.close();
  }
}

/** Throws if a piece's origin, or its data in SQL, holds a token. Rows from JavaScript go through `tokenCheckerOf`. */
export async function guardPiece(source: SourceDefinition, piece: Piece, signal: AbortSignal): Promise<void> {
  const { data } = piece;
  if (tracksOrigins(source)) refuseTokens(piece.origin, "The origin of its rows", `${TAKE_OUT}.`);
  if ("rows" in data) return;
  if ("warehouseSql" in data) refuseTokens(data.warehouseSql, "The SQL that its reader gave", `${TAKE_OUT}.`);
  else if (hasEchoedTokens() && (source.connections.length > 0 || currentRunScope()?.hasRequested))
    await checkLocalSql(data.localSql, source.schema, signal);
}

/** A dead letter keeps a record whole, with its undeclared fields. `record` is the row, if it came from JavaScript. */
export function guardRejection({ raw, hint, values }: Rejection, record: unknown = values): void {
  if (!hasEchoedTokens()) return;
  const what = "A record that does not fit, which a dead letter would keep whole,";
  for (const [column, value] of isRecord(record) ? Object.entries(record) : []) {
    const token = tokenIn(value);
    if (token)
      throw tokenRefusal(`The field ${preview(column)} of a record that does not fit`, token, `${TAKE_OUT}.`, {
        column,
      });
  }
  refuseTokens([raw, hint, record], what, `${TAKE_OUT}.`);
}

export const guardState = (state: Json | undefined): void =>
  refuseTokens(
    state,
    "The state of its reader",
    "Keep the position alone, such as a cursor and not the link that has it.",
  );

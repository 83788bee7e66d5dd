// Whether a merging source's dead letter is older or newer than the other versions of its key.
import { isDeepStrictEqual } from "node:util";
import { type ColumnType, compareSchemas } from "@segmentstream/schema";
import type { DeadLetter, Scope } from "@segmentstream/warehouse";
import type { SourceDefinition } from "../../define/definitions.js";
import { rolesOf } from "../../plan/tables.js";
import type { StepContext } from "../step/step-context.js";
import { type Place, scaleOf } from "./cursor-scale.js";
import { rowOf } from "./dead-letter-buffer.js";
import { deadLetterKeyOf, valueOfText } from "./dead-letter-values.js";
import { rowsWithKeys } from "./stored-rows.js";

type Row = Record<string, unknown>;

export interface Reread {
  readonly deadLetter: DeadLetter;
  /** Undefined if it still does not fit. */
  readonly row: Row | undefined;
}

export type Order = "newer" | "older" | "unknown";

/** The order of each of one scope's letters, which are given oldest first. */
export async function ordersOf(
  source: SourceDefinition,
  letters: readonly Reread[],
  scope: Scope | undefined,
  context: StepContext,
): Promise<Map<DeadLetter, Order>> {
  const column = source.incremental?.column;
  const scale = column === undefined ? undefined : scaleOf(source.schema[column] as ColumnType, {});
  const placeOf = (value: unknown) => (value == null ? undefined : scale?.place(value));
  const keyOf = ({ deadLetter, row }: Reread) => deadLetter.key ?? deadLetterKeyOf(source, row);
  const stored = await storedByKey(source, letters.map(keyOf), scope, context);

  const orders = new Map<DeadLetter, Order>();
  /** The cursor of the latest letter of each key that will be loaded. */
  const loaded = new Map<string | null, Place | undefined>();
  for (const letter of letters.toReversed()) {
    const { deadLetter, row } = letter;
    const key = keyOf(letter);
    const kept = column && deadLetter.cursor !== null ? valueOfText(source, column, deadLetter.cursor) : undefined;
    const own = placeOf(column && (row?.[column] ?? kept));
    const byCursor = (other: Place | undefined): Order | undefined =>
      own === undefined || other === undefined || own === other ? undefined : own > other ? "newer" : "older";
    const rival = stored.get(key);
    // No commit could mark a letter whose key was not known. If that key did not fit its type, no earlier row can have had it.
    const unmarked = rowOf(deadLetter) ? true : null;
    const superseded = deadLetter.key === null && rival ? unmarked : deadLetter.superseded;

    // If it was read last, the merge itself keeps a stored row whose cursor is greater. A later read of a database wins.
    let order: Order =
      superseded === false
        ? "newer"
        : superseded && "reader" in source.body && source.body.reader.readsCurrentRows
          ? "older"
          : (byCursor(placeOf(column && rival?.[column])) ?? (superseded ? "older" : "unknown"));
    if (
      order === "unknown" &&
      row &&
      rival &&
      Object.keys(row).every((name) => isDeepStrictEqual(row[name], rival[name] ?? null))
    )
      order = "older";
    if (key !== null && loaded.has(key) && byCursor(loaded.get(key)) !== "newer") order = "older";
    if (order === "unknown" && context.step.unordered) order = context.step.unordered === "load" ? "newer" : "older";
    if (order === "newer" && row) loaded.set(key, own);
    orders.set(deadLetter, order);
  }
  return orders;
}

/** Empty if the table cannot be migrated to today's schema, which the replay's commit then says. */
async function storedByKey(
  source: SourceDefinition,
  keys: readonly (string | null)[],
  scope: Scope | undefined,
  context: StepContext,
): Promise<Map<string | null, Row>> {
  const { key: names } = rolesOf(source);
  const had = context.published.schemaOf(source.name);
  const wanted = [...new Set(keys)].flatMap((key) => {
    const texts: string[] = key === null ? [] : JSON.parse(key);
    const values = names.map((name, index) => [
      name,
      index < texts.length ? valueOfText(source, name, texts[index] as string) : undefined,
    ]);
    return values.every(([, value]) => value != null) ? Object.fromEntries(values) : [];
  });
  if (!had || wanted.length === 0 || compareSchemas(had, source.schema).some(({ lossless }) => !lossless))
    return new Map();
  const rows = await rowsWithKeys(source, context, { scope, keys: wanted, columns: Object.keys(had) });
  return new Map(rows.map((row) => [deadLetterKeyOf(source, row), row]));
}

import { hash } from "node:crypto";
import type { Owner } from "@segmentstream/core";
import { requireKnownFormat } from "@segmentstream/errors/internal";
import type { ColumnType, Json, Schema } from "@segmentstream/schema";

const FORMAT = 1;
const KIND = "postgres changes";

/** What is committed with the rows. */
export type State = {
  readonly kind: typeof KIND;
  readonly format: number;
  readonly slot: string;
  /** Tells a copy of the warehouse from the one that follows the slot. Format 1 may lack it. */
  readonly owner?: Owner;
  /** A digest of all that could change the rows without a change being sent. */
  readonly layout: string;
  /** The partitions and their files. Truncating or dropping one alone is not sent either. */
  readonly partitions: string[];
  /** See `Enums`. */
  readonly labels?: string[];
  /** The table has every transaction that committed before this position, and no other. */
  readonly lsn: string;
  /** See `LargeValues`. */
  readonly doubtfulUntil: string;
};

export const firstState = (
  about: Pick<State, "slot" | "owner" | "layout" | "partitions" | "labels" | "lsn">,
): State => ({
  kind: KIND,
  format: FORMAT,
  ...about,
  doubtfulUntil: about.lsn,
});

/** Undefined if there is none, or that of another reader. */
export function stateOf(stored: Json | undefined): State | undefined {
  const state = stored as State | undefined;
  if (state?.kind !== KIND) return undefined;
  requireKnownFormat("The position of its change capture", state.format, FORMAT);
  return state;
}

const fieldsIn = (type: ColumnType): unknown =>
  type.kind === "array" ? fieldsIn(type.element) : type.kind === "struct" ? fieldsOf(type.fields) : 0;

/** The names that a schema declares, at any depth. A new one has values in rows that will never change. */
export const fieldsOf = (schema: Schema): unknown =>
  Object.keys(schema)
    .sort()
    .map((name) => [name, fieldsIn(schema[name] as ColumnType)]);

export const digestOf = (...parts: unknown[]): string => hash("sha256", JSON.stringify(parts)).slice(0, 12);

import { type NotNull, type Nullable, type ScalarShape, type Schema, t } from "@segmentstream/schema";

type Always<Kind extends "string" | "int64" | "date" | "timestamp"> = NotNull<ScalarShape<Kind>>;

/** The columns of a stream's raw table. */
export type RawColumns = {
  readonly event_id: Always<"string">;
  readonly event_type: Nullable<ScalarShape<"string">>;
  readonly schema_version: Nullable<ScalarShape<"int64">>;
  readonly received_at: Always<"timestamp">;
  /** The day of `received_at`, in UTC. */
  readonly received_date: Always<"date">;
  /** Counts the stream's events from 1, in the order that they were delivered. */
  readonly sequence: Always<"int64">;
  /** As it was sent. */
  readonly body: Always<"string">;
  /** What the views read: the payload, with null for each value that did not fit. */
  readonly payload: Nullable<ScalarShape<"json">>;
  readonly validation_status: Always<"string">;
  readonly validation_errors: Nullable<ScalarShape<"json">>;
};

export const rawColumns = (): RawColumns => ({
  event_id: t.string().notNull(),
  event_type: t.string(),
  schema_version: t.int64(),
  received_at: t.timestamp().notNull(),
  received_date: t.date().notNull(),
  sequence: t.int64().notNull(),
  body: t.string().notNull(),
  payload: t.json(),
  validation_status: t.string().notNull(),
  validation_errors: t.json(),
});

/** The raw columns that every view has too, after `_ss_`. */
export const ENVELOPE = ["event_id", "schema_version", "received_at", "sequence", "validation_status"] as const;

/** A field as a view has it: an array is JSON. */
export type ViewField<Type> = Type extends { kind: "array" }
  ? Nullable<ScalarShape<"json">>
  : Type extends { fields: infer Fields }
    ? Nullable<{ readonly kind: "struct"; readonly fields: { [Name in keyof Fields]: ViewField<Fields[Name]> } }>
    : Type;

/** The columns of an event type's view. */
export type ViewColumns<Fields> = {
  readonly [Name in
    | "event_id"
    | "schema_version"
    | "received_at"
    | "sequence"
    | "validation_status" as `_ss_${Name}`]: RawColumns[Name];
} & { readonly [Name in keyof Fields]: ViewField<Fields[Name]> };

function viewFields(fields: Schema): Schema {
  return Object.fromEntries(
    Object.entries(fields).map(([name, type]) => [
      name,
      type.kind === "array" ? t.json() : type.kind === "struct" ? t.struct(viewFields(type.fields)) : type,
    ]),
  );
}

export function viewColumns(fields: Schema): Schema {
  const raw = rawColumns();
  return { ...Object.fromEntries(ENVELOPE.map((name) => [`_ss_${name}`, raw[name]])), ...viewFields(fields) };
}

/** What a pipeline's `external` needs in order to read a table in `bronze`. */
export interface EventTable<Columns> {
  readonly table: string;
  readonly schema: Columns;
}

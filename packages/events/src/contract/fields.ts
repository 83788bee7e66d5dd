import { createHash } from "node:crypto";
import { plural } from "@segmentstream/errors";
import type { ColumnType, ScalarKind, Schema } from "@segmentstream/schema";
import { isRecord, schemaFaults } from "@segmentstream/schema/internal";

/** The type of a field in a snapshot. Fields are lists, since JSON promises no order of keys. */
export type FieldType =
  | { readonly kind: Exclude<ScalarKind, "json"> }
  | { readonly kind: "decimal"; readonly precision: number; readonly scale: number }
  | { readonly kind: "array"; readonly element: FieldType }
  | { readonly kind: "struct"; readonly fields: readonly Field[] };

export interface Field {
  readonly name: string;
  readonly type: FieldType;
}

/** One version of an event type, as plain data. */
export interface SchemaSnapshot {
  readonly name: string;
  readonly version: number;
  readonly fields: readonly Field[];
  /** The SHA-256 of the JSON of `{ name, version, fields }`, in hexadecimal. */
  readonly hash: string;
}

const MAX_FIELDS = 256;
const MAX_SNAPSHOT_BYTES = 256 * 1024;

export function snapshotOf(name: string, version: number, schema: Schema): SchemaSnapshot {
  const content = { name, version, fields: fieldsOf(schema) };
  return Object.freeze({ ...content, hash: createHash("sha256").update(JSON.stringify(content)).digest("hex") });
}

const fieldsOf = (schema: Schema): readonly Field[] =>
  Object.freeze(
    Object.entries(schema).map(([name, type]) => Object.freeze({ name, type: Object.freeze(typeOf(type)) })),
  );

function typeOf(type: ColumnType): FieldType {
  if (type.kind === "struct") return { kind: "struct", fields: fieldsOf(type.fields) };
  if (type.kind === "array") return { kind: "array", element: Object.freeze(typeOf(type.element)) };
  if (type.kind === "decimal") return { kind: "decimal", precision: type.precision, scale: type.scale };
  return { kind: type.kind as Exclude<ScalarKind, "json"> };
}

/** A snapshot's fields as `t` would give them. */
export const columnsOf = (fields: readonly Field[]): Schema =>
  Object.fromEntries(fields.map(({ name, type }) => [name, columnOf(type)]));

export function columnOf(type: FieldType): ColumnType {
  if (type.kind === "struct") return { kind: "struct", fields: columnsOf(type.fields), nullable: true };
  if (type.kind === "array") return { kind: "array", element: columnOf(type.element), nullable: true };
  return { ...type, nullable: true };
}

/** Everything that keeps these fields from being a contract, each as the end of a sentence about the schema. */
export function fieldFaults(name: string, version: number, fields: unknown): string[] {
  if (!isRecord(fields)) return ["its fields are not an object such as { order_id: t.string() }"];
  // An event such as a logout needs no payload.
  const malformed = Object.keys(fields).length === 0 ? [] : schemaFaults(fields);
  if (malformed.length > 0) return malformed.map(({ column, reason }) => `"${column}" ${reason}`);

  const faults = Object.keys(fields)
    .filter((field) => /^_ss_/i.test(field))
    .map((field) => `"${field}" begins with _ss_, which the view's own columns use`);
  let count = 0;
  function visit(path: string, type: ColumnType): void {
    if (!type.nullable) faults.push(`"${path}" is notNull(), but any field of an event may be missing`);
    if (type.kind === "json")
      faults.push(`"${path}" is t.json(), which promises nothing: use t.struct() or t.string()`);
    if (type.kind === "decimal" && type.round)
      faults.push(`"${path}" has round, but an event is stored as it was sent`);
    if (type.kind === "array") visit(`${path}[]`, type.element);
    if (type.kind === "struct") visitAll(`${path}.`, type.fields);
  }
  function visitAll(prefix: string, schema: Schema): void {
    for (const [field, type] of Object.entries(schema)) if (++count <= MAX_FIELDS) visit(prefix + field, type);
  }
  visitAll("", fields as Schema);
  if (count > MAX_FIELDS) return [...faults, `it has more than ${MAX_FIELDS} named fields`];

  const bytes = Buffer.byteLength(JSON.stringify(snapshotOf(name, version, fields as Schema)));
  return bytes > MAX_SNAPSHOT_BYTES
    ? [...faults, `its snapshot has ${plural(bytes, "byte")}, more than 256 KiB`]
    : faults;
}

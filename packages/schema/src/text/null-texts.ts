import type { ColumnType, Schema } from "../column-types.js";
import { fieldOf } from "../values/exact-value.js";
import { isRecord } from "../values/json.js";
import { unpadded } from "./from-text.js";

type Replace = (value: unknown) => unknown;

/** Tells whether a text stands for null in a column. Only a string keeps the spaces around it, and JSON keeps any text. */
export function nullTextTest({ kind }: ColumnType, nulls: readonly string[]): (text: string) => boolean {
  if (kind === "json" || nulls.length === 0) return () => false;
  const listed = new Set(nulls);
  return kind === "string" ? (text) => listed.has(text) : (text) => listed.has(text) || listed.has(unpadded(text));
}

/** Gives a row with null for each of these texts, at any depth. What it changes it copies, since the row is its source's. */
export function nullTextReplacer(schema: Schema, nulls: readonly string[]): Replace {
  const fields = Object.entries(schema).map(([name, type]) => ({ name, replace: replacerOf(type, nulls) }));
  return (row) => {
    if (!isRecord(row)) return row;
    let copy: Record<string, unknown> | undefined;
    for (const { name, replace } of fields) {
      const value = fieldOf(row, name);
      const replaced = replace(value);
      if (Object.is(replaced, value)) continue;
      copy ??= copyOf(row, schema);
      copy[name] = replaced;
    }
    return copy ?? row;
  };
}

/** An instance of a class may have its fields as getters, which a spread would leave behind. */
function copyOf(row: Record<string, unknown>, schema: Schema): Record<string, unknown> {
  const copy = { ...row };
  if (row.constructor !== Object) for (const name of Object.keys(schema)) copy[name] = fieldOf(row, name);
  return copy;
}

function replacerOf(type: ColumnType, nulls: readonly string[]): Replace {
  const isNull = nullTextTest(type, nulls);
  let inside: Replace = (value) => value;
  if (type.kind === "struct") inside = nullTextReplacer(type.fields, nulls);
  if (type.kind === "array") {
    const item = replacerOf(type.element, nulls);
    inside = (value) => (Array.isArray(value) ? value.map(item) : value);
  }
  return (value) => (typeof value === "string" && isNull(value) ? null : inside(value));
}

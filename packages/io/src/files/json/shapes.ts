import type { ColumnType } from "@segmentstream/schema";
import { isRecord } from "@segmentstream/schema/internal";
import { isTooDeep } from "../values/json-text.js";

/** The shape of JSON text: the same objects and arrays, with a type's name for each value. Null if it is too deep. */
export const structureSql = (json: string): string =>
  `case when not ${isTooDeep(json)} then json_structure(${json}) end`;

export const hasFields = (type: ColumnType): boolean =>
  type.kind === "struct" || (type.kind === "array" && hasFields(type.element));

/** The fields of a shape that a struct, or one nested in it, does not declare. */
export function* undeclaredIn(shape: unknown, type: ColumnType, path: string): Generator<string> {
  if (type.kind === "array" && Array.isArray(shape)) yield* undeclaredIn(shape[0], type.element, `${path}[]`);
  if (type.kind !== "struct" || !isRecord(shape)) return;
  for (const [name, inner] of Object.entries(shape)) {
    if (Object.hasOwn(type.fields, name))
      yield* undeclaredIn(inner, type.fields[name] as ColumnType, `${path}.${name}`);
    else yield `${path}.${name}`;
  }
}

/** A value for the option `records`: the path of the nearest array of objects. */
export function recordsHint(shape: unknown): string | undefined {
  const arrays: [path: string, item: unknown][] = [];
  const queue: [path: string[], shape: unknown][] = [[[], shape]];
  for (const [path, inner] of queue) {
    if (Array.isArray(inner) && path.length > 0) arrays.push([path.join("."), inner[0]]);
    for (const [name, field] of Object.entries(isRecord(inner) ? inner : {})) {
      if (/^[^.]+$/.test(name)) queue.push([[...path, name], field]);
    }
  }
  return arrays.find(([, item]) => isRecord(item))?.[0];
}

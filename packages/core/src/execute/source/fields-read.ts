import type { ColumnType, Schema } from "@segmentstream/schema";
import type { SourceDefinition } from "../../define/definitions.js";
import { readSql } from "../../plan/sql-text.js";

/** Which fields of its records a source reads. A place is such as `""`, `"address."` or `"lines[]."`. */
export interface FieldsRead {
  has(place: string, name: string): boolean;
  /** Whether it may read fields inside that one. */
  hasInside(place: string, name: string): boolean;
  /** Whether a record only says that its key is gone, and so need have no other field. */
  isDeleted(record: Readonly<Record<string, unknown>>): boolean;
}

export function fieldsReadBy({ schema, shape, write }: SourceDefinition): FieldsRead {
  const deleteWhen = write?.kind === "merge" ? write.deleteWhen : undefined;
  const isDeleted: FieldsRead["isDeleted"] = (record) => deleteWhen !== undefined && record[deleteWhen] === true;
  if (shape) {
    // A shape names a field in a text, as `record ->> 'id'` and `'$.lines[*].sku'` do, or after a point.
    const named = readSql(shape.sql).match(/'[^']*'|\.(?:\w+|"[^"]*")/g) ?? [];
    const names = new Set(named.flatMap((text) => [text.slice(1, -1), ...text.split(/["'$./[\]]/)]));
    const has = (_: string, name: string) => names.has(name);
    return { has, hasInside: has, isDeleted };
  }
  const types = new Map(pathsIn(schema, ""));
  return {
    has: (place, name) => types.has(place + name),
    hasInside: (place, name) => types.get(place + name) === true,
    isDeleted,
  };
}

/** Each field's path, and whether it has fields inside. */
function* pathsIn(schema: Schema, place: string): Generator<[string, boolean]> {
  for (const [name, declared] of Object.entries(schema)) {
    let [type, path]: [ColumnType, string] = [declared, place + name];
    while (type.kind === "array") [type, path] = [type.element, `${path}[]`];
    yield [place + name, type.kind === "struct"];
    if (type.kind === "struct") yield* pathsIn(type.fields, `${path}.`);
  }
}

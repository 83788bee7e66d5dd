import { preview } from "@segmentstream/errors";
import { type ColumnType, t } from "./column-types.js";

export const MAX_TYPE_DEPTH = 16;
const MAX_PRECISION = 38;

export interface SchemaFault {
  /** A path such as `address.city` or `tags[]`. Absent when the schema as a whole is wrong. */
  readonly column?: string;
  readonly reason: string;
}

/** Everything that is wrong with a schema that no compiler has checked. */
export function schemaFaults(schema: unknown): SchemaFault[] {
  return [...fieldFaults(schema, undefined, 0)];
}

function* fieldFaults(fields: unknown, parent: string | undefined, depth: number): Generator<SchemaFault> {
  if (typeof fields !== "object" || fields === null || Array.isArray(fields) || Object.keys(fields).length === 0) {
    yield { column: parent, reason: "needs at least one column, as in { id: t.string() }" };
    return;
  }
  const seen = new Map<string, string>();
  for (const [name, type] of Object.entries(fields)) {
    const column = parent === undefined ? name : `${parent}.${name}`;
    const twin = seen.get(name.toLowerCase());
    seen.set(name.toLowerCase(), name);
    if (twin !== undefined) yield { column, reason: `differs from "${twin}" only in case, which warehouses ignore` };
    if (name === "" || name === "__proto__" || /\p{Cc}/u.test(name)) yield { column, reason: "is not a usable name" };
    yield* typeFaults(type, column, depth);
  }
}

function* typeFaults(value: unknown, column: string, depth: number): Generator<SchemaFault> {
  const type = value as ColumnType | undefined;
  if (typeof type?.nullable !== "boolean" || !Object.hasOwn(t, type.kind)) {
    yield { column, reason: `is ${preview(value)}, not a type such as t.string()` };
  } else if (depth >= MAX_TYPE_DEPTH) {
    yield { column, reason: `is nested more than ${MAX_TYPE_DEPTH} levels deep` };
  } else if (type.kind === "array") {
    yield* typeFaults(type.element, `${column}[]`, depth + 1);
  } else if (type.kind === "struct") {
    yield* fieldFaults(type.fields, column, depth + 1);
  } else if (
    type.kind === "decimal" &&
    !(within(type.precision, 1, MAX_PRECISION) && within(type.scale, 0, type.precision))
  ) {
    yield { column, reason: `needs a precision from 1 to ${MAX_PRECISION} and a scale from 0 to that precision` };
  }
}

const within = (value: number, min: number, max: number): boolean =>
  Number.isInteger(value) && value >= min && value <= max;

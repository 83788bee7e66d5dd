import type { ColumnType, Schema } from "../column-types.js";
import { fromText } from "../text/from-text.js";
import { toBytes } from "./bytes.js";
import { formatInterval, toIntervalParts } from "./intervals.js";
import { isRecord, parseJson, toJsonText } from "./json.js";
import { formatLocalTimestamp, toDayMicros, toLocalMicros } from "./local-times.js";
import { Misfit, misfitAt } from "./misfit.js";
import { formatDecimal, toFloat64, toInt64, toSmallInteger, toUnscaled } from "./numbers.js";
import { formatDate, formatTime, formatTimestamp, toEpochDays, toEpochMicros } from "./times.js";

export function toText(value: unknown): string {
  if (typeof value !== "string") throw new Misfit(value, "is not a string");
  if (!value.isWellFormed()) throw new Misfit(value, "holds half of a surrogate pair, which UTF-8 cannot store");
  return value;
}

export function toBoolean(value: unknown): boolean {
  if (typeof value !== "boolean") throw new Misfit(value, "is not true or false");
  return value;
}

export function toArray(value: unknown): readonly unknown[] {
  if (!Array.isArray(value)) throw new Misfit(value, "is not an array");
  return value;
}

export function toRecord(value: unknown): Record<string, unknown> {
  if (!isRecord(value)) throw new Misfit(value, "is not an object");
  return value;
}

export const nullMisfit = (value: unknown): Misfit =>
  new Misfit(value, "is not allowed: the column is declared notNull()");

/** A record's field. A missing one named like `constructor` must not find the prototype's. */
export function fieldOf(record: Record<string, unknown>, name: string): unknown {
  return name in Object.prototype && !Object.hasOwn(record, name) ? undefined : record[name];
}

/**
 * What a reader would get for a value that a source gave. Text is read as the type, as a file's is. Throws a `Misfit` if
 * the value does not fit.
 */
export function exactValue(type: ColumnType, value: unknown): unknown {
  return strictValue(type, fromText(type, value));
}

/** The same for a scalar that must have its type's own form: `"31"` is then no int32, and `"14 Mar 2024"` no date. */
export function strictValue(type: ColumnType, value: unknown): unknown {
  if (value === null || value === undefined) {
    if (type.nullable) return null;
    throw nullMisfit(value);
  }
  switch (type.kind) {
    case "string":
      return toText(value);
    case "boolean":
      return toBoolean(value);
    case "float64":
      return toFloat64(value);
    case "int64":
      return toInt64(value);
    case "decimal":
      return formatDecimal(toUnscaled(value, type), type.scale);
    case "date":
      return formatDate(toEpochDays(value));
    case "timestamp":
      return formatTimestamp(toEpochMicros(value));
    case "localTimestamp":
      return formatLocalTimestamp(toLocalMicros(value));
    case "time":
      return formatTime(toDayMicros(value));
    case "interval":
      return formatInterval(toIntervalParts(value));
    case "bytes":
      return toBytes(value);
    case "json":
      return parseJson(toJsonText(value));
    case "array":
      return Array.from(toArray(value), (item, index) => exactAt(index, type.element, item));
    case "struct":
      return exactRow(type.fields, value);
    default:
      return toSmallInteger(value, type.kind);
  }
}

/** Why a value is not one of its type, in that type's own form. Undefined if it is. */
export function misfitOf(type: ColumnType, value: unknown): Misfit | undefined {
  try {
    strictValue(type, value);
    return undefined;
  } catch (error) {
    if (error instanceof Misfit) return error;
    throw error;
  }
}

/** The schema's columns of a row, each as `exactValue` gives it. Throws a `Misfit` whose `path` names the column. */
export function exactRow(schema: Schema, row: unknown): Record<string, unknown> {
  const record = toRecord(row);
  const fields = Object.entries(schema).map(([name, type]) => [name, exactAt(name, type, fieldOf(record, name))]);
  return Object.fromEntries(fields);
}

function exactAt(place: string | number, type: ColumnType, value: unknown): unknown {
  try {
    return exactValue(type, value);
  } catch (error) {
    throw misfitAt(error, place);
  }
}

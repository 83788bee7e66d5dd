import type {
  DuckDBBlobValue,
  DuckDBDataChunk,
  DuckDBDateValue,
  DuckDBDecimalValue,
  DuckDBListType,
  DuckDBListValue,
  DuckDBStructType,
  DuckDBStructValue,
  DuckDBTimestampTZValue,
  DuckDBTimestampValue,
  DuckDBTimeValue,
  DuckDBType,
} from "@duckdb/node-api";
import { formatDate, formatDecimal, formatTimestamp, parseJson } from "@segmentstream/schema";
import { formatInterval, formatLocalTimestamp, formatTime, toBytes } from "@segmentstream/schema/internal";
import { familyOf } from "../sql/convert-scalar.js";

const INFINITE_DAYS = 2 ** 31 - 1;
const INFINITE_MICROS = 2n ** 63n - 1n;

/** The driver's `isFinite` is a native call. */
const isInstant = ({ micros }: { readonly micros: bigint }): boolean =>
  micros < INFINITE_MICROS && micros > -INFINITE_MICROS;

type Decode = (value: never) => unknown;

function decoderOf(type: DuckDBType): Decode {
  const decode = presentDecoderOf(type);
  return (value) => (value === null ? null : decode(value));
}

function presentDecoderOf(type: DuckDBType): Decode {
  switch (familyOf(type)) {
    case "JSON":
      return parseJson;
    case "DECIMAL":
      return ({ value, scale }: DuckDBDecimalValue) => formatDecimal(value, scale);
    case "DATE":
      // The driver prints an infinite date as a day of the year 5881580.
      return ({ days }: DuckDBDateValue) =>
        Math.abs(days) < INFINITE_DAYS ? formatDate(days) : `${days < 0 ? "-" : ""}infinity`;
    case "TIMESTAMP_TZ":
      return (time: DuckDBTimestampTZValue) => (isInstant(time) ? formatTimestamp(time.micros) : String(time));
    case "TIMESTAMP":
      return (time: DuckDBTimestampValue) => (isInstant(time) ? formatLocalTimestamp(time.micros) : String(time));
    case "TIME":
      return ({ micros }: DuckDBTimeValue) => formatTime(Number(micros));
    case "INTERVAL":
      return formatInterval;
    case "BLOB":
      return ({ bytes }: DuckDBBlobValue) => toBytes(bytes);
    case "LIST":
    case "ARRAY": {
      const decode = decoderOf((type as DuckDBListType).valueType) as (value: unknown) => unknown;
      return ({ items }: DuckDBListValue) => items.map(decode);
    }
    case "STRUCT": {
      const { entryNames, entryTypes } = type as DuckDBStructType;
      const decoders = entryTypes.map(decoderOf);
      return ({ entries }: DuckDBStructValue) =>
        Object.fromEntries(entryNames.map((name, index) => [name, decoders[index]?.(entries[name] as never)]));
    }
    default:
      // Types that no schema declares, such as a time with a zone, read as DuckDB prints them.
      return (value: unknown) => (typeof value === "object" ? String(value) : value);
  }
}

/** Turns chunks of a result into rows of exact values. */
export function chunkDecoder(
  names: readonly string[],
  types: readonly DuckDBType[],
): (chunk: DuckDBDataChunk) => Record<string, unknown>[] {
  const decoders = types.map(decoderOf);
  const blank = Object.fromEntries(names.map((name) => [name, null]));
  return (chunk) => {
    const rows = Array.from({ length: chunk.rowCount }, (): Record<string, unknown> => ({ ...blank }));
    for (const [column, name] of names.entries()) {
      const [vector, decode] = [chunk.getColumnVector(column), decoders[column] as Decode];
      for (const [index, row] of rows.entries()) row[name] = decode(vector.getItem(index) as never);
    }
    return rows;
  };
}

import type { DuckDBListType, DuckDBStructType, DuckDBType } from "@duckdb/node-api";
import type { ColumnType, Schema } from "@segmentstream/schema";
import {
  type ConformRules,
  type Conversion,
  type Converter,
  conformFields,
  conformValue,
  conformWith,
  type Found,
  type Walk,
} from "../../sql/conform.js";
import { convertScalar, familyOf } from "./convert-scalar.js";
import { refuse } from "./guard.js";
import { identifier, sqlType, textLiteral } from "./spelling.js";

/** A column of a query, with the type that DuckDB gives it. */
export type FoundColumn = Found<DuckDBType>;

const NATURES: Record<string, "text" | "instant" | "local"> = {
  VARCHAR: "text",
  TIMESTAMP_TZ: "instant",
  TIMESTAMP: "local",
};

const converter: Converter<DuckDBType> = {
  identifier,
  sqlType,
  refuse,
  describe: (found) => ({ name: found.alias ?? String(found), is: NATURES[familyOf(found)] }),
  convert: (value, found, type, column, walk) =>
    convertNested(value, found, type, column, walk) ?? convertScalar(value, found, type, walk),
};

export const conform = (sql: string, found: readonly FoundColumn[], schema: Schema, rules: ConformRules): string =>
  conformWith(converter, sql, found, schema, rules);

function convertNested(
  value: string,
  found: DuckDBType,
  type: ColumnType,
  column: string,
  walk: Walk<DuckDBType>,
): Conversion | undefined {
  const family = familyOf(found);
  if (type.kind === "array" && (family === "LIST" || family === "ARRAY")) {
    const item = `_ss_item${column.length}`;
    const element = conformValue(item, (found as DuckDBListType).valueType, type.element, `${column}[]`, walk);
    return {
      sql: element === item && family === "LIST" ? value : `list_transform(${value}, lambda ${item}: ${element})`,
    };
  }
  if (type.kind === "struct" && family === "STRUCT") {
    const { entryNames, entryTypes } = found as DuckDBStructType;
    const entries = entryNames.map((name, index) => ({ name, type: entryTypes[index] as DuckDBType }));
    const access = (name: string) => `struct_extract(${value}, ${textLiteral(name)})`;
    const fields = conformFields(entries, type.fields, `${column}.`, access, walk);
    const packed = fields.map(([name, sql]) => `${identifier(name)} := ${sql}`).join(", ");
    return { sql: `case when ${value} is not null then struct_pack(${packed}) end` };
  }
  return undefined;
}

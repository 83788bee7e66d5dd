// Patterns of the values that DuckDB by itself turns into a type exactly as the rules would. A column that has
// only such values needs no rule, which costs far more to plan and to run. DuckDB knows nothing of `nulls`.
import type { ColumnType } from "@segmentstream/schema";
import type { FromFilesOptions, ValueOptions } from "../options.js";
import { ISO_DATE, readsIso } from "./dates.js";
import { isNumeric, plainJsonNumber, plainNumberText } from "./numbers.js";
import { CODE_START } from "./text-value.js";
import { isoTimestamp } from "./timestamps.js";

/** For a CSV cell. Undefined for a string that may be null, which nothing can be wrong with. */
export function plainText(type: ColumnType, options: ValueOptions): string | undefined {
  if (options.nulls?.length) return undefined;
  if (type.kind === "string") return type.nullable ? undefined : "[^]*";
  if (type.kind === "boolean") return "true|false|TRUE|FALSE|True|False|[01]";
  if (!isNumeric(type)) return plainTime(type, options);
  if (options.isPercent) return undefined;
  const number = plainNumberText(type, options);
  return number && options.isInferred ? `(?!${CODE_START})${number}` : number;
}

/** For a JSON value, other than null or a string column's. Undefined for a decimal, which DuckDB reads through a float. */
export function plainJsonValue(type: ColumnType, options: FromFilesOptions): string | undefined {
  if (options.nulls?.length) return undefined;
  const time = plainTime(type, options);
  return type.kind === "boolean" ? "true|false" : time ? `"${time}"` : plainJsonNumber(type);
}

function plainTime({ kind }: ColumnType, options: FromFilesOptions): string | undefined {
  if (kind === "date") return readsIso(options.dateFormat) ? ISO_DATE : undefined;
  return kind === "timestamp" ? isoTimestamp(options) : undefined;
}

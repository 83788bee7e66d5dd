import type { ColumnType } from "@segmentstream/schema";
import type { Dialect } from "@segmentstream/warehouse";
import { readOrFail } from "@segmentstream/warehouse/internal";
import type { FromGa4Options } from "./options.js";

/** The alias of the export's row. */
export const EVENT = "_ss_event";

/** GA4 puts a value in whichever field suits it, event by event. A float's text gives the same float again. */
const ANY_VALUE = `coalesce(${["string", "int", "double", "float"].map((kind) => `cast(_ss_entry.value.${kind}_value as STRING)`).join(", ")})`;

/** Where a declared column comes from. */
export const placeOf = (column: string, { columns = {} }: FromGa4Options): string =>
  Object.hasOwn(columns, column) ? (columns[column] as string) : column;

/** Undefined unless the place is a key in one of the export's lists. */
export function keyedBy(place: string): { list: string; key: string } | undefined {
  const [, list, key] = /^(event_params|user_properties)\.(.+)$/s.exec(place) ?? [];
  return list && key ? { list, key } : undefined;
}

/** The SQL of a declared column, from its place in the export. */
export function columnSql(dialect: Dialect, column: string, type: ColumnType, place: string): string {
  const keyed = keyedBy(place);
  if (!keyed) {
    const value = [EVENT, ...place.split(".").map((name) => dialect.identifier(name))].join(".");
    return declared(dialect, value, type, 0);
  }
  // Apps send a boolean as 1 or 0.
  const text =
    type.kind === "boolean"
      ? "(case _ss_text when '1' then 'true' when '0' then 'false' else _ss_text end)"
      : "_ss_text";
  const remedy = "Declare it t.string(), and read it in a model with fn.tryCast().";
  const entries = `unnest(${EVENT}.${keyed.list}) as _ss_entry with offset as _ss_place`;
  const first = `select ${ANY_VALUE} as _ss_text from ${entries} where _ss_entry.key = ${dialect.literal(keyed.key)} order by _ss_place limit 1`;
  return `(select ${readOrFail(dialect, text, type, { column, remedy })} from (${first}))`;
}

/** The export writes days as YYYYMMDD and instants as microseconds. Its records gain fields, so only declared ones are taken. */
function declared(dialect: Dialect, value: string, type: ColumnType, depth: number): string {
  switch (type.kind) {
    case "date":
      return `parse_date('%Y%m%d', ${value})`;
    case "timestamp":
      return `timestamp_micros(${value})`;
    case "struct": {
      const fields = Object.entries(type.fields).map(([name, field]) => {
        const quoted = dialect.identifier(name);
        return `${declared(dialect, `${value}.${quoted}`, field, depth)} as ${quoted}`;
      });
      return `if(${value} is null, null, struct(${fields.join(", ")}))`;
    }
    case "array": {
      const [item, place] = [`_ss_element${depth}`, `_ss_offset${depth}`];
      const element = declared(dialect, item, type.element, depth + 1);
      return `array(select ${element} from unnest(${value}) as ${item} with offset as ${place} order by ${place})`;
    }
    default:
      return value;
  }
}

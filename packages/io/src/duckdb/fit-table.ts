import { PipelineError } from "@segmentstream/errors";
import type { ColumnType, Schema } from "@segmentstream/schema";
import { resultColumns } from "@segmentstream/warehouse/internal";
import { identifier, type LocalEngine, literal, sqlType } from "@segmentstream/warehouse/local";
import { holds } from "../options/table-options.js";
import { ATTACHED } from "./attach.js";

export interface Table {
  readonly schema: string;
  readonly name: string;
}

export const tableSql = ({ schema, name }: Table): string => `${ATTACHED}.${identifier(schema)}.${identifier(name)}`;

/** The statements after which the table holds every value of `schema` exactly. Its other columns are left alone. */
export async function fitTable(engine: LocalEngine, table: Table, schema: Schema, exists: boolean): Promise<string[]> {
  const sql = tableSql(table);
  const definition = (name: string) => `${identifier(name)} ${sqlType(schema[name] as ColumnType)}`;
  if (!exists) {
    return [
      `create schema if not exists ${ATTACHED}.${identifier(table.schema)}`,
      `create table ${sql} (${Object.keys(schema).map(definition)})`,
    ];
  }
  const columnsOf = async (select: string) => resultColumns(await engine.columnsOf(select));
  const found = new Map((await columnsOf(`from ${sql}`)).map((column) => [column.name.toLowerCase(), column]));
  const statements: string[] = [];
  for (const [name, ours] of Object.entries(schema)) {
    const column = found.get(name.toLowerCase());
    if (!column) {
      statements.push(`alter table ${sql} add column ${definition(name)}`);
      continue;
    }
    // The nearest type of ours may be wider than the column's own, as float64 is than FLOAT.
    const [nearest] = column.type ? await columnsOf(`select cast(null as ${sqlType(column.type)})`) : [];
    const theirs = nearest?.sqlType === column.sqlType ? column.type : undefined;
    if (theirs && holds(theirs, ours)) continue;
    if (!theirs || !holds(ours, theirs)) {
      throw new PipelineError({
        code: "incompatible_schema",
        subject: { table: `${table.schema}.${table.name}`, column: name },
        message: `The column "${name}" of ${table.schema}.${table.name} is ${column.sqlType}, but the export's is ${sqlType(ours)}.`,
        remedy: "Change one of them, or drop that table. Nothing was exported.",
      });
    }
    statements.push(`alter table ${sql} alter column ${identifier(name)} set data type ${sqlType(ours)}`);
  }
  return statements;
}

/** Undefined if there is no such table. */
export async function findTable(
  engine: LocalEngine,
  { schema, name }: Table,
): Promise<{ comment: string | null } | undefined> {
  const [found] = await engine.all(
    `select table_comment as comment from information_schema.tables where table_catalog = '${ATTACHED}'
     and lower(table_schema) = lower(${literal(schema)}) and lower(table_name) = lower(${literal(name)})`,
  );
  return found as { comment: string | null } | undefined;
}

import { PipelineError } from "@segmentstream/errors";
import { LEDGER_FORMAT, LEDGER_SCHEMA, tableKey } from "../../../contract/ledger.js";
import type { TableName } from "../../../contract/warehouse.js";
import type { Session } from "../../../local/session.js";
import { identifier, literal, tableSql } from "../../../local/sql/spelling.js";
import { readRecords } from "../../../metadata/read-ledger.js";
import { digestOf } from "../../../publish/digest.js";
import type { MetadataStore } from "../metadata-store.js";

/** A table or a view to copy. */
export interface Copied extends TableName {
  readonly isView: boolean;
  /** By column, with its own under `""`. */
  readonly comments: readonly (readonly [string, string])[];
  /** It changes whenever the rows, the columns or the comments may have. */
  readonly version: string;
}

const OWN = "database_name = current_database() and not internal";

/** `stamp` changes with any write to the warehouse, and stands for the version of what the ledger does not describe. */
export async function contentsOf(
  session: Session,
  metadata: MetadataStore,
  isWanted: (schema: string) => boolean,
  stamp: string,
): Promise<Copied[]> {
  const relations = await session.all(
    `select schema_name as schema, table_name as name, false as "isView", comment from duckdb_tables() where ${OWN} and not temporary
     union all select schema_name, view_name, true, comment from duckdb_views() where ${OWN} and not temporary order by all`,
  );
  const columns = await session.all(
    `select schema_name as schema, table_name as name, column_name, comment from duckdb_columns() where ${OWN} and comment <> ''`,
  );
  const comments = new Map<string, [string, string][]>();
  for (const { column_name: column = "", comment, ...table } of [...relations, ...columns]) {
    const key = tableKey(table as never);
    if (comment) comments.set(key, [...(comments.get(key) ?? []), [column as string, comment as string]]);
  }
  const reader = { dialect: metadata.dialect, all: (sql: string) => session.all(sql) };
  const records = metadata.format === LEDGER_FORMAT ? await readRecords(reader, metadata, undefined) : [];
  const versions = new Map(
    records.map(({ table, schema, entries }) => [
      tableKey(table),
      [schema, entries.map(({ key, scope, version }) => [key, scope, version])],
    ]),
  );
  return (relations as unknown as Pick<Copied, "schema" | "name" | "isView">[])
    .filter(({ schema }) => !schema.endsWith(LEDGER_SCHEMA) && isWanted(schema))
    .map(({ schema, name, isView }) => {
      const key = tableKey({ schema, name });
      const own = comments.get(key) ?? [];
      const rows = (!isView && versions.get(key)) || stamp;
      return { schema, name, isView, comments: own, version: digestOf(JSON.stringify([rows, own])) };
    });
}

/** A view becomes a table, since it may read one that is left out. */
export function copying(table: Copied, catalog: string): string[] {
  const copy = tableSql({ ...table, catalog });
  return [
    `create schema if not exists ${identifier(catalog)}.${identifier(table.schema)}`,
    `create or replace table ${copy} as from ${tableSql(table)}`,
    ...table.comments.map(([column, text]) =>
      column
        ? `comment on column ${copy}.${identifier(column)} is ${literal(text)}`
        : `comment on table ${copy} is ${literal(text)}`,
    ),
  ];
}

/** False for a view that has lost an input, which no reader could use either. */
export const isReadable = (session: Session, table: TableName): Promise<boolean> =>
  session.columnsOf(`from ${tableSql(table)}`).then(
    () => true,
    (error: unknown) => (PipelineError.is(error) && error.code !== "warehouse_failed" ? false : Promise.reject(error)),
  );

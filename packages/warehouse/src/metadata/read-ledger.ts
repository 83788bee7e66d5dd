import type { Reader, Row } from "../contract/adapter.js";
import {
  type HistoryEntry,
  type LastCommit,
  type LedgerEntry,
  type Shape,
  type TableRecord,
  tableKey,
  type WorkName,
  type WorkRecord,
  workKey,
} from "../contract/ledger.js";
import type { TableName } from "../contract/warehouse.js";
import {
  entriesIn,
  entryIn,
  entrySelection,
  hasShape,
  type KeysSeen,
  propertiesIn,
  SHAPE_COLUMNS,
  selectGroups,
  shapeIn,
} from "./ledger-rows.js";
import type { Metadata } from "./tables.js";

/** The latest entry of each partition and scope, since each table was last built anew. */
export async function readRecords(
  reader: Reader,
  metadata: Metadata,
  tables: readonly TableName[] | undefined,
  keys?: readonly string[],
): Promise<TableRecord[]> {
  const described = ["table_schema", "table_name", "pipeline", "asset", "properties", ...SHAPE_COLUMNS];
  const counting = tables && keys ? rowsOfKeys(metadata, tables, keys) : rowsSinceAnew(metadata, tables);
  // Postgres has no greatest boolean.
  const greatest = (column: string) =>
    `max(${column === "pending" ? "case when pending then 1 end" : column}) as ${column}`;
  const heads = `select ${described.map(greatest)}, _ss_schema, _ss_name
    from (${keys ? counting : rowsWithLatest(metadata, tables)}) as _ss_counting where sequence = _ss_latest group by _ss_schema, _ss_name`;
  const rows = await reader.all(
    `select ${described}, entries from (${selectGroups(reader.dialect, "_ss_schema, _ss_name", counting)}) as _ss_entries
     join (${heads}) as _ss_heads using (_ss_schema, _ss_name)`,
  );
  const wanted = tables && new Set(tables.map(tableKey));
  const seen: KeysSeen = new Map();
  return groupedBy(rows, ["table_schema", "table_name"]).flatMap((groups) => {
    const [row] = groups;
    const table = { schema: row.table_schema as string, name: row.table_name as string };
    if (wanted?.has(tableKey(table)) === false) return [];
    return {
      table,
      pipeline: row.pipeline as string,
      asset: row.asset as string,
      ...shapeIn(row),
      ...propertiesIn(row),
      entries: entriesIn(groups, seen),
    };
  });
}

/** The latest entry of each partition of some work. */
export async function readWork(
  reader: Reader,
  metadata: Metadata,
  names: readonly WorkName[],
  keys?: readonly string[],
): Promise<WorkRecord[]> {
  const about = `from ${metadata.sql("work")} where ${metadata.aboutWork(names)} ${keys ? `and ${isAmongKeys(metadata, keys)}` : ""}`;
  const counting = `select * ${about} and ${isLatestForSome("kind, pipeline, asset, partition_key", about)}`;
  const rows = await reader.all(selectGroups(reader.dialect, "kind, pipeline, asset", counting));
  const wanted = new Set(names.map(workKey));
  const seen: KeysSeen = new Map();
  return groupedBy(rows, ["kind", "pipeline", "asset"])
    .map((groups) => {
      const [{ entries: _, ...work }] = groups;
      return { work: work as never, entries: entriesIn(groups, seen) };
    })
    .filter(({ work }) => wanted.has(workKey(work)));
}

function groupedBy(rows: readonly Row[], columns: readonly string[]): [Row, ...Row[]][] {
  const groups = new Map<string, [Row, ...Row[]]>();
  for (const row of rows) {
    const key = JSON.stringify(columns.map((column) => row[column]));
    groups.get(key)?.push(row) ?? groups.set(key, [row]);
  }
  // Here and not in SQL, which would copy the entries to sort them.
  return [...groups].sort(([a], [b]) => (a.toLowerCase() < b.toLowerCase() ? -1 : 1)).map(([, group]) => group);
}

/** A key may be too long to index whole. */
const isAmongKeys = ({ dialect }: Metadata, keys: readonly string[]): string =>
  `md5(partition_key) in (${keys.map((key) => `md5(${dialect.literal(key)})`)})`;

/** Keeps whole commits, which is much quicker than ranking every row. `entriesIn` drops the entries that later ones replace. */
const isLatestForSome = (partition: string, about: string): string =>
  `sequence in (select max(sequence) ${about} group by ${partition})`;

const rowsAbout = (metadata: Metadata, tables: readonly TableName[] | undefined): string =>
  `from ${metadata.sql("ledger")} where ${tables ? metadata.aboutAny(tables) : "true"}`;

/** Each with the sequence numbers of its table's latest commit, and of the last that built it anew. */
function rowsWithLatest(metadata: Metadata, tables: readonly TableName[] | undefined): string {
  const about = rowsAbout(metadata, tables);
  return `select * from (select * ${about}) as _ss_rows join (
      select lower(table_schema) as _ss_schema, lower(table_name) as _ss_name, max(sequence) as _ss_latest,
        max(case when anew then sequence else 0 end) as _ss_since ${about} group by 1, 2) as _ss_tables
    on lower(table_schema) = _ss_schema and lower(table_name) = _ss_name`;
}

const rowsSinceAnew = (metadata: Metadata, tables: readonly TableName[] | undefined): string =>
  `${rowsWithLatest(metadata, tables)}
   where sequence >= _ss_since and ${isLatestForSome("table_schema, table_name, partition_key, scope", rowsAbout(metadata, tables))}`;

/** In a form that indexes serve, or a backfill whose every step reads the ledger would take time by its square. */
function rowsOfKeys(metadata: Metadata, tables: readonly TableName[], keys: readonly string[]): string {
  const distinct = new Map(tables.map((table) => [tableKey(table), table]));
  const selects = [...distinct.values()].flatMap((table) => {
    const about = `from ${metadata.sql("ledger")} where ${metadata.about(table)}`;
    const latest = `(select max(sequence) ${about})`;
    const select = `select *, lower(table_schema) as _ss_schema, lower(table_name) as _ss_name, ${latest} as _ss_latest ${about}`;
    return [
      `${select} and sequence = ${latest}`,
      `${select} and ${isAmongKeys(metadata, keys)} and sequence >= (select coalesce(max(sequence), 0) ${about} and anew)`,
    ];
  });
  return `select * from (
      select *, row_number() over (partition by _ss_schema, _ss_name, partition_key, scope order by sequence desc) as _ss_place
      from (${selects.join(" union all ")}) as _ss_rows) as _ss_ranked where _ss_place = 1`;
}

/** The `from` and `where` of the entries that commits have made, and not those that amend them. */
const rowsOfCommits = (metadata: Metadata, of: TableName | WorkName): string =>
  "kind" in of
    ? `from ${metadata.sql("work")} where ${metadata.aboutWork([of])} and amends is not true`
    : `from ${metadata.sql("ledger")} where ${metadata.about(of)} and not pending and amends is not true`;

/** See `WarehouseHandle.lastCommits`. */
export async function readLastCommits(
  reader: Reader,
  metadata: Metadata,
  of: TableName | WorkName,
  keys: readonly string[],
): Promise<LastCommit[]> {
  const rows = await reader.all(
    `select partition_key, scope, run_id, committed_at from (
       select partition_key, scope, run_id, committed_at,
         row_number() over (partition by partition_key, scope order by sequence desc) as _ss_place
       ${rowsOfCommits(metadata, of)} and ${isAmongKeys(metadata, keys)}) as _ss_ranked where _ss_place = 1`,
  );
  return rows.map((row) => ({
    key: row.partition_key as string,
    scope: row.scope as string,
    runId: row.run_id as string,
    committedAt: Date.parse(row.committed_at as string),
  }));
}

/** Every entry of a table or of some work, oldest first. */
export async function readHistory(
  reader: Reader,
  metadata: Metadata,
  of: TableName | WorkName,
): Promise<HistoryEntry[]> {
  const rows = await reader.all(
    `select committed_at, ${entrySelection(reader.dialect)} ${rowsOfCommits(metadata, of)} order by sequence, partition_key`,
  );
  return rows.map((row: Row) => ({ ...entryIn(row), committedAt: Date.parse(row.committed_at as string) }));
}

/** The `from` and `where` of one commit's rows about a table. */
export const rowsOfCommit = (metadata: Metadata, table: TableName, commitId: string): string =>
  `from ${metadata.sql("ledger")} where ${metadata.about(table)} and commit_id = ${metadata.dialect.literal(commitId)} and amends is not true`;

/** `sequence` is undefined if the ledger does not have the commit. */
export async function readCommit(
  reader: Reader,
  metadata: Metadata,
  { table, commitId }: { table: TableName; commitId: string },
): Promise<{ sequence: bigint | undefined; entries: LedgerEntry[] }> {
  const rows = await reader.all(
    `select sequence, ${entrySelection(reader.dialect)} ${rowsOfCommit(metadata, table, commitId)} order by partition_key`,
  );
  return { sequence: rows[0]?.sequence as bigint | undefined, entries: rows.map(entryIn) };
}

/** The entry that describes exactly this scope of an unpartitioned table with this shape, if there is one. */
export async function readScope(
  reader: Reader,
  metadata: Metadata,
  wanted: Shape & { table: TableName },
  scope: string,
): Promise<LedgerEntry | undefined> {
  const [row] = await reader.all(
    `select scope, ${SHAPE_COLUMNS}, ${entrySelection(reader.dialect)} from ${metadata.sql("ledger")}
     where ${metadata.about(wanted.table)} and (anew or scope in ('', ${reader.dialect.literal(scope)})) order by sequence desc limit 1`,
  );
  return row?.scope === scope && hasShape(shapeIn(row), wanted) ? entryIn(row) : undefined;
}

/** See `WarehouseHandle.fields`. They outlast a commit that builds the table anew. */
export async function readFields(reader: Reader, metadata: Metadata, table: TableName): Promise<Map<string, string>> {
  const rows = await reader.all(
    `select scope, fields from (
       select scope, fields, row_number() over (partition by scope order by sequence desc) as _ss_place
       from ${metadata.sql("ledger")} where ${metadata.about(table)} and fields is not null) as _ss_ranked where _ss_place = 1`,
  );
  return new Map(rows.map(({ scope, fields }) => [scope as string, fields as string]));
}

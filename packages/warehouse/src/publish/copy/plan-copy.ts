import type { CommitSession, Relation } from "../../contract/adapter.js";
import type { Copy } from "../../contract/copies.js";
import type { LedgerEntry, TableRecord } from "../../contract/ledger.js";
import { tableKey, tableLabel } from "../../contract/ledger.js";
import type { PropertyChange } from "../../contract/properties.js";
import type { TableName } from "../../contract/warehouse.js";
import { readFields, readRecords } from "../../metadata/read-ledger.js";
import type { Summaries } from "../../metadata/summaries.js";
import { metadataColumns } from "../../metadata/tables.js";
import { columnList } from "../../sql/column-list.js";
import type { Engine } from "../engine.js";
import { appliedOf, planProperties } from "../plan/properties.js";
import type { RecordPlan } from "../plan/record.js";
import { requireKept } from "../require-kept.js";
import { requireOwned } from "../targets.js";

/** All that a commit does for one copy. */
export interface CopyPlan<Found extends Relation = Relation> extends Omit<RecordPlan, "receipt"> {
  /** What now has the table's name. */
  readonly relation: Found | undefined;
  /** Undefined for a view. */
  readonly source: { readonly table: TableName; readonly relation: Found } | undefined;
  readonly select: string;
  readonly conform: { readonly exact: boolean } | undefined;
  readonly properties: PropertyChange | undefined;
}

type Session<Found> = Omit<CommitSession, "inspect"> & {
  inspect(tables: readonly TableName[]): Promise<(Found | undefined)[]>;
};

const sourcesOf = (copies: readonly Copy[]): TableName[] =>
  copies.flatMap(({ from }) => ("table" in from ? from.table : []));

/** Looks up both ends of each copy, and throws unless its pipeline may make it. Names a source that is not there. */
export async function planCopies<Found extends Relation>(
  engine: Engine,
  session: Session<Found>,
  copies: readonly Copy[],
  runId: string | undefined,
): Promise<CopyPlan<Found>[] | { missing: string }> {
  if (copies.length === 0) return [];
  const { metadata } = engine;
  const sources = sourcesOf(copies);
  const tables = [...sources, ...copies.map(({ table }) => table)];
  const found = await session.inspect(tables);
  const relations = new Map(tables.map((table, index) => [tableKey(table), found[index]]));
  const present = sources.filter((table) => relations.get(tableKey(table)));
  const read = present.length > 0 ? await readRecords(session, metadata, present) : [];
  const records = new Map(read.map((record) => [tableKey(record.table), record]));
  const missing = sources.find((table) => !records.has(tableKey(table)));
  if (missing) return { missing: tableLabel(missing) };
  const summaries = await engine.readSummaries(session, tables, { ids: [] });

  const plans: CopyPlan<Found>[] = [];
  for (const copy of copies) {
    const { table, from, pipeline, asset, mustKeep } = copy;
    const relation = relations.get(tableKey(table));
    const source = "table" in from ? from.table : undefined;
    const record = "view" in from ? from.record : (records.get(tableKey(from.table)) as TableRecord);
    const { head } = summaries.of(table);
    requireOwned(engine, { ...copy, schema: record.schema }, relation, summaries);
    if (mustKeep && source && relation?.kind === "table") {
      const present = relation.columns ?? Object.keys(head?.schema ?? {});
      const rows = `select * from ${session.dialect.table(source)}`;
      const deadLetters = `select scope, raw, row_key from ${metadata.sql("dead_letters")} where ${metadata.about(source)}`;
      await requireKept(session, { table, present, metadata, rows, deadLetters }, mustKeep);
    }
    const summary = source && summaries.of(source);
    const target = {
      table,
      kind: source ? ("table" as const) : ("view" as const),
      columns: Object.keys(record.schema),
    };
    const leftOut = new Set("table" in from ? from.without?.keys : []);
    plans.push({
      relation,
      source: source && { table: source, relation: relations.get(tableKey(source)) as Found },
      select: selectOf(engine, copy, target.columns),
      conform: "view" in from ? from.conform : undefined,
      properties: planProperties(target, copy.properties, head?.properties, {
        keepsOthers: relation !== undefined && table.schema !== metadata.schema,
      }),
      operations: copyingMetadata(engine, copy, summaries),
      recording: {
        ...record,
        table,
        pipeline,
        asset,
        runId: runId ?? (summary?.head?.runId as string),
        kind: target.kind,
        anew: true,
        entries: inForce(record.entries).filter(({ key }) => !leftOut.has(key)),
        fields: source && (await readFields(session, metadata, source)),
        properties: appliedOf(copy.properties),
      },
      hasDeadLetters: summary?.hasDeadLetters ?? false,
      hasState: summary?.hasState ?? false,
    });
  }
  return plans;
}

function selectOf({ adapter: { dialect } }: Engine, { from }: Copy, columns: readonly string[]): string {
  if ("view" in from) return from.view;
  const where = from.without ? ` where (${from.without.condition}) is not true` : "";
  return `select ${columnList(dialect, columns)} from ${dialect.table(from.table)}${where}`;
}

/** A copy's entries are of one commit, where no order tells which of a key's scopes has superseded the others. */
function inForce(entries: readonly LedgerEntry[]): LedgerEntry[] {
  const lastWhole = new Map(entries.flatMap(({ key, scope }, index) => (scope === "" ? [[key, index]] : [])));
  const last = new Map(entries.map(({ key }, index) => [key, index]));
  return entries.filter(({ key, scope }, index) =>
    scope === "" ? index === last.get(key) : index > (lastWhole.get(key) ?? -1),
  );
}

/** Statements that give the table its source's state and dead letters. They may be repeated. */
function copyingMetadata({ metadata, adapter }: Engine, { table, from }: Copy, summaries: Summaries): string[] {
  const { literal } = metadata.dialect;
  const flags = { state: "hasState", dead_letters: "hasDeadLetters" } as const;
  return (["state", "dead_letters"] as const).flatMap((name) => {
    const forgetting = summaries.of(table)[flags[name]] ? metadata.forgetting(table, [name]) : [];
    if ("view" in from || !summaries.of(from.table)[flags[name]]) return forgetting;
    const columns = Object.keys(metadataColumns()[name]).filter((column) => !column.startsWith("table_"));
    // A script's rows have no order but the one that they store.
    const isNumbered = name === "dead_letters" && adapter.commits.kind === "scripts";
    if (isNumbered) columns.push(adapter.deadLetterOrder);
    const order = name === "dead_letters" && !isNumbered ? ` order by ${adapter.deadLetterOrder}` : "";
    return [
      ...forgetting,
      `insert into ${metadata.sql(name)} (table_schema, table_name, ${columns.join(", ")})
       select ${literal(table.schema)}, ${literal(table.name)}, ${columns.join(", ")} from ${metadata.sql(name)} where ${metadata.about(from.table)}${order}`,
    ];
  });
}

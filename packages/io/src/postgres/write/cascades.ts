import { PipelineError, plural } from "@segmentstream/errors";
import { type PostgresLink, postgresDialect } from "@segmentstream/warehouse/internal";
import { namesSql, type TablePlace } from "../table-place.js";

/**
 * For each foreign key that acts on a delete: how many rows this session has deleted of the table that it refers to, and
 * deleted or changed of its own. The counters also see what privileges and row policies would hide from a query.
 */
const countersSql = ({ family }: TablePlace): string =>
  `select pg_constraint.oid::text as id, format('%I.%I', nspname, relname) as name, current_setting('track_counts')::boolean as counts,
     pg_stat_get_xact_tuples_deleted(confrelid) as referred,
     pg_stat_get_xact_tuples_deleted(conrelid) + pg_stat_get_xact_tuples_updated(conrelid) as reached
   from pg_constraint join pg_class on pg_class.oid = conrelid join pg_namespace on pg_namespace.oid = relnamespace
   where confdeltype in ('c', 'n', 'd') and conrelid <> confrelid
     and format('%I.%I', nspname, relname) <> all(${postgresDialect.literal(family)})`;

type Counters = { id: string; name: string; counts: boolean; referred: bigint; reached: bigint };

/** Runs a delete in the open transaction, and throws if a foreign key or inheritance carried it to the rows of another table. */
export async function deleteAlone(
  link: PostgresLink,
  statement: string,
  place: TablePlace,
  cascades: readonly TablePlace[],
): Promise<void> {
  const read = async () => (await link.all(countersSql(place))) as Counters[];
  const before = new Map((await read()).map((counters) => [counters.id, counters]));
  const deleted = await deleteOwnRows(link, statement, place);
  if (deleted === 0 || before.size === 0) return;
  const after = await read();
  const grown = (now: Counters, field: "referred" | "reached") =>
    Number(now[field] - (before.get(now.id)?.[field] ?? 0n));
  // A partition's rows are counted under its own name, and the key may refer to its parent.
  const isReached = (key: Counters) => grown(key, "referred") > 0 || cascades.length > 0;
  const hit = after.find((key) => isReached(key) && grown(key, "reached") > 0);
  const other = hit?.name ?? (after[0]?.counts === false ? cascades[0]?.table : undefined);
  if (other === undefined) return;
  const rows = hit ? plural(grown(hit, "reached"), "row") : "rows";
  throw wouldCascade(place.table, other, `delete or change ${rows} of ${other}, through a foreign key`);
}

/** A delete also reaches the tables that inherit. A partition's rows are its parent's own, but theirs are not. */
async function deleteOwnRows(link: PostgresLink, statement: string, { table }: TablePlace): Promise<number> {
  const oid = `to_regclass(${postgresDialect.literal(table)})`;
  const hasHeirs = await link.run(`select from pg_class where oid = ${oid} and relkind <> 'p' and relhassubclass`);
  if (!hasHeirs) return link.run(statement);
  const counts = (await link.all(
    `with gone as (${statement} returning tableoid as id)
     select (${namesSql("gone.id")}) as name, count(*) as rows from gone group by id order by 1`,
  )) as { name: string; rows: bigint }[];
  const heir = counts.find(({ name }) => name !== table);
  if (!heir) return Number(counts[0]?.rows ?? 0);
  throw wouldCascade(
    table,
    heir.name,
    `delete ${plural(Number(heir.rows), "row")} of ${heir.name}, which inherits from it`,
  );
}

const wouldCascade = (table: string, reaches: string, effect: string): PipelineError =>
  new PipelineError({
    code: "would_cascade",
    subject: { table, reaches },
    message: `Replacing the rows of ${table} would ${effect}.`,
    remedy: 'Use mode: "merge", which deletes nothing, or add cascade: true to allow it. Nothing was exported.',
  });

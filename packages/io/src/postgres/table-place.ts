import { type PostgresLink, postgresDialect } from "@segmentstream/warehouse/internal";
import { partsOf, tableSql } from "./table-name.js";

const { literal } = postgresDialect;

const PREFIX = "postgres:";

/** A table as its server knows it, however its URL and its name are spelt. It need not exist. */
export interface TablePlace {
  readonly database: string;
  /** As `schema.name`, quoted where it must be. */
  readonly table: string;
  /** The tables that share rows with it: itself, its partitions or heirs, and those that it is part of. */
  readonly family: readonly string[];
}

/** A server restored from another's backup has that one's system identifier, but not its start. */
export const DATABASE_ID = "extract(epoch from pg_postmaster_start_time()) || ' ' || current_database()";

/** A `SELECT` of the names of some relations, as a `TablePlace` has them. */
export const namesSql = (oids: string): string =>
  `select format('%I.%I', nspname, relname) from pg_class as c join pg_namespace as n on n.oid = relnamespace where c.oid in (${oids})`;

/** Locks nothing. */
export async function placeOf(link: PostgresLink, name: string): Promise<TablePlace> {
  const oid = `to_regclass(${literal(tableSql(name))})::oid`;
  const [relation, schema] = partsOf(name).reverse().map(literal);
  const [found] = await link.all(
    `with recursive above(id) as (select ${oid} union select inhparent from pg_inherits join above on inhrelid = id),
       below(id) as (select ${oid} union select inhrelid from pg_inherits join below on inhparent = id)
     select ${DATABASE_ID} as database, array(${namesSql("table above union table below")}) as family,
       coalesce((${namesSql(oid)}), format('%I.%I', ${schema ?? "coalesce(current_schema(), 'public')"}, ${relation})) as table`,
  );
  const place = found as unknown as TablePlace;
  return { ...place, family: place.family.length > 0 ? place.family.toSorted() : [place.table] };
}

/** The other tables whose rows a foreign key deletes or changes when those of `place` are deleted. */
export async function cascadesFrom(link: PostgresLink, { family }: TablePlace): Promise<TablePlace[]> {
  const [found] = await link.all(
    `with recursive reached(id, action) as (
       select c.oid, 'c'::"char" from pg_class as c join pg_namespace as n on n.oid = relnamespace
       where format('%I.%I', nspname, relname) = any(${literal(family)})
       union select conrelid, confdeltype from pg_constraint join reached on confrelid = id
       where action = 'c' and confdeltype in ('c', 'n', 'd'))
     select ${DATABASE_ID} as database, array(${namesSql("select id from reached")}) as tables`,
  );
  const { database, tables } = found as { database: string; tables: string[] };
  return tables.filter((table) => !family.includes(table)).map((table) => ({ database, table, family: [table] }));
}

/** For the `places` of a delivery. */
export const placeText = (place: TablePlace): string => PREFIX + JSON.stringify(place);

export const tablePlacesIn = (places: readonly string[]): TablePlace[] =>
  places.filter((place) => place.startsWith(`${PREFIX}{`)).map((place) => JSON.parse(place.slice(PREFIX.length)));

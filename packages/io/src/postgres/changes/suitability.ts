import { listNames, PipelineError } from "@segmentstream/errors";
import { type PostgresLink, postgresDialect } from "@segmentstream/warehouse/internal";
import type { Table } from "../read/relation.js";

const { identifier, literal } = postgresDialect;

/** What the catalog says of a table that can be followed. */
export interface Suitable {
  readonly database: string;
  /** Each declared column's number and type. */
  readonly columns: readonly string[];
  readonly isPartitioned: boolean;
  /** Whether an index keeps the merge key unique at every moment. */
  readonly isUnique: boolean;
  /** Whether its columns are all `not null`. */
  readonly isKeyRequired: boolean;
}

interface Facts extends Omit<Suitable, "isUnique"> {
  readonly walLevel: string;
  readonly isStandby: boolean;
  readonly isTable: boolean;
  readonly hasChildren: boolean;
  readonly generated: readonly string[];
  readonly uniqueKeys: readonly string[][];
}

/** The table, or one of its partitions. */
interface Part {
  readonly sql: string;
  readonly isLogged: boolean;
  readonly isFull: boolean;
  readonly isKeyDeferrable: boolean;
  readonly identity: readonly string[];
}

/** The key columns of the row of `pg_index`, without those that it only includes. */
const INDEXED = `array(select attname from pg_attribute where attrelid = indrelid and attnum = any(indkey[0:indnkeyatts - 1]))`;

/** A `SELECT` of the ids of a table and its partitions. */
export const treeOf = ({ oid }: Table): string =>
  `select ${oid}::oid union select relid from pg_partition_tree(${oid})`;

async function factsOf(
  link: PostgresLink,
  { oid }: Table,
  names: readonly string[],
  key: readonly string[],
): Promise<Facts> {
  const declared = `from pg_attribute where attrelid = c.oid and attname = any(${literal(names)})`;
  const [facts] = await link.all(
    `select current_database() as database, current_setting('wal_level') as "walLevel", pg_is_in_recovery() as "isStandby",
       relkind in ('r', 'p') as "isTable", relkind = 'p' as "isPartitioned",
       relkind = 'r' and exists (select from pg_inherits where inhparent = c.oid) as "hasChildren",
       array(select concat_ws(' ', attname, attnum, atttypid, atttypmod) ${declared} order by attnum) as columns,
       array(select attname ${declared} and attgenerated <> '') as generated,
       (select bool_and(attnotnull) ${declared} and attname = any(${literal(key)})) as "isKeyRequired",
       array(select to_json(${INDEXED}) from pg_index where indrelid = c.oid
             and indisunique and indisvalid and indimmediate and indpred is null and indexprs is null) as "uniqueKeys"
     from pg_class as c where oid = ${oid}`,
  );
  return facts as unknown as Facts;
}

async function partsOf(link: PostgresLink, table: Table): Promise<Part[]> {
  const parts = await link.all(
    `select oid::regclass::text as sql,
       relpersistence = 'p' and relkind <> 'f' as "isLogged", relreplident = 'f' as "isFull",
       exists (select from pg_index where indrelid = c.oid and indisprimary and not indimmediate) as "isKeyDeferrable",
       coalesce((select ${INDEXED} from pg_index where indrelid = c.oid and indisvalid and indimmediate
                 and case relreplident when 'd' then indisprimary when 'i' then indisreplident end), '{}') as identity
     from pg_class as c where oid in (${treeOf(table)}) order by oid`,
  );
  return parts as unknown as Part[];
}

/**
 * Says why a table cannot be followed, and changes nothing. It must come first: once a table with no replica identity is
 * published, its own application's updates and deletes fail.
 */
export async function requireSuitable(
  link: PostgresLink,
  table: Table,
  names: readonly string[],
  key: readonly string[],
): Promise<Suitable> {
  const refusal = (code: string, message: string, remedy: string) =>
    new PipelineError({ code, subject: { table: table.label }, message, remedy });
  const facts = await factsOf(link, table, names, key);
  if (facts.walLevel !== "logical") {
    throw refusal(
      "wrong_wal_level",
      `Change capture needs wal_level = logical, but the server has ${facts.walLevel}.`,
      'Run "alter system set wal_level = logical" and restart the server, or turn on logical replication in its host\'s settings.',
    );
  }
  if (facts.isStandby) throw refusal("unsupported", "The server is a standby.", "Capture changes from the primary.");
  const parts = await partsOf(link, table);
  const kind = !facts.isTable
    ? "is not a table"
    : facts.hasChildren
      ? "has tables that inherit from it"
      : parts.some(({ isLogged }) => !isLogged) && "is unlogged, or has a partition that is";
  if (kind) {
    const message = `${table.label} ${kind}, so its changes cannot be captured.`;
    throw refusal("unsupported", message, "Read it without changes, whole or by a cursor.");
  }
  if (facts.generated.length > 0) {
    const message = `Postgres does not send changes of the generated ${listNames(facts.generated)} in ${table.label}.`;
    throw refusal("unsupported", message, "Leave that out of the schema, and compute it in a model.");
  }

  const isUnique = facts.uniqueKeys.some((unique) => unique.every((name) => key.includes(name)));
  for (const { sql, isFull, isKeyDeferrable, identity } of parts) {
    const useFull = `run "alter table ${sql} replica identity full"`;
    if (isFull) continue;
    if (identity.length === 0 && isKeyDeferrable) {
      throw refusal(
        "no_replica_identity",
        `The primary key of ${sql} is deferrable, so Postgres cannot use it as the replica identity.`,
        `Make that key again without "deferrable". Or, if no key ever repeats within a transaction, ${useFull}.`,
      );
    }
    if (identity.length === 0) {
      throw refusal(
        "no_replica_identity",
        `${sql} has no replica identity, so Postgres cannot say which row an update or a delete is about.`,
        `Give it a primary key on (${key.map(identifier).join(", ")}) that is its replica identity, or ${useFull}.`,
      );
    }
    if (isUnique && key.every((name) => identity.includes(name))) continue;
    throw refusal(
      "no_replica_identity",
      `The source merges on ${listNames(key)}, but the replica identity of ${sql} is ${listNames(identity)}.`,
      `Give mergeOn() those columns, or ${useFull}.`,
    );
  }
  const { database, columns, isPartitioned, isKeyRequired } = facts;
  return { database, columns, isPartitioned, isUnique, isKeyRequired };
}

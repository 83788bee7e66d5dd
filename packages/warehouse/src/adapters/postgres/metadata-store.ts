import { LEDGER_FORMAT, requireKnownLedger, tableKey } from "../../contract/ledger.js";
import type { TableName } from "../../contract/warehouse.js";
import { migratedRows } from "../../metadata/format-1.js";
import { Metadata, type MetadataTable, metadataColumns } from "../../metadata/tables.js";
import { digestOf } from "../../publish/digest.js";
import { lockOn } from "./names.js";
import { copyRows } from "./rows/copy.js";
import type { Session } from "./session.js";
import { postgresDialect } from "./sql/dialect.js";
import { identifier, literal, sqlType, tableSql } from "./sql/spelling.js";

/** These order text by code point, as the other warehouses do. All but the last also know the cases of every letter. */
const COLLATIONS = ["pg_c_utf8", "C.utf8", "C.UTF-8", "C"];

/**
 * Postgres compares no text across two collations, and an upgrade may bring a better one. So the first metadata of a
 * database keeps its collation as that of a column, which a dump restores, and every prefix follows it.
 */
const COLLATION = `coalesce(
  (select collname from pg_class join pg_attribute on attrelid = pg_class.oid join pg_collation on pg_collation.oid = attcollation
   where relname = 'format' and attname = '_ss_collated' limit 1),
  (select collname from pg_collation where collname in (${COLLATIONS.map(literal)})
   order by array_position(${literal(COLLATIONS)}, collname::text) limit 1))`;

const columnsOf = (name: MetadataTable): string[] =>
  Object.entries(metadataColumns()[name]).map(([column, type]) => `${column} ${sqlType(type)}`);

/** The metadata tables of one prefix. */
export class MetadataStore extends Metadata {
  /** For the text columns of new tables. */
  collation = "C";
  isCurrent = false;

  constructor(prefix: string) {
    super(postgresDialect, prefix);
  }

  /** Undefined if they do not exist. It refuses a format that is newer than this code. */
  async open(session: Session): Promise<number | undefined> {
    if (this.isCurrent) return LEDGER_FORMAT;
    const [found] = await session.all(
      `select exists (select from pg_tables where schemaname = ${literal(this.schema)} and tablename = 'format') as present,
         ${COLLATION} as collation`,
    );
    this.collation = found?.collation as string;
    if (!found?.present) return undefined;
    const [format] = await session.all(`select max(version) as version from ${this.sql("format")}`);
    requireKnownLedger(format?.version);
    this.isCurrent = format?.version === LEDGER_FORMAT;
    return format?.version as number;
  }

  /** Creates or migrates them, and creates these SQL schemas, where they are missing. `if not exists` alone does not survive a race. */
  async prepare(session: Session, schemas: readonly string[]): Promise<void> {
    await session.begin(`select pg_advisory_xact_lock(${lockOn("schemas")})`);
    const wanted = `select unnest(${literal([this.schema, ...schemas])}) as name`;
    // Asking for one that exists would need the right to create it.
    for (const { name } of await session.all(`${wanted} except select nspname from pg_namespace`))
      await session.run(`create schema ${identifier(name as string)}`);
    const format = await this.open(session);
    if (format === undefined) await session.run(this.#definition);
    else if (format === 1) await this.#migrate(session);
    await session.commit();
  }

  draftOf(table: TableName): TableName {
    return this.table(`_ss_draft_${digestOf(tableKey(table))}`);
  }

  /** Drops the drafts of tables whose lease the caller has: those of a run that failed, was cancelled or was killed. */
  async sweepDrafts(session: Session, tables: readonly TableName[]): Promise<void> {
    const names = tables.map((table) => this.draftOf(table).name);
    const found = await session.all(
      `select tablename from pg_tables where schemaname = ${literal(this.schema)} and tablename = any(${literal(names)})`,
    );
    for (const draft of found.map(({ tablename }) => this.table(tablename as string)))
      await session.run([`drop table if exists ${tableSql(draft)}`, ...this.forgetting(draft)].join("; "));
  }

  /** The table is altered and not replaced, so that its grants stay. The lock waits for commits that are under way. */
  async #migrate(session: Session): Promise<void> {
    const ledger = this.sql("ledger");
    const present = (await session.columnsOf(`select * from ${ledger}`)).map(({ name }) => name);
    const { ledger: columns } = metadataColumns();
    const added = columnsOf("ledger").filter((column) => !present.includes(column.split(" ")[0] as string));
    await session.run(
      `lock table ${ledger}; create temp table _ss_format_1 on commit drop as table ${ledger}; create index on _ss_format_1 (sequence);
       delete from ${ledger}; alter table ${ledger} drop shape, ${added.map((column) => `add ${column}`)};
       alter table ${this.sql("dead_letters")} add cursor_value text; ${this.#workDefinition}; update ${this.sql("format")} set version = ${LEDGER_FORMAT}`,
    );
    // Whoever could read or write the ledger can do the same with its other half.
    const grants = await session.all(
      `select format('grant %s on %s to %s', privilege_type, ${literal(this.sql("work"))}, coalesce(nullif(grantee, 0)::regrole::text, 'public')) as statement
       from pg_class, aclexplode(coalesce(relacl, acldefault('r', relowner))) where oid = ${literal(ledger)}::regclass`,
    );
    for (const { statement } of grants) await session.run(statement as string);
    const { signal } = new AbortController();
    for await (const page of migratedRows(session, "_ss_format_1")) {
      await copyRows(session, ledger, page.ledger, { schema: columns, signal });
      await copyRows(session, this.sql("work"), page.work, { schema: metadataColumns().work, signal });
    }
  }

  get #workDefinition(): string {
    const work = this.sql("work");
    return `create table ${work} (${columnsOf("work")}); create index on ${work} (asset, md5(partition_key))`;
  }

  get #definition(): string {
    const [ledger, deadLetters] = [this.sql("ledger"), this.sql("dead_letters")];
    return `create table ${this.sql("format")} as select ${LEDGER_FORMAT} as version, null::text collate ${identifier(this.collation)} as _ss_collated;
      create table ${this.sql("leases")} (table_key text primary key, token text, holder text, expires_at timestamptz);
      create table ${this.sql("run_records")} (run_id text, key text, value text, stored_at timestamptz default now(), primary key (run_id, key));
      create table ${this.sql("state")} (${columnsOf("state")});
      create table ${deadLetters} (sequence bigint generated always as identity, ${columnsOf("dead_letters")});
      create index on ${deadLetters} (lower(table_schema), lower(table_name), partition_key);
      create table ${ledger} (${columnsOf("ledger")});
      create sequence ${this.sql("ledger_sequence")};
      create index on ${ledger} (lower(table_schema), lower(table_name), sequence);
      create index on ${ledger} (lower(table_schema), lower(table_name), sequence) where anew;
      create index on ${ledger} (md5(partition_key));
      create index on ${ledger} using hash (commit_id);
      ${this.#workDefinition}`;
  }
}

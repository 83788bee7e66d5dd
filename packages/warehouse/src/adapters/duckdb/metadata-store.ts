import { LEDGER_FORMAT, requireKnownLedger, tableLabel } from "../../contract/ledger.js";
import type { TableName } from "../../contract/warehouse.js";
import type { Session } from "../../local/session.js";
import { duckdbDialect } from "../../local/sql/dialect.js";
import { columnDefinitions, identifier } from "../../local/sql/spelling.js";
import { TableWriter } from "../../local/table-writer.js";
import { migratedRows } from "../../metadata/format-1.js";
import { Metadata, type MetadataTable, metadataColumns } from "../../metadata/tables.js";

const DRAFT = "_ss_draft ";

/** The metadata tables of one prefix, in an open database. */
export class MetadataStore extends Metadata {
  /** Undefined while the tables do not exist. */
  format: number | undefined;
  /** The latest of the ledger and of the work. No other process can add to it while the database is open. */
  sequence = 0n;

  constructor(prefix: string) {
    super(duckdbDialect, prefix);
  }

  get definition(): string {
    const tables = Object.entries(metadataColumns()).map(
      ([name, columns]) => `create table ${this.sql(name)} (${columnDefinitions(columns)})`,
    );
    return `create schema if not exists ${identifier(this.schema)};
      create table ${this.sql("format")} as select ${LEDGER_FORMAT} as version; ${tables.join("; ")}`;
  }

  async open(session: Session): Promise<void> {
    const [format] = await session.all(`select max(version) as version from ${this.sql("format")}`);
    requireKnownLedger(format?.version);
    this.format = format?.version as number;
    const latest = (this.format === 1 ? ["ledger"] : ["ledger", "work"]).map(
      (name) => `(select max(sequence) from ${this.sql(name)})`,
    );
    this.sequence = (await session.all(`select greatest(0, ${latest}) as sequence`))[0]?.sequence as bigint;
  }

  /** From format 1, in one commit. */
  async migrate(session: Session): Promise<void> {
    const { signal } = new AbortController();
    session.hasTemporaries = true;
    session.begin();
    await session.run(
      `create temp table _ss_format_1 as from ${this.sql("ledger")}; update ${this.sql("format")} set version = ${LEDGER_FORMAT};
       alter table ${this.sql("dead_letters")} add cursor_value varchar`,
    );
    const writerOf = (name: MetadataTable) =>
      new TableWriter(session, this.table(name), { schema: metadataColumns()[name], signal });
    const [ledger, work] = [writerOf("ledger"), writerOf("work")];
    for await (const page of migratedRows(session, "temp._ss_format_1")) {
      await ledger.write({ rows: page.ledger });
      await work.write({ rows: page.work });
    }
    for (const writer of [ledger, work]) await writer.finish();
    await session.commit();
    this.format = LEDGER_FORMAT;
  }

  draftOf(table: TableName): TableName {
    return this.table(DRAFT + tableLabel(table));
  }

  /** The table that a draft is for. Undefined if it is no draft. */
  draftedBy({ schema, name }: TableName): TableName | undefined {
    const [, of, table] =
      (schema === this.schema && name.startsWith(DRAFT) && /^([^.]+)\.(.+)$/.exec(name.slice(DRAFT.length))) || [];
    return of && table ? { schema: of, name: table } : undefined;
  }
}

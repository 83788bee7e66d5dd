import type { Schema } from "@segmentstream/schema";
import type { Adapter, Row } from "../../contract/adapter.js";
import type { Dialect } from "../../contract/dialect.js";
import { type Leasable, type Lease, tablesAmong } from "../../contract/lease.js";
import { tableKey } from "../../contract/ledger.js";
import type { Site } from "../../contract/site.js";
import type { Transactions } from "../../contract/transaction.js";
import type {
  OpenOptions,
  QueryOptions,
  ResultColumn,
  TableName,
  Turns,
  WaitOptions,
} from "../../contract/warehouse.js";
import { Session, withSession } from "../../local/session.js";
import { conform } from "../../local/sql/conform.js";
import { copyToParquet } from "../../local/sql/copy-to-parquet.js";
import { duckdbDialect } from "../../local/sql/dialect.js";
import { resultColumns } from "../../local/sql/result-columns.js";
import { tableSql } from "../../local/sql/spelling.js";
import { conformed } from "../../local/table-writer.js";
import { viewsNaming } from "../../publish/views-naming.js";
import { BriefWrites } from "./brief-writes.js";
import type { Database } from "./database.js";
import { type Borrowed, isBrief, makeWay } from "./database-file.js";
import { isWanted } from "./file-notes.js";
import type { MetadataStore } from "./metadata-store.js";
import { SideCatalogs } from "./side-catalogs.js";
import { siteOf } from "./site.js";
import { DuckdbTransaction } from "./transaction.js";

/** What a handle works with while it has the database. */
interface Held extends Borrowed {
  readonly metadata: MetadataStore;
  readonly side: SideCatalogs;
}

async function hold(borrowed: Borrowed, prefix: string): Promise<Held> {
  const metadata = await borrowed.database.metadata(prefix).catch((error: unknown) => {
    borrowed.release();
    throw error;
  });
  return { ...borrowed, metadata, side: new SideCatalogs(borrowed.database) };
}

export class DuckdbAdapter implements Adapter {
  readonly dialect: Dialect = duckdbDialect;
  readonly deadLetterOrder = "rowid";
  readonly turns: Turns | undefined;
  readonly commits: Transactions = {
    kind: "transactions",
    open: (options) => DuckdbTransaction.open(this.database, this.held.metadata, options),
  };
  readonly #brief: BriefWrites | undefined;
  #isClosed = false;

  private constructor(
    private held: Held,
    readonly prefix: string,
    private readonly opening: OpenOptions,
  ) {
    const file = held.writtenFile;
    if (file === undefined) return;
    const run = (sql: string) => this.#using((session) => session.run(sql));
    if (opening.brief) this.#brief = new BriefWrites(run, held);
    this.turns = {
      isWanted: () => this.held.side.isIdle && isWanted(file),
      makeWay: async (signal) => {
        this.held = await hold(await makeWay(file, () => this.close(), { ...opening, signal }), prefix);
        this.#isClosed = false;
      },
    };
  }

  static async open(borrowed: Borrowed, prefix: string, opening: OpenOptions): Promise<Adapter> {
    return new DuckdbAdapter(await hold(borrowed, prefix), prefix, opening);
  }

  get database(): Database {
    return this.held.database;
  }

  async all(sql: string): Promise<Row[]> {
    return this.#using((session) => session.all(sql));
  }

  async *query(sql: string, { schema, onColumns, signal }: QueryOptions = {}): AsyncGenerator<Row[]> {
    const session = await Session.open(this.database.instance, signal);
    try {
      // The instance may be a writer's, and a CTE that deletes calls itself a SELECT.
      await session.run("begin transaction read only");
      const rules = { rounds: false, fillsMissing: false, onUndeclared: () => {} };
      yield* session.pages(schema ? conform(sql, await session.columnsOf(sql), schema, rules) : sql, onColumns);
    } finally {
      await session.close();
    }
  }

  columnsOf(sql: string, schema?: Schema): Promise<ResultColumn[]> {
    return this.#using(async (session) =>
      resultColumns(await session.columnsOf(schema ? await conformed(session, { warehouseSql: sql }, schema) : sql)),
    );
  }

  readonly scratch: Adapter["scratch"] = (data, { schema, signal }) => this.held.side.scratch(data, schema, signal);

  readonly unload: Adapter["unload"] = (sql, { schema, path, signal }) =>
    this.#using(async (session) => {
      const select = await conformed(session, { localSql: sql }, schema);
      await session.run(copyToParquet(select, schema, path));
    }, signal);

  async format(): Promise<number | undefined> {
    // Planning a read of empty tables would be a tenth of a small pipeline's first run.
    return this.held.metadata.sequence > 0n ? this.held.metadata.format : undefined;
  }

  async exist(tables: readonly TableName[]): Promise<boolean[]> {
    return tables.map((table) => this.database.kindOf(table) !== undefined);
  }

  async dependentsOf(tables: readonly TableName[]): Promise<TableName[][]> {
    const views = await this.all(
      "select schema_name as schema, view_name as name, sql from duckdb_views() where database_name = current_database() and not internal",
    );
    return tables.map((table) => viewsNaming(views as never, table));
  }

  async metadataTables(): Promise<string[]> {
    return this.database.tablesIn(this.held.metadata.schema);
  }

  async describe(table: TableName): ReturnType<Adapter["describe"]> {
    const { comments = new Map() } = (await this.database.properties()).get(tableKey(table)) ?? {};
    if (this.database.kindOf(table) !== "view") return { view: undefined, comments };
    const [schema, name] = [table.schema, table.name].map(this.dialect.literal);
    const [found] = await this.all(
      `select sql from duckdb_views() where database_name = current_database() and lower(schema_name) = lower(${schema}) and lower(view_name) = lower(${name})`,
    );
    return { view: String(found?.sql).replace(/^CREATE VIEW (?:"[^"]*"|[^"\s])+ AS |;\s*$/g, ""), comments };
  }

  draftOf(table: TableName): TableName {
    return this.held.metadata.draftOf(table);
  }

  async site(): Promise<Site> {
    return siteOf(this.held.writtenFile ?? this.held.readOnlyFile);
  }

  async reach(other: Adapter): Promise<((table: TableName) => string) | undefined> {
    if (other.database === this.database) return tableSql;
    const file = other instanceof DuckdbAdapter && other.held.readOnlyFile;
    if (!file) return undefined;
    const catalog = await this.held.side.file(file);
    return (table) => tableSql({ ...table, catalog });
  }

  async lease(items: readonly Leasable[], options: WaitOptions): Promise<Lease> {
    // The drafts that something brief finds may be those of the run that let it in.
    const sweep = async () =>
      this.#isClosed || isBrief(this.opening) ? undefined : this.database.sweepDrafts(this.held.metadata);
    await this.#brief?.begin();
    await this.database.prepareFor(this.held.metadata, tablesAmong(items));
    await sweep();
    const lease = await this.database.leases.take(items, options, async () => {
      if (!isBrief(this.opening) && this.turns?.isWanted()) await this.turns.makeWay(options.signal);
    });
    return { token: lease.token, release: () => lease.release().then(sweep) };
  }

  leasedTables(token: string): readonly TableName[] | undefined {
    return this.database.leases.tablesOf(token);
  }

  async requireLease(name: string, token: string): Promise<void> {
    this.database.leases.require(name, token);
  }

  async close(): Promise<void> {
    if (this.#isClosed) return;
    this.#isClosed = true;
    try {
      await this.held.side.close();
      await this.#brief?.end();
    } finally {
      this.held.release();
    }
  }

  #using<Result>(use: (session: Session) => Promise<Result>, signal?: AbortSignal): Promise<Result> {
    return withSession(this.database.instance, signal, use);
  }
}

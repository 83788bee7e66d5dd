import type { Schema } from "@segmentstream/schema";
import { CompiledQuery, type DatabaseConnection } from "kysely";
import type { Dialect } from "../../contract/dialect.js";
import { Metadata } from "../../metadata/tables.js";
import { notASelect } from "../../publish/refusals.js";
import { Catalog } from "./catalog.js";
import type { Api } from "./jobs/api.js";
import { type Analysis, Jobs } from "./jobs/jobs.js";
import type { Settings } from "./options.js";
import { rowDecoder } from "./rows/decode.js";
import { conform } from "./sql/conform.js";
import { bigqueryDialect } from "./sql/dialect.js";

type Row = Record<string, unknown>;

/** A handle's way to BigQuery. Its jobs are cancelled when `signal` aborts. */
export class Session {
  readonly settings: Settings;
  readonly dialect: Dialect;
  readonly catalog: Catalog;
  /** Its dataset also holds drafts and scratch tables. */
  readonly metadata: Metadata;

  constructor(
    private readonly api: Api,
    readonly jobs: Jobs = new Jobs(api),
    readonly signal: AbortSignal = new AbortController().signal,
  ) {
    this.settings = api.settings;
    this.dialect = bigqueryDialect(api.settings.project);
    this.catalog = new Catalog(api);
    this.metadata = new Metadata(this.dialect, api.settings.prefix);
  }

  /** Without a signal, one that nothing stops. */
  until(signal?: AbortSignal): Session {
    return new Session(this.api, this.jobs, signal);
  }

  /** Runs a statement or a script. `more` adds to the query's configuration. */
  run(sql: string, { commits, ...more }: { commits?: boolean; [setting: string]: unknown } = {}): Promise<string> {
    const limit = this.settings.maximumBytesBilled;
    const query = { query: sql, useLegacySql: false, ...(limit && { maximumBytesBilled: String(limit) }), ...more };
    return this.jobs.run({ query }, { signal: this.signal, commits });
  }

  async *pages(sql: string, schema?: Schema): AsyncGenerator<Row[]> {
    const connection = await this.#connection(schema);
    // What the driver takes for a row of the stream is a whole page.
    for await (const { rows } of connection.streamQuery<Row[]>(CompiledQuery.raw(sql), 1)) yield* rows;
  }

  /** The rows of a small result. A script's are those of its last statement. */
  async all(sql: string): Promise<Row[]> {
    return (await (await this.#connection()).executeQuery<Row>(CompiledQuery.raw(sql))).rows;
  }

  /** A dry run, which is free. Refuses anything but one `SELECT`. */
  async analyse(sql: string): Promise<Analysis> {
    const analysis = await this.jobs.analyse(sql, this.signal);
    if (!analysis.isSelect) throw notASelect();
    return analysis;
  }

  /** A model's `SELECT` with exactly the schema's columns, which fails on a value that does not fit. */
  async conformed(sql: string, schema: Schema, exact?: boolean): Promise<string> {
    return conform(sql, (await this.analyse(sql)).fields, schema, { rounds: true, exact, fillsMissing: false });
  }

  /** kysely-bigquery's connection, on a client of ours. Google's would round INT64, and retries with no job ids. */
  #connection(schema?: Schema): Promise<DatabaseConnection> {
    const createQueryStream = ({ query }: { query: string }) => this.#decodedPages(query, schema);
    async function query(options: { query: string }): Promise<[Row[]]> {
      const pages: Row[][] = [];
      for await (const page of createQueryStream(options)) pages.push(page);
      return [pages.flat()];
    }
    const { BigQueryDialect } = this.api.libraries.dialect;
    // Its types come from Kysely's CommonJS build, which TypeScript takes for another library.
    return new BigQueryDialect({ bigquery: { query, createQueryStream } as never })
      .createDriver()
      .acquireConnection() as never;
  }

  async *#decodedPages(sql: string, schema: Schema | undefined): AsyncGenerator<Row[]> {
    for await (const { fields, rows } of this.jobs.pages(await this.run(sql), this.signal)) {
      if (rows.length > 0) yield rows.map(rowDecoder(fields, schema));
    }
  }
}

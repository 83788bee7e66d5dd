import type { Problem } from "@segmentstream/errors";
import type { Calendar } from "@segmentstream/partitions";
import type { ColumnType, Schema } from "@segmentstream/schema";
import type { Change, Claim, Data, Granularity, Grouping, Promotion, Receipt, Scope } from "./change.js";
import type { CopyCommit, StoredDefinition } from "./copies.js";
import type { Dialect } from "./dialect.js";
import type { Examined } from "./drop.js";
import type { Leasable, Lease } from "./lease.js";
import type {
  Amendment,
  DeadLetter,
  HistoryEntry,
  LastCommit,
  LedgerPruning,
  Note,
  SourceState,
  TableRecord,
  WorkName,
  WorkRecord,
} from "./ledger.js";
import type { TableProperties } from "./properties.js";
import type { Sharing } from "./sharing.js";
import type { Site } from "./site.js";

export interface TableName {
  /** The SQL schema, such as `bronze`. */
  readonly schema: string;
  readonly name: string;
}

/** Something that an asset may need and a warehouse may lack. */
export type Capability = "json" | "arrays" | "nestedArrays" | "structs";

/** Which of a table's properties a warehouse can keep. Those that it cannot are left out, and the pipeline still runs. */
export type PropertyCapability = "comments" | "grants" | "indexes";

/** How a pipeline writes a table that has a calendar. */
export interface PlannedCalendar {
  readonly column: string;
  readonly calendar: Calendar;
  /** The most partitions in one change. */
  readonly batch: number;
  readonly granularity?: Granularity | undefined;
}

/** A table that a pipeline declares. */
export interface PlannedTable {
  readonly table: TableName;
  readonly schema: Schema;
  /** Whether the pipeline writes it. */
  readonly isOwn?: boolean | undefined;
  readonly properties?: TableProperties | undefined;
  /** Present if the pipeline writes it by a calendar. `schema` is empty while the columns have yet to be inferred. */
  readonly partitioned?: PlannedCalendar | undefined;
}

/** Where a pipeline's tables live. Making one does no I/O. */
export interface Warehouse {
  /** Such as `"duckdb"`. For people: shared code asks about `capabilities` instead. */
  readonly kind: string;
  /** Which database, for manifests and messages. Never holds a secret. */
  readonly location: string;
  /** Equal for two that hold the same tables. Undefined if that depends on the state folder, as for the default. */
  readonly identity: unknown;
  /** True if its tables end with the process. Nobody is alerted about those. */
  readonly isInMemory?: boolean;
  /** Present if its engine runs in this process. It gives a text that changes whenever its file does, without opening it. */
  stamp?(stateDir: string): string;
  /** Goes before the name of each SQL schema, such as `dev_`. May be empty. */
  readonly prefix: string;
  readonly dialect: Dialect;
  readonly capabilities: readonly (Capability | PropertyCapability)[];
  /** Why it cannot store a table, such as a name that is too long. Validation calls it with a valid schema. */
  problems?(asset: PlannedTable): readonly Problem[];
  open(options: OpenOptions): Promise<WarehouseHandle>;
  /** Present if it keeps a copy for readers. Brings that up to date, and says whether it had to. */
  publishSnapshot?(options: Omit<OpenOptions, "access">): Promise<boolean>;
  /** Who has the lease on a name now, if anyone. It neither waits for a holder nor disturbs one. */
  holderOf(name: string, options: Pick<OpenOptions, "stateDir" | "signal">): Promise<string | undefined>;
}

/** `"write"` for a run; `"read"` for SQL that the pipeline wrote; `"query"` for SQL that a person typed. */
export type Access = "write" | "read" | "query";

export interface WaitOptions {
  /** Who is asking, in the words that those who wait for it are told. */
  readonly holder: string;
  /** How long to wait for another holder before failing with `warehouse_busy`. */
  readonly waitMs: number;
  /** Called once, when waiting begins. */
  readonly onWait?: (holder: string) => void;
  readonly signal?: AbortSignal;
}

export interface OpenOptions extends WaitOptions {
  readonly access: Access;
  /** The folder of local state. */
  readonly stateDir: string;
  /** Whether a run that holds the warehouse may let it in between two steps. Default: unless it writes. */
  readonly brief?: boolean;
}

export interface QueryOptions {
  /** Verifies the result against these columns, and gives its values as they are declared. */
  readonly schema?: Schema;
  /** Called before the first page, so that an empty result still has columns. */
  readonly onColumns?: (names: readonly string[]) => void;
  readonly signal?: AbortSignal;
}

/** A column of a result. `type` is undefined if `t` has nothing like the warehouse's `sqlType`. */
export interface ResultColumn {
  readonly name: string;
  readonly sqlType: string;
  readonly type: ColumnType | undefined;
  /** Set for a number with no size of its own, for which `type` is only a wide guess. */
  readonly unsized?: boolean | undefined;
}

/** An intermediate table. It is gone when it is dropped, when its handle closes and after a crash. */
export interface ScratchTable {
  /** Its name in SQL. */
  readonly sql: string;
  readonly columns: readonly ResultColumn[];
  readonly rows: number;
  drop(): Promise<void>;
}

/** An open warehouse. It fails with `PipelineError`s, marked `transient` where trying again may help. */
export interface WarehouseHandle {
  /** Pages of rows from one read-only statement. */
  query(sql: string, options?: QueryOptions): AsyncIterable<Record<string, unknown>[]>;
  /** Whether a table or view exists. */
  has(table: TableName): Promise<boolean>;
  /** Those of these tables that have no rows. One whose policies may hide rows from this account is not among them. */
  emptyAmong(tables: readonly TableName[]): Promise<TableName[]>;
  /** The columns of a `SELECT`, without running it. With a schema, throws if a model could not publish them as that. */
  columnsOf(sql: string, schema?: Schema): Promise<ResultColumn[]>;
  /** What a `SELECT` would read, without running it. Absent where the warehouse does not bill by the byte. */
  readonly estimate?: ((sql: string, signal?: AbortSignal) => Promise<{ readonly bytes: number }>) | undefined;
  /**
   * What the ledger holds about these tables, or about all. "All" are those outside its own SQL schema. It leaves out
   * a table that has been dropped, and with `keys` may leave out the entries of other partitions.
   */
  ledger(tables?: readonly TableName[], keys?: readonly string[]): Promise<TableRecord[]>;
  /** The same about work that leaves no table. It leaves out what has never been done. */
  work(names: readonly WorkName[], keys?: readonly string[]): Promise<WorkRecord[]>;
  /** The pipelines that have recorded work of these kinds. */
  pipelinesWith(kinds: readonly WorkName["kind"][]): Promise<string[]>;
  /** Every entry of a table or of some work, also the superseded ones that have not been pruned, oldest first. */
  history(of: TableName | WorkName): Promise<HistoryEntry[]>;
  /** The latest commit of each scope of these keys. One that only amends an entry does not count. */
  lastCommits(of: TableName | WorkName, keys: readonly string[]): Promise<LastCommit[]>;
  site(): Promise<Site>;
  state(table: TableName, options: { scope?: Scope | undefined; draft?: boolean }): Promise<SourceState | undefined>;
  /** The columns of a table's draft, if it has one. */
  draftSchema(table: TableName): Promise<Schema | undefined>;
  /** The latest `Verified.fields` of each of a table's scopes, by its `scopeKey`. */
  fields(table: TableName): Promise<Map<string, string>>;
  /** Oldest first. */
  deadLetters(table: TableName, limit?: number): Promise<DeadLetter[]>;
  /** How many each of these tables has, in their order, by one query. */
  countDeadLetters(tables: readonly TableName[]): Promise<number[]>;
  /** Stores data, as `schema` if one is given. Only a `warehouseSql` can do without. */
  scratch(data: Data, options: { schema?: Schema | undefined; signal: AbortSignal }): Promise<ScratchTable>;
  /** Writes the rows of a `SELECT` to a local Parquet file, in their order. */
  unload(sql: string, options: { schema: Schema; path: string; signal: AbortSignal }): Promise<void>;
  /** How this warehouse's SQL names the tables of another, which is open for reading. Undefined if it cannot. */
  reach(other: WarehouseHandle): Promise<((table: TableName) => string) | undefined>;
  /** Takes all the items or none, waiting for another holder. The tables' drafts last as long as the lease. */
  lease(items: readonly Leasable[], options: WaitOptions): Promise<Lease>;
  /** Throws `lease_lost` unless the token still holds a name. For work that has no commit to check it. */
  requireLease(name: string, token: string): Promise<void>;
  /** Corrects what the ledger says of leased tables and of work, in one commit. It is no part of their `history`. */
  amend(amendments: readonly Amendment[], by: { readonly runId: string; readonly token: string }): Promise<void>;
  /** Gives leased tables to another pipeline, with their entries, states and dead letters, in one commit. */
  reassign(tables: readonly TableName[], pipeline: string, token: string): Promise<void>;
  /**
   * Stages, verifies and publishes in one commit, or changes nothing. A known commit id is not applied again. Nothing
   * is committed once `signal` has aborted or the lease is gone.
   */
  publish(change: Change, token: string, signal: AbortSignal, grouping?: Grouping): Promise<Receipt>;
  /** Publishes changes to different tables in one commit. If one of them fails, none is published. */
  publishAll(changes: readonly Change[], token: string, signal: AbortSignal): Promise<Receipt[]>;
  /** Does nothing if the table has no draft. */
  promote(promotion: Promotion, token: string, signal: AbortSignal): Promise<void>;
  /**
   * Copies tables over leased ones, in one commit. Where a transaction cannot hold all of that, the next lease finishes what a
   * crash has left undone.
   */
  copy(commit: CopyCommit, token: string, signal: AbortSignal): Promise<void>;
  /** Whether such a commit is half done, so that the next lease will change the ledger. It runs no billed query. */
  hasUnfinishedCopy(): Promise<boolean>;
  /** Whether any table is named by `copyNameOf`. It runs no billed query. */
  hasCopies(): Promise<boolean>;
  definitionOf(record: TableRecord): Promise<StoredDefinition>;
  /** Gives a leased table its properties, and touches no row. Does nothing if it has them, or is not in the ledger. */
  applyProperties(
    claim: Claim,
    properties: TableProperties | undefined,
    token: string,
    signal: AbortSignal,
  ): Promise<void>;
  /** Compares tables with their records, and finds what depends on them. It leaves out those that are gone. */
  examine(records: readonly TableRecord[]): Promise<Examined[]>;
  /** Drops leased tables and views, with their entries, states and dead letters. It drops nothing that depends on them. */
  drop(tables: readonly Pick<Examined, "table" | "kind">[], token: string, signal: AbortSignal): Promise<void>;
  /** Records work, in one commit. */
  note(notes: readonly Note[]): Promise<void>;
  /** Deletes all that is recorded of one key of some work. */
  forget(work: WorkName, key: string): Promise<void>;
  /** Deletes superseded rows of leased tables and of work, in one commit. Only `history` and a repeat of those commits can tell. */
  pruneLedger(pruning: LedgerPruning, by: { readonly runId: string; readonly token: string }): Promise<void>;
  /** Present where an open handle keeps other processes out. */
  readonly turns?: Turns;
  /** Present where several machines can write at once. */
  readonly sharing?: Sharing;
  close(): Promise<void>;
}

export interface Turns {
  /** Whether something brief is waiting, and the handle has no scratch table that it would lose. */
  isWanted(): boolean;
  /** Lets it in, and takes the warehouse back. Leases stand. Nothing may use the handle meanwhile, nor after a failure. */
  makeWay(signal: AbortSignal | undefined): Promise<void>;
}

import type { Problem } from "@segmentstream/errors";
import type { Partitioning } from "@segmentstream/partitions";
import type { ColumnType, Json, Schema } from "@segmentstream/schema";
import type { Data, Dialect } from "@segmentstream/warehouse";
import type { Cursor, Log, Partition } from "./context.js";
import type { Discovery } from "./discovery.js";
import type { Ownership } from "./ownership.js";

/** A record that a reader cannot turn into a row. */
export interface Rejection {
  /** The record as it was read. */
  readonly raw: string;
  /** Where it is, such as `orders.csv, line 7`. */
  readonly origin: string;
  readonly column?: string | undefined;
  readonly reason: string;
  /** What `reread` needs beside `raw`, such as the file's header. */
  readonly hint?: string | undefined;
  /** Those of its declared columns that could be read, which tell its partition and its key. */
  readonly values?: Readonly<Record<string, unknown>> | undefined;
  /**
   * Under `mergeOn`, asked as its commit is made: whether no later row of that commit has its key. Without it, a replay
   * cannot tell this record's order against such a row, unless a cursor does.
   */
  readonly isLatest?: (() => boolean) | undefined;
}

/** The columns that a source's methods name. */
export interface ColumnRoles {
  /** Those of `mergeOn`. Empty if it has none. */
  readonly key: readonly string[];
  readonly partition: string | undefined;
  readonly cursor: string | undefined;
  readonly each: string | undefined;
}

/**
 * Gives one statement with each `$name` as a literal of `dialect`: the values that a `shape` has, or else the SQL in
 * `instead`. It throws for a name that has no value.
 */
export type BindSql = (sql: string | URL, dialect: Dialect, instead?: Readonly<Record<string, string>>) => string;

/** A reader's part in one window of `incremental(column)`. */
export interface CursorProgress {
  /** Whether no window follows in this step. */
  readonly last: boolean;
  /** What was given to `keep` before the latest commit. */
  readonly kept: Json | undefined;
  /** Stores a value beside the cursor, in the commit of this window's rows. */
  keep(value: Json): void;
  /** Has the cursor go on from this window's rows alone. Gives the source's `start`, from which the reader must then read. */
  restart(): unknown;
}

export interface ReaderContext {
  /** Who reads, as `pipeline/asset`. It is the same in every run. */
  readonly owner: string;
  /** For a reader that makes something at its origin, such as a replication slot. */
  readonly ownership: Ownership;
  /** The run's target, if it has one. */
  readonly target: string | null;
  /** The source's declared columns, and those that it has inferred so far. With `raw`, the one `json` column `record`. */
  readonly schema: Schema;
  /**
   * Present if the source infers columns. A reader that can tell them calls it before the first piece of a commit, and then gives
   * data of the schema that it returns. Any other gives `rows` with all their fields, whose types are inferred from their values.
   */
  readonly evolve: ((found: Schema) => Schema) | undefined;
  /** If the source infers columns, those that it declares. The others of `schema` are no contract, and an origin may lack them. */
  readonly declared?: Schema | undefined;
  /** True if the rows will be split into tables, each of which infers its own types. A reader may then tell a field as `json`. */
  readonly isSplit?: boolean | undefined;
  /** To be told of each field that the origin has and `schema` lacks, if the reader leaves it out of its data. */
  undeclared(field: string): void;
  readonly roles: ColumnRoles;
  /** Whether the source has a `shape`, and so wants each record whole. */
  readonly raw: boolean;
  /** The text of that shape. */
  readonly shapeSql: string | undefined;
  /** Whether `discover` is asking, which wants undeclared fields too and stores nothing. */
  readonly sampling: boolean;
  /** The texts that the source's `nulls` lists. They become null among `rows`, but a reader must see to that in its SQL. */
  readonly nulls?: readonly string[] | undefined;
  /** The warehouse's SQL, for a reader that gives `warehouseSql`. */
  readonly dialect: Dialect;
  /** The step's partitions. Unless they are a calendar's, `first` and `last` are its key, and asking for a time throws. */
  readonly partition: Partition | undefined;
  /** The source's calendar or key set. */
  readonly partitioning: Partitioning | undefined;
  /** The step's value, if the source has `each`. */
  readonly each: unknown;
  /** If the source has `incremental(column)`. */
  readonly cursor: (Cursor<unknown> & { readonly type: ColumnType }) | undefined;
  /** With `cursor`, unless the source is only being sampled. */
  readonly progress: CursorProgress | undefined;
  /** Whether a check can refuse a commit. A reader of changes then makes no checkpoint, since a later change may be the correction. */
  readonly isChecked?: boolean;
  /** Whether the source has `incremental()`, and so wants only what is new since `state`. */
  readonly incremental: boolean;
  /** What the last committed checkpoint returned. */
  readonly state: Json | undefined;
  /** Whether the source has `protect()`, and so wants to keep the rows that its origin no longer has. */
  readonly isProtected?: boolean | undefined;
  /**
   * Present if the source keeps dead letters. Call it for a piece's records before that piece has been loaded. It
   * throws once there are too many.
   */
  readonly reject: ((rejection: Rejection) => void) | undefined;
  /**
   * Under `mergeOn`: the keys and these columns of the committed rows that have one of `keys`. It leaves out a row that a
   * dead letter has outdated, and all in a full refresh.
   */
  stored(keys: readonly object[], columns: readonly string[]): Promise<Record<string, unknown>[]>;
  readonly bind: BindSql;
  /** A client for each of the source's connections, by key. */
  readonly connections: Readonly<Record<string, unknown>>;
  readonly params: Readonly<Record<string, unknown>>;
  /** The target's local state, where secrets may be kept. */
  readonly stateDir: string;
  readonly log: Log;
  readonly signal: AbortSignal;
}

/** Some of a source's rows. */
export interface Piece {
  readonly data: Data;
  /** True if the data is not limited to the step's partitions. The rows of others are then left out. */
  readonly allDays?: boolean;
  /** Which of the step's partitions all its rows belong to, if that is known. A row of another then fails the step. */
  readonly key?: string;
  /** True if more rows may still come for the step's partitions although they are over. They then stay stale. */
  readonly unfinished?: boolean;
  /** In an incremental source, what the rows come from, such as a file. They replace its earlier rows. */
  readonly origin?: string;
  /** Under `mergeOn` or `incremental()`, its rows take the place of all that came before, in earlier commits and in this one. */
  readonly replacesAll?: boolean;
  /** The same, but the earlier pieces of its own commit stay. For a reader that learns only afterwards that it gave every row. */
  readonly replacesCommitted?: boolean;
  /** Vouches that it has no deletion, and no null or repeated key. A commit of such a piece alone may then skip the merge. */
  readonly distinct?: boolean;
  /**
   * For `data` in SQL whose records may lack a field: some of them, with the declared columns' names for the fields that are
   * read. Together they have each column that any record has. A field that is gone is noticed by them. Unless `isWanted`,
   * only records that lack a column matter.
   */
  sample?(isWanted: boolean): Promise<readonly object[]>;
  /** In an incremental source, commits the pieces so far together with the state that it returns. */
  checkpoint?(): Json;
  /** Called once that commit is durable. */
  committed?(): Promise<void>;
  /**
   * Called if loading `data` fails, while the reader is still open. It may return a better error, such as one that
   * names the line: finding that is often too slow to do for every row.
   */
  explain?(error: unknown): Promise<Error | undefined>;
  /** For a dead letter: where the row of this number came from. It is in the latest page, and the piece's first is 1. */
  locate?(row: number): string;
  /**
   * If present, it is called instead of failing the step when loading `data` fails, unless a connection is lost or a
   * disk is full. The pieces and rejections since the last checkpoint are discarded, and the reader goes on from there.
   * So it can try a quick way before a careful one.
   */
  startOver?(): void;
}

/** How far a replication slot is behind its server. */
export interface SlotLag {
  /** Free of secrets. */
  readonly server: string;
  readonly slot: string;
  /** Of the server's log. */
  readonly lagBytes: number;
}

/**
 * Brings rows from elsewhere into a source: `s.schema({ … }).load(reader)`. Making one does no I/O.
 *
 * Pieces are loaded one at a time and published together, or a checkpoint at a time. The iterator is always closed, so
 * a generator's `finally` can clean up.
 */
export interface Reader {
  /** What it reads, for the manifest: deterministic, and free of secrets. */
  describe(): Json;
  /**
   * All that can change its rows, and nothing else, where `describe` has more or less than that. Only a digest is stored. A
   * function among its values counts by its text, and `sql` gives a statement without its comments and layout.
   */
  fingerprint?(context: { sql(sql: string | URL, dialect: Dialect): string }): Readonly<Record<string, unknown>>;
  /** True if it works only from its state. Its source is then incremental without saying so. */
  readonly incremental?: boolean;
  /** True if an answer with no rows is to be believed, as a database's is. Otherwise it may not replace rows. */
  readonly allowEmpty?: boolean;
  /** True if it deletes every row that its origin does. A full refresh then needs no `--yes` for the keys that have gone. */
  readonly mirrors?: boolean;
  /** True if it gives rows as they now are at their origin, so that they replace stored ones whatever their cursors say. */
  readonly readsCurrentRows?: boolean;
  /** What is wrong with its options, for `validate`. It does no I/O. */
  problems?(context: {
    /** If the source `infers`, it may have fewer columns than a load will, or none. */
    readonly schema: Schema;
    readonly infers: boolean;
    readonly raw: boolean;
    readonly dialect: Dialect;
    /** Whether the source is partitioned at all. `partitioning` says how. */
    readonly daily: boolean;
    readonly partitioning: Partitioning | undefined;
    /** The column of the source's `each`. */
    readonly each: string | undefined;
    readonly params: readonly string[];
    readonly roles: ColumnRoles;
    /** Whether the source has `incremental()` with no column. */
    readonly incremental: boolean;
    /** With stand-ins for the step's values. */
    readonly bind: BindSql;
  }): readonly Problem[];
  open(context: ReaderContext): AsyncIterable<Piece>;
  /**
   * Tells the state of what it would read without reading it, so that its source is stale once that changes. It gives a short
   * text for each of `keys`, or null where there is nothing to read. Where `earlier` still holds, it must give that again.
   */
  versions?(
    context: Pick<
      ReaderContext,
      "partitioning" | "roles" | "each" | "params" | "stateDir" | "signal" | "incremental"
    > & {
      /** In order, but perhaps with gaps. `[""]` if the source is not partitioned. */
      readonly keys: readonly string[];
      /** The versions that were stored. Empty if they are about to be replaced. */
      readonly earlier: ReadonlyMap<string, string>;
      /** With `earlier` in an incremental source, what the last committed checkpoint returned. */
      readonly state?: Json | undefined;
    },
  ): Promise<ReadonlyMap<string, string | null>>;
  /** Names the first of a delivery's `places` that any step of the source would read. An export may then not write it. */
  reads?(
    places: readonly string[],
    context: {
      readonly partitioning: Partitioning | undefined;
      readonly roles: ColumnRoles;
      /** All the values of the source's `each`. */
      readonly each: readonly unknown[] | undefined;
      readonly params: Readonly<Record<string, unknown>>;
      /** With stand-ins for the step's values. */
      readonly bind: BindSql;
      readonly stateDir: string;
      readonly signal: AbortSignal;
    },
  ): Promise<string | undefined>;
  /** For a server's metrics, if it follows its origin through replication slots. */
  slots?(context: Pick<ReaderContext, "stateDir" | "signal">): Promise<readonly SlotLag[]>;
  /** For `discover`: a schema for what it would read, from about `limit` records. */
  discover?(
    context: Pick<
      ReaderContext,
      "partition" | "partitioning" | "roles" | "each" | "params" | "bind" | "stateDir" | "signal"
    > & {
      readonly limit: number;
    },
  ): Promise<Discovery>;
  /** For a replay: the row that each record that it once rejected gives today, or undefined if it still gives none. */
  reread?(
    records: readonly Pick<Rejection, "raw" | "origin" | "hint">[],
    context: Pick<ReaderContext, "schema" | "declared" | "nulls" | "params" | "log" | "signal">,
  ): Promise<(object | undefined)[]>;
}

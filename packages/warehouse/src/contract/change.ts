import type { Json, Schema } from "@segmentstream/schema";
import type { DeadLetter, Fingerprint, LedgerEntry, Partitioning, Provenance } from "./ledger.js";
import type { TableProperties } from "./properties.js";
import type { TableName } from "./warehouse.js";

/** Rows, or pages of rows, not yet validated. */
export type RowStream<Row = object> = Iterable<Row | readonly Row[]> | AsyncIterable<Row | readonly Row[]>;

/**
 * Rows on their way into a table. The two SQL forms are `SELECT`s whose rows never pass through JavaScript:
 * `localSql` is DuckDB's SQL over local files, whatever the warehouse, and `warehouseSql` is the warehouse's own.
 *
 * Columns are matched by name. `warehouseSql` must give exactly the declared ones. In the others a missing column
 * is null, and an undeclared one is ignored and reported.
 */
export type Data = { readonly rows: RowStream } | { readonly localSql: string } | { readonly warehouseSql: string };

/** One partition of a calendar: its instants, with `end` exclusive, and its first and last local date. */
export interface Period {
  readonly key: string;
  readonly start: Date;
  readonly end: Date;
  readonly first: string;
  readonly last: string;
}

/** Consecutive partitions of a calendar. */
export interface TimeRange {
  readonly column: string;
  readonly type: "date" | "timestamp";
  readonly partitions: readonly Period[];
}

/** Partitions whose rows have their key in a column of text. */
export interface KeyRange {
  readonly column: string;
  readonly type: "key";
  readonly partitions: readonly { readonly key: string }[];
}

/** Some partitions, and the column that places a row in one of them. */
export type PartitionRange = TimeRange | KeyRange;

/** How much time a native partition holds, where that is not left to the table's calendar. */
export type Granularity = "day" | "month" | "year";

/** The rows that have one value in a column. The value is as a reader gets it. */
export interface Scope {
  readonly column: string;
  readonly value: string | number | bigint | boolean;
}

/** Makes the row with the greatest value of a column win a merge. A tie or a null leaves it to the later row. */
export interface MergeCursor {
  readonly column: string;
  /** A stored row with a greater value lay in the future when it was read, and so loses to any staged row. */
  readonly trustedThrough?: unknown;
  /** Whether every stored row loses to a staged one. The cursor still decides among those. */
  readonly outranksStored?: boolean;
}

/** What becomes of the rows that the table already has, within a change's range and scope. */
export type WriteMode =
  | { readonly kind: "replace" }
  /** Replaces those that agree in `columns` with a staged row, or with what `Stage.clear` was given. */
  | { readonly kind: "replaceBy"; readonly columns: readonly string[] }
  | { readonly kind: "append" }
  /** The last staged row of a key wins. It deletes the key if it is a `deletion`, or true in `deleteWhen`. */
  | {
      readonly kind: "merge";
      readonly key: readonly string[];
      readonly deleteWhen?: string | undefined;
      readonly cursor?: MergeCursor | undefined;
    }
  /** The staged rows are the present state. They lack `valid_from` and `valid_to`, which the table has. */
  | { readonly kind: "history"; readonly key: readonly string[]; readonly track: readonly string[]; readonly at: Date }
  /** The one `warehouseSql` that is written becomes a view. */
  | { readonly kind: "view" };

export interface WriteOptions {
  /** Leaves out rows of other partitions, which would otherwise fail the commit. */
  readonly clip?: boolean | undefined;
  /** One of the change's partitions. A row of any other fails the commit. */
  readonly within?: PartitionRange | undefined;
  /** Refuses a value of `warehouseSql` that a decimal would have to round, as is always done for other data. */
  readonly exact?: boolean | undefined;
  /** Text for columns that the data lacks. */
  readonly constants?: Readonly<Record<string, string>> | undefined;
  /** Told about each field that the data has and the schema lacks. */
  readonly onUndeclared?: ((field: string) => void) | undefined;
  /** Takes each of `rows` that does not fit, which would otherwise fail the commit. `number` counts from 1. */
  readonly reject?: ((row: unknown, why: { number: number; column?: string; reason: string }) => void) | undefined;
}

export interface Stage {
  /** Validates rows against the schema and puts them where no reader sees them. One call at a time. */
  write(data: Data, options?: WriteOptions): Promise<void>;
  /**
   * Under `replaceBy`, replaces the rows with these values even if none is staged. With no values, which is how a
   * merge calls it, the table keeps none of the rows that it had.
   */
  clear(values: Readonly<Record<string, unknown>>): void;
}

/** A `SELECT` in the warehouse's own SQL, which gives all of a change's rows. */
export interface Select extends Pick<WriteOptions, "clip" | "exact"> {
  readonly warehouseSql: string;
}

export interface Staged {
  /** A `SELECT` of the rows as they would be published: those of the change's range, or the whole table. */
  readonly sql: string;
  /** A `SELECT` of the rows that were staged. */
  readonly incomingSql: string;
  /** How many rows were staged. */
  readonly rows: number;
  /** What each partition would hold, by its key. */
  readonly contents: ReadonlyMap<string, Pick<LedgerEntry, "rows" | "version">>;
  /** The same if the table had only these of its columns. It reads the rows again. */
  contentsOf(columns: Schema): Promise<Staged["contents"]>;
  /** Runs a statement that may contain either. */
  query(sql: string): Promise<Record<string, unknown>[]>;
}

/** What a commit does to the table's dead letters, beside dropping those of the rows that it replaces. */
export interface DeadLetterChange {
  readonly add: readonly DeadLetter[];
  /** The ids of those that came after every staged row with their key, and which a merge so does not supersede. */
  readonly newest?: readonly string[];
  /** The ids of those that may have come before or after a staged row with their key. */
  readonly unordered?: readonly string[];
  /** The ids of those to drop. */
  readonly resolve?: readonly string[];
  /** Whether those that belong to no partition are replaced too. */
  readonly replacesUnplaced?: boolean;
}

/** What is stored with a change's rows, and is known only once they are staged. */
export interface Verified {
  /** What each partition was built from, by its key. */
  readonly provenance?: ReadonlyMap<string, Provenance> | undefined;
  /** The source's state. Undefined leaves it as it is. */
  readonly state?: Json | undefined;
  readonly deadLetters?: DeadLetterChange | undefined;
  /** What is known of the fields that the source's records have had. Undefined leaves it as it is. */
  readonly fields?: string | undefined;
}

/** Who means to write a table. One that exists and is not the pipeline's own is refused with `name_taken`. */
export interface Claim {
  readonly pipeline: string;
  readonly asset: string;
  readonly table: TableName;
  /** Writes it whoever made it, and so becomes its owner. */
  readonly takeOver?: boolean | undefined;
}

/** Who commits, and to what. */
export interface Authorship extends Claim {
  readonly commitId: string;
  readonly runId: string;
  readonly fingerprint: Fingerprint;
}

/** Everything that one commit does to one table. */
export interface Change extends Authorship {
  readonly schema: Schema;
  readonly mode: WriteMode;
  readonly partitioning?: Partitioning | undefined;
  /** A date or timestamp column by which to store a table that has no `range`, where the warehouse has partitions. */
  readonly partitionByDate?: string | undefined;
  /** It changes no row and no ledger entry, and a warehouse without native partitions ignores it. */
  readonly granularity?: Granularity | undefined;
  /** Applied in the commit, unless it is a draft's. Those of an earlier commit that are not among them are removed. */
  readonly properties?: TableProperties | undefined;
  /** With `range` or `scope`, the change touches only those rows, and a staged row outside them fails it. */
  readonly range?: PartitionRange | undefined;
  readonly scope?: Scope | undefined;
  /** Writes to the table's draft, which no reader sees until it is promoted. */
  readonly draft?: boolean | undefined;
  /** Discards the table's rows, columns, state and dead letters, as promoting a draft of this one change would. */
  readonly rebuilds?: Rebuild | undefined;
  /** Whether its types are or come from a source's inferred ones. Kept rows then follow a column that has become text, JSON or a float. */
  readonly followsInference?: boolean | undefined;
  /** Whether `verify` reads the rows of other scopes. Such changes to a table take turns, so that each sees the one before. */
  readonly verifiesOtherScopes?: boolean | undefined;
  /** Whether `verify` may give dead letters. */
  readonly keepsDeadLetters?: boolean | undefined;
  /** The rows. A function is called at most once. */
  readonly stage: Select | ((stage: Stage) => Promise<void>);
  /** Throws to refuse the staged rows. */
  verify?(staged: Staged): Promise<Verified | undefined>;
}

export interface Rebuild extends Pick<Promotion, "mustKeep"> {
  /** Those of the new rows, once they are staged. */
  deadLetters(): readonly DeadLetter[];
}

/** Lets a small change share a commit with others. Its `verify` may then be called more than once. */
export interface Grouping {
  /** The most transactions at once. */
  readonly concurrency: number;
  /** Called once the change only awaits its group, so that the caller can get on with the next. */
  onQueued(): void;
  /**
   * The commit ids of changes to whole tables that it reads, and that are in groups. It is written after them, in their
   * commit or a later one. If one of them fails, the caller must abort it.
   */
  readonly after?: readonly string[];
}

/** Makes a table's draft the table, with its ledger entries, state and dead letters. */
export interface Promotion extends Claim, Pick<Change, "properties"> {
  /**
   * Refuses with `would_discard` if the table has a value of `columns` that the draft lacks, or a dead letter whose record
   * the draft has neither as a row nor as a dead letter. `key` has the columns of a dead letter's key.
   */
  readonly mustKeep?: { readonly columns: readonly string[]; readonly key: Schema } | undefined;
}

export interface Receipt {
  /** False if the commit id was known, so that nothing was written. */
  readonly applied: boolean;
  /** How many rows were staged. */
  readonly rows: number;
  readonly entries: readonly LedgerEntry[];
  /** Whether the table was built anew, so that its earlier entries no longer count. */
  readonly anew: boolean;
}

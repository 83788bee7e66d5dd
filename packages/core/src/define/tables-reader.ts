import type { Problem } from "@segmentstream/errors";
import type { Json, Schema } from "@segmentstream/schema";
import type { Piece, Reader, ReaderContext } from "./reader.js";

/** One of the tables that a reader gives. It is plain data, and is remembered for calls that cannot reach the origin. */
export interface ReaderTable {
  /** Tells it from the reader's others, such as `public.orders`. */
  readonly id: string;
  /** Its bare name, which its asset gets. */
  readonly name: string;
  /** Its columns, if the origin has a catalog. Models can then be validated before the first load. */
  readonly schema?: Schema | undefined;
  /** The source merges on these, unless an override gives it another write mode. */
  readonly key?: readonly string[] | undefined;
  /** True if the reader gives only what is new since its `state`, or the column of a cursor. Otherwise each load replaces it. */
  readonly incremental?: true | string | undefined;
  readonly description?: string | undefined;
  /** By column. */
  readonly columnDescriptions?: Readonly<Record<string, string>> | undefined;
}

type Shared = "owner" | "ownership" | "target" | "params" | "stateDir" | "log" | "signal";

export interface TablesContext extends Pick<ReaderContext, Shared> {
  /** What a single source's reader is given, for each table to load, by its id. */
  readonly tables: ReadonlyMap<string, ReaderContext>;
  /** False if the run leaves some of its tables out. Their changes must then stay at the origin. */
  readonly hasAllTables: boolean;
  /** The ids of the tables that it has loaded into this warehouse, and no longer lists. */
  unlisted(): Promise<string[]>;
}

/**
 * What one commit gives some of the tables. In a full refresh, or if a check compares the tables, the batches are joined into one
 * commit. Their rows are then copied, but a piece in SQL must stay readable until `committed`.
 */
export interface Batch {
  /**
   * The pieces of each, by its id. They are read one table after another, in this order. A table's last `checkpoint` gives its
   * next state, and only its first piece may have `replacesAll`. A table that is replaced whole, or has a cursor, comes in just
   * one batch. The pieces of a table that infers its columns are `rows`, unless the reader has called its `evolve`.
   */
  readonly tables: ReadonlyMap<string, readonly Piece[]>;
  /** True if these tables have more to come. They are stale until a later batch has them, or the reader ends. */
  readonly hasMore?: boolean;
  /** Called once the commit is durable. */
  committed?(): Promise<void>;
}

/** Brings several tables from one origin into sources that agree with each other: `pipeline.sources(reader)`. */
export interface TablesReader {
  /** For people, and for what it owns at its origin, such as `Postgres database shop`. It must not change with its tables. */
  readonly name: string;
  /** What it reads, for the manifest: deterministic, and free of secrets. */
  describe(): Json;
  /** What is wrong with its options, for `validate`. It does no I/O. */
  problems?(): readonly Problem[];
  /** Lists its tables as they are now. A run asks each time, so that a new one is picked up. */
  tables(context: Pick<ReaderContext, "params" | "stateDir" | "signal">): Promise<readonly ReaderTable[]>;
  /** Its tables, if its options alone tell them. `tables` is then not asked, and no call has to wait. */
  readonly fixedTables?: readonly ReaderTable[] | undefined;
  /** True if `tables` must read the data. Only a run then asks, and other calls take the tables that the last one found. */
  readonly readsToList?: boolean;
  /** All that a single source's reader says of itself, for one of its tables. It must not depend on the others. */
  about(table: ReaderTable): Omit<Reader, "open" | "incremental">;
  /** The iterator is always closed, so a generator's `finally` can clean up. */
  open(context: TablesContext): AsyncIterable<Batch>;
}

import { requireKnownFormat } from "@segmentstream/errors/internal";
import type { Json, Schema } from "@segmentstream/schema";
import type { Scope } from "./change.js";
import type { AppliedProperties } from "./properties.js";
import type { TableName } from "./warehouse.js";

export const LEDGER_SCHEMA = "_segmentstream";
export const LEDGER_FORMAT = 2;

/** The partition key under which an unpartitioned table is recorded. */
export const WHOLE_TABLE = "";

/** Clocks that are right may differ by this much. A stored time that is further ahead came from one that was wrong. */
export const CLOCK_SKEW_MS = 60_000;

/** The parts of a definition, which decide what a change to it does. */
export interface DefinitionParts {
  /** A digest of all that is the same under every loader, but for `version`. */
  readonly logic: string;
  readonly version?: string | number | undefined;
  /** For a source that infers columns, its `logic` apart from the columns. */
  readonly reading?: string | undefined;
  /** A digest of the parameters that are in its SQL. */
  readonly params?: string | undefined;
  /** A digest of its function's text, by each loader that has been seen to make it. */
  readonly code?: Readonly<Record<string, string>> | undefined;
  /** The lookback and lookahead of each input that has one. */
  readonly windows?: Readonly<Record<string, string>> | undefined;
  /** For a model, the sort of each number that it names in an input. The same value divides and prints otherwise in another. */
  readonly numbers?: Readonly<Record<string, string>> | undefined;
  /** For a model with a key, the same for all the models that it is built from. Its keys may be spelt from those. */
  readonly keyNumbers?: Readonly<Record<string, string>> | undefined;
  /** For one of a reader's tables, the reader's name and its id there. */
  readonly member?: { readonly reader: string; readonly id: string } | undefined;
  /** The names of its table's columns, if a step keeps rows that earlier ones wrote. */
  readonly columns?: readonly string[] | undefined;
  /** What a query that was decided at run time read, and whose changes cannot be seen. */
  readonly unseen?: "clock" | "files" | "tables" | "values" | undefined;
  /** A digest of what an `async` query gave to `dependsOn`. */
  readonly values?: string | undefined;
  /** For a task, what stood for its code in its cache's key. */
  readonly cachedAs?: string | undefined;
  /** Why rows that the commit kept are not as this definition would give them. */
  readonly outdated?: string | undefined;
}

/** What built a partition. */
export interface Fingerprint {
  /** Of the definition. */
  readonly digest: string;
  /** How its table comes by rows that no one run could give again. `"days"` is a source that is loaded partition by partition. */
  readonly writeMode?: "append" | "merge" | "replaceBy" | "history" | "days" | undefined;
  /** Sorted. */
  readonly mergeKey?: readonly string[] | undefined;
  /** Absent from an entry of format 1, and from those of a writer that is no pipeline. */
  readonly parts?: DefinitionParts | undefined;
}

/** What a partition was built from. */
export interface Provenance {
  /** The version of each input as it was read, by its asset's name. */
  readonly inputs: Readonly<Record<string, string>>;
  /** A digest of each parameter that its code read. */
  readonly params: Readonly<Record<string, string>>;
  /** False if its interval was not over, or its source had more to give. */
  readonly finished: boolean;
  /** A digest of each check that its rows have been through. */
  readonly checks?: readonly string[] | undefined;
  /** For a view, a table with whose every commit its rows change. */
  readonly follows?: TableName | undefined;
}

export const NO_PROVENANCE: Provenance = { inputs: {}, params: {}, finished: true };

/** The latest commit to one partition of a table, or the latest run of one partition of some work. */
export interface LedgerEntry extends Provenance {
  readonly key: string;
  /** The instants that the partition covers, in milliseconds since 1970. `end` is the first that it does not. A table's or a work's record leaves it out. */
  readonly interval?: { readonly start: number; readonly end: number } | undefined;
  /** The `scopeKey` of the rows that it is about. An entry with none supersedes its key's others, and they it. */
  readonly scope: string;
  readonly commitId: string;
  readonly rows: number;
  /** A digest of the content, whatever the order of its rows. */
  readonly version: string;
  readonly fingerprint: Fingerprint;
  /** The format in which it was first stored, if that was an earlier one. */
  readonly migratedFrom?: number | undefined;
}

export interface HistoryEntry extends LedgerEntry {
  /** In milliseconds since 1970. */
  readonly committedAt: number;
}

export interface LastCommit extends Pick<HistoryEntry, "key" | "scope" | "committedAt"> {
  readonly runId: string;
}

/** The column that places a table's rows in its partitions, and how those are cut. */
export interface Partitioning {
  readonly column: string;
  /** That of their calendar. Absent if they are keys. */
  readonly timezone?: string | undefined;
  /** Such as `"hourly"` or `"weekly from Monday"`. Absent if they are days or keys. */
  readonly cadence?: string | undefined;
}

/** How a table was last published. Rows are not kept from one partitioning to another. */
export interface Shape {
  readonly schema: Schema;
  readonly partitioning?: Partitioning | undefined;
  /** The table was being replaced when a run stopped, so it counts as stale and its rows are never built on. */
  readonly isPending?: boolean | undefined;
}

/** What the ledger knows about a table. */
export interface TableRecord extends Shape {
  readonly table: TableName;
  readonly pipeline: string;
  readonly asset: string;
  readonly properties?: AppliedProperties | undefined;
  /** Oldest first. A later entry for a key and scope supersedes an earlier one. */
  readonly entries: readonly LedgerEntry[];
}

/** Work that leaves no table: a task, an export, the sending of a source's dead letters, a take-over, a check, a preview, a promotion, the sight of undeclared fields or a pruning. */
export interface WorkName {
  readonly kind:
    | "task"
    | "export"
    | "dead_letters"
    | "take_over"
    | "check"
    | "preview"
    | "promotion"
    | "drift"
    | "pruned";
  readonly pipeline: string;
  readonly asset: string;
}

export interface WorkRecord {
  readonly work: WorkName;
  readonly entries: readonly LedgerEntry[];
}

/** Says that one partition of some work has been done. */
export interface Note {
  readonly work: WorkName;
  readonly runId: string;
  readonly entry: LedgerEntry;
}

/** Entries that take the place of those with the same keys and scopes, while the rows stay as they are. */
export interface Amendment {
  readonly of: TableName | WorkName;
  readonly entries: readonly LedgerEntry[];
  /** Whether a table's source is to start again from its beginning. */
  readonly forgetsState?: boolean | undefined;
}

/** Which superseded rows to delete. */
export interface LedgerPruning {
  /** Its work is pruned, and its rows about `tables`. */
  readonly pipeline: string;
  readonly tables: readonly TableName[];
  /** Only what was committed before this goes. */
  readonly before: Date;
  /** About this many go at most, oldest first, and as many of work. */
  readonly mostRows: number;
}

/** How long superseded rows are kept by default, and how many of `ledger` or of `work` are deleted at a time. */
export const LEDGER_PRUNING = { kept: "30d", mostRows: 500_000 } as const;

/** The note whose `version` is the time of the latest commit to an asset's table that has been pruned, in ISO 8601. */
export const prunedWorkOf = (pipeline: string, asset: string): WorkName => ({ kind: "pruned", pipeline, asset });

/** What a source stored with its latest commit. */
export interface SourceState {
  readonly value: Json;
  /** How many commits have stored a state, also across one that builds the table anew: commit ids are made of it. */
  readonly checkpoints: number;
}

/** A record that a source read and could not load. */
export interface DeadLetter {
  readonly id: string;
  readonly runId: string;
  /** ISO 8601, in UTC. */
  readonly rejectedAt: string;
  /** The partition that it belongs to. Empty in an unpartitioned table, and where it cannot be told. */
  readonly partition: string;
  /** The `scopeKey` of the step that read it. */
  readonly scope: string;
  /** Where it came from, such as `orders.csv, line 7`. */
  readonly origin: string;
  readonly column: string | null;
  readonly reason: string;
  /** The record as it was read. */
  readonly raw: string;
  /** What its reader needs beside `raw` in order to read it again, such as a file's header. */
  readonly hint: string | null;
  /** Its merge key or `replaceBy` values, as a JSON array of texts and nulls. Null where they cannot be told. */
  readonly key: string | null;
  /** Its value of the source's cursor, as text. Null if it has none. */
  readonly cursor: string | null;
  /** Whether a row with its key has been read since. Null if one came with it, and their order is not known. */
  readonly superseded: boolean | null;
}

/** One string for a scope. Empty for none. */
export const scopeKey = (scope: Scope | undefined): string =>
  scope ? JSON.stringify([scope.column, String(scope.value)]) : "";

/** The columns that `history` adds to a table. */
export const VALID_FROM = "valid_from";
export const VALID_TO = "valid_to";

/** One string for a table, the same however its name is cased. */
export const tableKey = ({ schema, name }: TableName): string => JSON.stringify([schema, name]).toLowerCase();

export const workKey = ({ kind, pipeline, asset }: WorkName): string => JSON.stringify([kind, pipeline, asset]);

/** For people, and equal for two shapes whose rows are laid out alike. Empty for an unpartitioned table. */
export function describeLayout({ partitioning, isPending }: Omit<Shape, "schema">): string {
  if (isPending) return "being rebuilt when a run stopped";
  if (!partitioning) return "";
  const { column, timezone, cadence } = partitioning;
  return `partitioned ${cadence ? `${cadence} ` : ""}by ${JSON.stringify(column)} ${timezone ? `in ${timezone}` : "into keys"}`;
}

/** `bronze.orders`, for people. */
export const tableLabel = ({ schema, name }: TableName): string => `${schema}.${name}`;

export const requireKnownLedger = (format: unknown): void =>
  requireKnownFormat("The warehouse's ledger", format, LEDGER_FORMAT);

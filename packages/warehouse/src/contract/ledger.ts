import type { Json, Schema } from "@segmentstream/schema";
import { requireKnownFormat } from "@segmentstream/schema/internal";
import type { Authorship, Scope } from "./change.js";
import type { TableName } from "./warehouse.js";

export const LEDGER_SCHEMA = "_segmentstream";
export const LEDGER_FORMAT = 1;

/** The partition key under which an unpartitioned table is recorded. */
export const WHOLE_TABLE = "";

/** The latest commit to one partition of a table. */
export interface LedgerEntry {
  readonly key: string;
  /** The `scopeKey` of the rows that it is about. An entry with none supersedes its key's others, and they it. */
  readonly scope: string;
  readonly commitId: string;
  readonly rows: number;
  /** A digest of the content, whatever the order of its rows. */
  readonly version: string;
  /** A digest of the definition that built it. */
  readonly fingerprint: string;
  /** The versions of its inputs as they were read. Opaque to the warehouse. */
  readonly inputs: string;
}

/** What the ledger knows about a table. */
export interface TableRecord {
  readonly table: TableName;
  readonly pipeline: string;
  readonly asset: string;
  /** The schema that it was last published with. */
  readonly schema: Schema;
  readonly layout: string;
  /** Oldest first. A later entry for a key and scope supersedes an earlier one. */
  readonly entries: readonly LedgerEntry[];
}

/** Work that left no table, such as a task's. `table` is only the name that the ledger knows it by. */
export interface Note extends Authorship, Pick<LedgerEntry, "key" | "rows" | "version" | "inputs"> {}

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
  /** The day that it belongs to. Empty in an unpartitioned table, and where it cannot be told. */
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
  /** Whether a row with its key has been loaded since. */
  readonly superseded: boolean;
}

/** One string for a scope. Empty for none. */
export const scopeKey = (scope: Scope | undefined): string =>
  scope ? JSON.stringify([scope.column, String(scope.value)]) : "";

/** The columns that `history` adds to a table. */
export const VALID_FROM = "valid_from";
export const VALID_TO = "valid_to";

/** One string for a table, the same however its name is cased. */
export const tableKey = ({ schema, name }: TableName): string => JSON.stringify([schema, name]).toLowerCase();

/** As the inputs of a view's entry, says that its rows change with each commit to this table. */
export const following = ({ schema, name }: TableName): string => `follows ${JSON.stringify({ schema, name })}`;

export const followedTable = (inputs: string | undefined): TableName | undefined =>
  inputs?.startsWith("follows ") ? JSON.parse(inputs.slice("follows ".length)) : undefined;

/** `bronze.orders`, for people. */
export const tableLabel = ({ schema, name }: TableName): string => `${schema}.${name}`;

export const requireKnownLedger = (format: unknown): void =>
  requireKnownFormat("The warehouse's ledger", format, LEDGER_FORMAT);

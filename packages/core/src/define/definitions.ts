import type { Partitioning } from "@segmentstream/partitions";
import type { Duration } from "@segmentstream/runtime";
import type { ColumnType, Schema } from "@segmentstream/schema";
import type { Granularity, PerWarehouse, Privilege, RowStream, Warehouse } from "@segmentstream/warehouse";
import type { FreshWithinOptions, Notifier } from "./alerts.js";
import type { BatchDestination, ChangesOptions } from "./batch-destination.js";
import type { ScheduleFailure } from "./builders/schedule.js";
import type { TaskCache } from "./cache.js";
import type { Connection } from "./connection.js";
import type { Destination } from "./destination.js";
import type {
  DeadLetterOptions,
  FreezeOptions,
  GroupOptions,
  InputOptions,
  ResourceOptions,
  RestOptions,
  RetryOptions,
  TargetOptions,
} from "./policies.js";
import type { Reader } from "./reader.js";
import type { RetentionOptions } from "./retention.js";
import type { ReaderTable, TablesReader } from "./tables-reader.js";

// What the builders record. JavaScript callers can record anything, so only validation may assume nothing.

export const TIERS = ["bronze", "silver", "gold"] as const;
export type Tier = (typeof TIERS)[number];

export interface BaseDefinition {
  readonly name: string;
  readonly description?: string;
  /** Calls that contradict an earlier one, kept for validation to report with everything else. */
  readonly misuses: readonly string[];
}

export interface InputMode extends InputOptions {
  /** Set by `fromAll`. */
  readonly all?: boolean;
  /** Whether a partition that is missing fails the step. Only with `all`. */
  readonly complete?: boolean;
}

interface AssetBase extends BaseDefinition {
  readonly inputs: readonly string[];
  /** How it reads those of its inputs that it does not read plainly. */
  readonly inputModes: ReadonlyMap<string, InputMode>;
  readonly after: readonly string[];
  readonly version?: string | number;
  readonly retry?: RetryOptions;
  readonly timeout?: Duration;
  readonly freeze?: FreezeOptions;
  readonly freshWithin?: { readonly duration: Duration; readonly options: FreshWithinOptions };
  /** A time of day, or a duration. */
  readonly dueBy?: string;
  readonly resources: readonly string[];
  readonly connections: readonly Connection[];
  readonly tags: readonly string[];
}

export type Write =
  | { readonly kind: "append" | "view" }
  | { readonly kind: "replaceBy"; readonly columns: readonly string[] }
  | { readonly kind: "merge"; readonly key: readonly string[]; readonly deleteWhen?: string | undefined }
  | { readonly kind: "history"; readonly key: readonly string[]; readonly track?: readonly string[] | undefined };

interface TableBase extends AssetBase {
  /** The table's columns, with those that `history` adds. */
  readonly schema: Schema;
  /** Set if it declares no schema. `schema` is then empty until it has been resolved. */
  readonly infersSchema?: boolean;
  /** The name of the pipeline that declared it, which may be an included one. */
  readonly declaredIn?: string;
  readonly tier: Tier;
  readonly table?: string;
  /** Null after `unpartitioned()`. */
  readonly partition?: { readonly column: string; readonly set: Partitioning } | null;
  readonly batch?: number;
  readonly write?: Write;
  /** Its physical layout, which is no part of its fingerprint. */
  readonly storage?: { readonly partitionByDate?: string; readonly granularity?: Granularity };
  readonly protect?: boolean;
  readonly columnDescriptions?: Readonly<Record<string, string>>;
  readonly grants?: readonly { readonly privilege: Privilege; readonly grantees: readonly string[] }[];
  /** The columns of each. */
  readonly indexes?: readonly (readonly string[])[];
}

export type UserFunction<Result> = (context: never) => Result | PromiseLike<Result>;
export type QueryFunction = (db: unknown, context: unknown) => unknown;
export type PlainSql = string | URL | PerWarehouse<string | URL>;
export type QueryBody = { readonly query: QueryFunction } | { readonly sql: PlainSql };

export type EpochUnit = "seconds" | "milliseconds" | "microseconds";

export interface Incremental {
  /** Absent if the reader keeps its own state. */
  readonly column?: string | undefined;
  readonly start?: unknown;
  readonly lookback?: Duration | number;
  readonly window?: Duration;
  readonly unit?: EpochUnit;
}

export interface SourceDefinition extends TableBase {
  readonly kind: "source";
  readonly body: { readonly rows: UserFunction<RowStream> } | { readonly reader: Reader };
  readonly each?: { readonly column: string; readonly values: readonly unknown[] | UserFunction<readonly unknown[]> };
  readonly incremental?: Incremental;
  readonly restate?: number;
  readonly nulls?: readonly string[];
  readonly shape?: { readonly sql: string | URL; readonly mode: "page" | "run" };
  readonly deadLetters?: DeadLetterOptions;
  readonly allowEmpty?: boolean;
  /** What becomes of the fields that its schema does not declare. By default they are ignored. */
  readonly rest?: RestOptions["rest"];
  /** With `infersSchema`, the columns that it declares. */
  readonly declared?: Schema;
  /** Whether `schema` is that of a load under way, so that no other column can still come. */
  readonly isSettled?: boolean;
  /** Set if it is one of the tables of a reader. */
  readonly member?: { readonly of: SourcesDefinition; readonly table: ReaderTable };
}

/** What `sources` records. It becomes a source for each of the reader's tables. */
export interface SourcesDefinition {
  readonly reader: TablesReader;
  /** By a table's name or id, or by a pattern. */
  readonly overrides: Readonly<Record<string, (source: unknown) => unknown>>;
  readonly declaredIn: string;
}

export interface ModelDefinition extends TableBase {
  readonly kind: "model";
  readonly body: QueryBody;
  /** The path of its SQL from the working directory, if that is in a file. */
  readonly file?: string;
  /** The folder that it is a file of. */
  readonly folder?: FolderDefinition;
}

/** What `models` records. It becomes a model for each file. */
export interface FolderDefinition {
  readonly pattern: string | URL;
  /** By a model's name, or by a selector. */
  readonly overrides: Readonly<Record<string, (model: unknown) => unknown>>;
  readonly declaredIn: string;
}

export interface ExternalDefinition extends TableBase {
  readonly kind: "external";
  readonly watermark?: string;
}

export interface TaskDefinition extends AssetBase {
  readonly kind: "task";
  readonly body: UserFunction<unknown>;
  readonly partitioning?: Partitioning;
  readonly cache?: TaskCache;
}

export interface Route {
  /** Absent from the route that takes the rest. */
  readonly condition?: string | ((eb: never, context: unknown) => unknown);
  readonly destination: Destination<string> | BatchDestination;
  /** The batch destination that was declared. It stays when a trial run puts files in the place of `destination`. */
  readonly batched?: BatchDestination | undefined;
}

export const takesBatches = (destination: Destination<string> | BatchDestination): destination is BatchDestination =>
  typeof (destination as Partial<BatchDestination> | undefined)?.send === "function" && !("open" in destination);

export interface ExportDefinition extends AssetBase {
  readonly kind: "export";
  readonly primaryKey?: readonly string[];
  readonly routes: readonly Route[];
  readonly changes?: ChangesOptions;
  readonly deadLetters?: Pick<DeadLetterOptions, "max">;
}

export type AssetKind = "source" | "model" | "external" | "task" | "export";
export type TableDefinition = SourceDefinition | ModelDefinition | ExternalDefinition;
/** A table that the pipeline writes. */
export type OwnTable = SourceDefinition | ModelDefinition;
export type AssetDefinition = TableDefinition | TaskDefinition | ExportDefinition;

export type CheckRule =
  | { readonly kind: "unique"; readonly columns: readonly string[] }
  | { readonly kind: "accepted"; readonly column: string; readonly values: readonly unknown[] }
  | { readonly kind: "references"; readonly column: string; readonly asset: string; readonly key: string }
  | { readonly kind: "rowCount"; readonly min?: number; readonly max?: number }
  | { readonly kind: "violations"; readonly body: QueryBody };

export interface CheckDefinition extends BaseDefinition {
  readonly kind: "check";
  readonly on: string;
  readonly inputs: readonly string[];
  readonly warnOnly: boolean;
  readonly body: CheckRule;
}

export interface Selection {
  /** Names and selectors. */
  readonly select: readonly string[];
  readonly exclude: readonly string[];
  readonly withUpstream: boolean;
  readonly withDownstream: boolean;
}

export interface JobDefinition extends BaseDefinition, Selection {
  readonly kind: "job";
  readonly labels: readonly string[];
}

export interface ScheduleDefinition extends BaseDefinition {
  readonly kind: "schedule";
  readonly job?: string;
  readonly timing?: { readonly cron: string } | { readonly every: Duration };
  readonly timezone?: string;
  readonly partitions?: { readonly latest: number; readonly includeToday: boolean } | "stale";
  readonly catchUp?: number;
  readonly onFailure?: (failure: ScheduleFailure) => unknown;
}

interface Setting<Kind extends string, Options> extends BaseDefinition {
  readonly kind: Kind;
  readonly options: Options;
}

export type ResourceDefinition = Setting<"resource", ResourceOptions>;
export type GroupDefinition = Setting<"group", GroupOptions>;
export type TargetDefinition = Setting<"target", TargetOptions>;
export type ParamDefinition = Setting<
  "param",
  { readonly type: ColumnType; readonly default?: unknown; readonly description?: string }
>;
export type SettingDefinition = ResourceDefinition | GroupDefinition | TargetDefinition | ParamDefinition;

export type Definition = AssetDefinition | CheckDefinition | JobDefinition | ScheduleDefinition | SettingDefinition;

export interface PipelineDefinition {
  readonly name: string;
  readonly warehouse?: Warehouse;
  readonly retention?: RetentionOptions | undefined;
  /** What made the text of its functions. */
  readonly loader: string;
  readonly definitions: readonly Definition[];
  readonly folders: readonly FolderDefinition[];
  readonly readers: readonly SourcesDefinition[];
  /** Those that it declares itself, beside its assets'. */
  readonly connections: readonly Connection[];
  readonly notifiers: readonly Notifier[];
  /** What `requires` asked of another pipeline and did not find there. */
  readonly unmet: readonly { readonly name: string; readonly from: PipelineDefinition }[];
}

export const isOwnTable = (definition: Definition): definition is OwnTable =>
  definition.kind === "source" || definition.kind === "model";

export const isTable = (definition: Definition): definition is TableDefinition =>
  isOwnTable(definition) || definition.kind === "external";

export const isView = (definition: Definition): boolean =>
  definition.kind === "model" && definition.write?.kind === "view";

export const isAsset = (definition: Definition): definition is AssetDefinition =>
  isTable(definition) || definition.kind === "task" || definition.kind === "export";

/** `Model "revenue"`, to begin a sentence. */
export function labelOf({ kind, name }: Pick<Definition, "kind" | "name">): string {
  return `${kind.charAt(0).toUpperCase()}${kind.slice(1)} ${JSON.stringify(name)}`;
}

export const isInferringSource = (definition: Definition): definition is SourceDefinition =>
  definition.kind === "source" && definition.infersSchema === true;

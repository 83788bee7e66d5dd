import type { PartitionUnit } from "@segmentstream/partitions";
import type { Duration } from "@segmentstream/runtime";
import type { Json } from "@segmentstream/schema";
import type { Capability, Grant, Granularity, PropertyCapability, WriteMode } from "@segmentstream/warehouse";
import type { AssetKind, Tier } from "../define/definitions.js";

/** What a partition depends on upstream: the same day or key, those that overlap it, every partition, or an unpartitioned asset. */
export type PartitionMapping = "same-day" | "same-key" | "overlap" | "all" | "whole";

export interface PartitioningManifest {
  readonly kind: string;
  /** What one partition is. `"key"` unless it is a calendar's. */
  readonly unit: PartitionUnit;
  readonly domain: string;
  readonly keyFormat: string;
  readonly hasRanges: boolean;
  readonly calendar: { readonly first: string; readonly last: string | null; readonly zone: string } | null;
  readonly column: string | null;
  /** The most keys in a step. */
  readonly batch: number;
}

export interface StorageManifest {
  readonly tier: Tier;
  /** `schema.table`. */
  readonly table: string;
  /** Null for an external. */
  readonly writeMode: WriteMode["kind"] | null;
  /** The columns by which the write mode matches rows. */
  readonly key: readonly string[];
  /** The column that it is physically laid out by, where the warehouse can. */
  readonly partitionByDate: string | null;
  /** How much time a native partition holds. Null if that is left to the calendar. */
  readonly granularity: Granularity | null;
  readonly protected: boolean;
  /** As they are declared, whether or not the warehouse has them. */
  readonly grants: readonly Grant[];
  /** The columns of each. */
  readonly indexes: readonly (readonly string[])[];
}

export interface AssetManifest {
  readonly name: string;
  readonly kind: AssetKind;
  readonly description: string | null;
  readonly tags: readonly string[];
  /** The path of a model's SQL, if that is in a file. */
  readonly file: string | null;
  /** Whether its columns are inferred. They are empty if they could not be. */
  readonly infersSchema: boolean;
  readonly inputs: readonly {
    readonly asset: string;
    readonly mapping: PartitionMapping;
    readonly lookback: number;
    readonly lookahead: number;
    readonly stale: boolean;
  }[];
  readonly after: readonly { readonly asset: string; readonly mapping: PartitionMapping }[];
  readonly columns: readonly {
    readonly name: string;
    readonly type: string;
    readonly nullable: boolean;
    readonly description?: string;
  }[];
  /** How it is cut into steps. Null if it is built whole. */
  readonly partitioning: PartitioningManifest | null;
  /** Null for a task or an export. */
  readonly storage: StorageManifest | null;
  readonly policies: {
    readonly version: string | number | null;
    readonly retry: {
      readonly attempts: number;
      readonly initialMs: number;
      readonly factor: number;
      readonly maxMs: number;
      readonly jitter: number;
      readonly classifies: boolean;
    } | null;
    readonly timeout: Duration | null;
    readonly limitedBy: readonly string[];
    readonly cached: boolean;
    readonly freezeAfter: Duration | null;
    readonly freshWithin: { readonly duration: Duration; readonly column: string | null } | null;
    readonly dueBy: string | null;
  };
  readonly checks: readonly string[];
  /** What it needs in order to run. */
  readonly capabilities: { readonly connections: readonly string[]; readonly warehouse: readonly Capability[] };
  /** What a source's reader says of itself. */
  readonly reader: Json;
  /** Null unless it is a source. */
  readonly loading: {
    readonly each: { readonly column: string; readonly values: readonly string[] } | null;
    readonly incremental: Json;
    readonly restate: number;
    readonly allowEmpty: boolean;
    readonly shape: { readonly mode: "page" | "run"; readonly sql: string } | null;
    readonly deadLetters: { readonly max: number; readonly to: Json } | null;
  } | null;
  readonly watermark: string | null;
  /** An export's. */
  readonly primaryKey: readonly string[];
  /** Present if it sends only what has changed. */
  readonly changes?: true;
  /** `batch` is present for a destination that takes batches. */
  readonly routes: readonly {
    readonly condition: string | null;
    readonly destination: Json;
    readonly batch?: number;
  }[];
  /** A model's SQL, with inputs by bare name and placeholders for the partitions. Null where it is decided at run time. */
  readonly sql: string | null;
  readonly fingerprint: string;
}

export interface CheckManifest {
  readonly name: string;
  readonly description: string | null;
  readonly on: string;
  readonly inputs: readonly string[];
  readonly kind: "unique" | "accepted" | "references" | "rowCount" | "violations";
  /** Such as `unique(day, country)`. */
  readonly rule: string;
  readonly warnOnly: boolean;
  readonly sql: string;
}

export interface JobManifest {
  readonly name: string;
  readonly description: string | null;
  readonly select: readonly string[];
  readonly exclude: readonly string[];
  readonly withUpstream: boolean;
  readonly withDownstream: boolean;
  readonly labels: readonly string[];
  /** What the selection comes to, each asset after those it depends on. */
  readonly assets: readonly string[];
  /** The calendars or the key set in which a run of it names partitions. */
  readonly domains: readonly string[];
  /** The first of those. Null if it needs no partitions. */
  readonly domain: string | null;
}

export interface ScheduleManifest {
  readonly name: string;
  readonly description: string | null;
  readonly job: string;
  /** One of these two is null. */
  readonly cron: string | null;
  readonly every: Duration | null;
  readonly timezone: string;
  readonly partitions: { readonly latest: number; readonly includeToday: boolean } | "stale" | null;
  readonly catchUp: number;
}

export interface WarehouseManifest {
  readonly kind: string;
  readonly location: string;
  readonly prefix: string;
}

/** A pipeline as JSON. The same code, target and parameters give the same manifest on any machine. */
export interface Manifest {
  readonly format: number;
  readonly name: string;
  readonly target: string | null;
  readonly warehouse: WarehouseManifest & { readonly capabilities: readonly (Capability | PropertyCapability)[] };
  /** Each after those it depends on. */
  readonly assets: readonly AssetManifest[];
  readonly checks: readonly CheckManifest[];
  readonly jobs: readonly JobManifest[];
  readonly schedules: readonly ScheduleManifest[];
  readonly connections: readonly {
    readonly key: string;
    /** The sources and tasks that use it. */
    readonly assets: readonly string[];
    /** What it says of itself, such as its APIs, its scopes and the names of its secrets. */
    readonly details: Json;
  }[];
  readonly resources: readonly {
    readonly name: string;
    readonly concurrency: number | null;
    readonly rate: { readonly starts: number; readonly per: Duration } | null;
  }[];
  readonly groups: readonly {
    readonly name: string;
    readonly assets: readonly string[];
    readonly maxActiveKeys: number;
  }[];
  readonly params: readonly {
    readonly name: string;
    readonly description: string | null;
    readonly type: string;
    readonly required: boolean;
    readonly default: Json;
  }[];
  readonly targets: readonly {
    readonly name: string;
    /** Null if it uses the pipeline's. */
    readonly warehouse: WarehouseManifest | null;
    readonly params: Json;
    readonly exports: boolean;
  }[];
}

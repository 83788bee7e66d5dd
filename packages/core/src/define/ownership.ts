import type { PipelineError } from "@segmentstream/errors";
import type { Obstacle, Site } from "@segmentstream/warehouse";

/** Who wrote something outside the warehouse. It is plain JSON, which a destination or a reader stores with what it writes. */
export type Owner = {
  readonly pipeline: string;
  readonly asset: string;
  /** Absent from a record of format 1, which then stands for any warehouse. */
  readonly warehouse?: OwnerWarehouse;
  /** When the record was made: ISO 8601, in UTC. Absent from a record of format 1. */
  readonly at?: string;
};

export type OwnerWarehouse = Pick<Site, "location" | "id"> & {
  readonly prefix: string;
  /** The target that it was used as. */
  readonly target: string | null;
  /** The machine that made the record. */
  readonly host: string;
  /** The real path to its file from the `folder` that the record was made for. */
  readonly fromFolder?: string;
};

/**
 * - `"own"`: this asset wrote it, for this warehouse and prefix.
 * - `"taken"`: another did, and `--take-over` has given this asset the right to replace it.
 * - `"foreign"`: it must be left alone.
 */
export type Title = "own" | "taken" | "foreign";

export interface OwnershipOptions {
  /** The local folder that holds the record. A folder that is copied together with its DuckDB warehouse stays that one's. */
  readonly folder?: string | undefined;
  /** Whether a new warehouse counts as the old one only on the same machine, and not just at the same path. */
  readonly sameHost?: boolean | undefined;
}

/** What an asset has found with no record of an owner. Times are in milliseconds since 1970. */
export type Unrecorded =
  /** `isListed`: an inventory of format 1 has its name. */
  | { readonly kind: "file"; readonly modifiedAt: number; readonly isListed: boolean }
  /** The only table that the asset could have made in its database, which was last written at `modifiedAt`. */
  | { readonly kind: "table"; readonly rows: number; readonly modifiedAt: number | undefined };

/** The rule by which an asset overwrites or deletes only what it made. */
export interface Ownership {
  /** Whether the run has `--take-over`, and so may also replace what has no record. */
  readonly takeOver: boolean;
  /** The record to store with what the asset writes. */
  record(options?: OwnershipOptions): Promise<Owner>;
  titleTo(owner: Owner, options?: OwnershipOptions): Promise<Title>;
  /**
   * Whether the asset last wrote there in format 1, which left no record. Without `found`, that is known only while the
   * asset's definition is as it was.
   */
  wroteUnrecorded(found?: Unrecorded): Promise<boolean>;
  /** Names an owner in a message, as in `"report" of pipeline "shop" (target "prod", warehouse /srv/shop.duckdb)`. */
  describe(owner: Owner): string;
  /** The error for what is not the asset's to replace. It adds `--take-over` to the remedy. */
  refusal(obstacle: Obstacle): PipelineError;
}

import { compareKeys } from "@segmentstream/partitions/internal";

/** One asset and one batch of its keys. It can be run from this, the pipeline's code and the warehouse alone. */
export interface Step {
  /** Such as `orders`, `orders[2024-03-01..2024-03-31]` or `spend[2024-03-01]{account=a}`. */
  readonly id: string;
  readonly asset: string;
  /** All that it loads, if those are the tables of one reader. `asset` is then the first. */
  readonly assets?: readonly string[];
  /** Those of `assets` that keep their rows between runs, and that a full refresh builds anew in the commit of them all. */
  readonly rebuilds?: readonly string[];
  /**
   * `"swap"` ends a full refresh, `"replay"` loads dead letters, and `"send"` gives them to a `to` that is owed them.
   * `"migrate"` gives an outdated table today's columns, and `"accept"` keeps its rows under today's definition.
   * `"check"` runs checks on rows that are published, and `"properties"` applies descriptions, grants and indexes.
   */
  readonly action: "build" | "swap" | "replay" | "send" | "migrate" | "accept" | "check" | "properties";
  /** The one check that it runs, if that reads a table which is built after its own. */
  readonly check?: string;
  /** Whether other steps wait for that check. */
  readonly holdsBack?: boolean;
  /** Consecutive partitions of a calendar, or one key of another set. Absent if the asset is unpartitioned. */
  readonly keys?: readonly string[];
  /**
   * For each asset that it reads by other keys than its own: the first and the last key there, for each of its own keys.
   * Null where a key reads none.
   */
  readonly reads?: Readonly<Record<string, readonly (readonly [string, string] | null)[]>>;
  /** Its value of the source's `each`, as text. */
  readonly each?: string;
  /** The steps that must succeed first. `orders[*]` stands for every step of an asset. */
  readonly dependsOn: readonly string[];
  /** Steps that must have ended, in whatever way, along with the earlier steps of their assets. */
  readonly follows?: readonly string[];
  /** Why it is in the plan. */
  readonly reason: string;
  /**
   * `"stale"` builds or checks only those keys that are stale when its turn comes. `"cached"` only takes a task's result from its cache.
   * `"result"` does so if it can, and otherwise runs the task.
   */
  readonly only?: "stale" | "cached" | "result";
  /** By its lineage, no change reaches it. It only looks whether its inputs have come out as that forecast says. */
  readonly kept?: boolean;
  /** It builds into a draft, which the asset's swap puts in the table's place. */
  readonly draft?: boolean;
  /** The sources of a full refresh that need no draft, since one commit replaces them, and that forget their inferred columns. */
  readonly infersAnew?: readonly string[];
  /** For a replay, what becomes of a letter whose order against the row with its key is not known. */
  readonly unordered?: "load" | "drop";
  /** An earlier run that may have made its commit. It commits as that run, so that its rows are not added twice. */
  readonly commitsAs?: string;
}

/** What a run's file keeps of a step. */
export type StepOutline = Omit<Step, "dependsOn" | "follows" | "reads" | "reason">;

/** Whether it builds a table that keeps rows as if that had none. */
export const isAnew = ({ asset, draft, rebuilds }: Pick<Step, "asset" | "draft" | "rebuilds">): boolean =>
  Boolean(draft || rebuilds?.includes(asset));

export const everyStepOf = (asset: string): string => `${asset}[*]`;

/** How the id of a step begins: `orders`, `orders[2024-03-01]` or `orders[2024-03-01..2024-03-31]`. */
export function batchId(asset: string, keys: readonly string[] = []): string {
  const [first, last] = [keys[0], keys.at(-1)];
  return first ? `${asset}[${first === last ? first : `${first}..${last}`}]` : asset;
}

/** Whether a step's key, given by its index, reads a key of an asset that it depends on by key. */
export function readsKey(
  { keys, reads }: Pick<Step, "keys" | "reads">,
  index: number,
  asset: string,
  key: string,
): boolean {
  if (!reads || !Object.hasOwn(reads, asset)) return keys?.[index] === key;
  const span = reads[asset]?.[index];
  return span != null && compareKeys(key, span[0]) >= 0 && compareKeys(key, span[1]) <= 0;
}

/** The assets that a step is about. */
export const namesOf = ({ asset, assets }: Pick<Step, "asset" | "assets">): readonly string[] => assets ?? [asset];

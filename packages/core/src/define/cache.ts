import type { Problem } from "@segmentstream/errors";

/** Everything that a task's result depends on. */
export interface CacheKey {
  /** A SHA-256 of the rest, in hexadecimal: enough to store a result under. */
  readonly digest: string;
  readonly pipeline: string;
  readonly target: string | null;
  readonly asset: string;
  readonly version: string | number | null;
  /** Stands for the text of the task's function. Absent from a key that was made before that counted. */
  readonly code?: string | undefined;
  readonly partition: string | null;
  /** The commit id of each input. */
  readonly inputs: Readonly<Record<string, string>>;
  /** The run's parameters, as JSON. */
  readonly params: string;
}

export interface CacheCommit {
  readonly commitId: string;
}

interface CacheContext {
  /** The target's local state, where secrets may be kept. */
  readonly stateDir: string;
  readonly signal: AbortSignal;
}

/** Where a task's results are kept between runs. An error from any method fails the step. */
export interface TaskCache {
  /** What is wrong with its options, for `validate`. It does no I/O. */
  problems?(): readonly Problem[];
  /** The commit for a key, if there is one. */
  resolve(key: CacheKey, context: CacheContext): Promise<CacheCommit | undefined>;
  load(key: CacheKey, commit: CacheCommit, context: CacheContext): Promise<unknown>;
  /** Stores a result whole or not at all. If the key has one already, that stays, and its commit is returned. */
  commit(key: CacheKey, result: unknown, context: CacheCommit & CacheContext): Promise<CacheCommit>;
}

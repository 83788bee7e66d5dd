import type { LedgerEntry } from "@segmentstream/warehouse";
import type { Scope } from "effect/Scope";
import type { Semaphore } from "effect/Semaphore";
import type { CacheCommit, CacheKey } from "../../define/cache.js";
import type { Log } from "../../define/context.js";
import type { Freshness, MissingPartitions } from "../../plan/freshness/freshness.js";
import type { Needs } from "../../plan/freshness/needs.js";
import type { Published } from "../../plan/freshness/published.js";
import type { Params } from "../../plan/params.js";
import type { Step } from "../../plan/steps/step.js";
import type { CheckResult, StepResult } from "../record/run-types.js";
import type { SchemaLock } from "../source/inference/schema-lock.js";
import type { KnownFields } from "../source/undeclared-fields.js";
import type { Notes } from "./notes.js";
import type { RunBasics } from "./run-basics.js";

/** The commit of a whole table, which is in a group and not yet durable. */
export interface QueuedCommit {
  readonly commitId: string;
  /** What it will record, once its rows are in the group's transaction. */
  entry?: Pick<LedgerEntry, "version" | "inputs"> | undefined;
  /** Aborts if it is not made. */
  readonly failed: AbortController;
}

/** What the steps of a run share. */
export interface RunContext extends RunBasics {
  readonly published: Published;
  readonly freshness: Freshness;
  readonly needs: Needs;
  readonly notes: Notes;
  /** The results of each task, by key. */
  readonly results: Map<string, Map<string, unknown>>;
  /** Present if other processes run steps too, which then take a task's result from its cache. */
  readonly handOver?: (task: string, key: string, result: { key: CacheKey; commit: CacheCommit }) => void;
  /** `queued` is by asset, and one that has failed stays in it. Absent where each step commits by itself. */
  readonly groups?: { readonly concurrency: number; readonly queued: Map<string, QueuedCommit> } | undefined;
  /** By source, once it has given an undeclared field. */
  readonly undeclared: Map<string, Promise<KnownFields>>;
  /** By source, for those that infer their columns. */
  readonly evolving: Map<string, SchemaLock>;
  /** For `knownFields`, by asset. */
  readonly fields: Map<string, Promise<Map<string, string>>>;
  /** Lets each source make one delivery of its dead letters at a time. */
  readonly deliveries: Map<string, Semaphore>;
}

/** What a step has done so far, over all its attempts. */
export interface Tally {
  rows: number;
  deadLetters?: number;
  drift?: readonly string[];
  tables?: StepResult["tables"];
  output?: unknown;
  partial?: readonly MissingPartitions[];
  /** Those of its latest attempt, which matter most when that fails. */
  checks: CheckResult[];
}

/** What one attempt at a step works with. */
export interface StepContext extends RunContext {
  readonly step: Step;
  /** Consecutive partitions, or one key. A step whose keys have gaps is built a stretch at a time. */
  readonly keys: readonly string[] | undefined;
  /** The same for every attempt, so that a commit that has been made is not made again. */
  readonly commitId: string;
  readonly attempt: number;
  readonly signal: AbortSignal;
  readonly log: Log;
  readonly tally: Tally;
  /** The parameters, which note in `paramsRead` that they were asked for. */
  readonly params: Params;
  readonly paramsRead: Set<string>;
  /** Owns what the asset's own code has opened: iterators, deliveries and calls under way. They are released together. */
  readonly scope: Scope;
  /** Tells the scheduler that the asset's own code is about to be called. */
  begin(): void;
  /** In an early attempt, the inputs that are still in groups. */
  readonly leaders?: ReadonlyMap<string, QueuedCommit> | undefined;
  /** Lets another step start while this one waits for a group commit. Absent if it must commit alone. */
  readonly onQueued?: (() => void) | undefined;
}

/** Notes for alerts what a commit has shown to be new about a source's fields. */
export function noteDrift({ tally }: Pick<StepContext, "tally">, sentence: string): void {
  tally.drift = [...(tally.drift ?? []), sentence];
}

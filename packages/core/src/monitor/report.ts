import type { Problem } from "@segmentstream/errors";
import { sortedKeys } from "@segmentstream/partitions/internal";
import type { StepFailure } from "../execute/record/failures.js";
import type { Project } from "../plan/project.js";
import { hasDeadline, type Late } from "./lateness.js";
import type { MonitorState } from "./monitor-file.js";

/** That the last attempt at an asset, or at some of its partitions, failed. Times are ISO 8601, in UTC. */
export interface Failed {
  readonly since: string;
  /** Of the latest failure, as `error` is. */
  readonly runId: string;
  readonly error: Problem | null;
  /** Empty if it is unpartitioned. */
  readonly keys: readonly string[];
}

export interface AssetReport {
  readonly asset: string;
  /** Of a run that used this state folder. */
  readonly lastSuccess: string | null;
  readonly hasDeadline: boolean;
  readonly late: Late | null;
  readonly failed: Failed | null;
  /** Of its steps in the last run that built it. */
  readonly lastDurationMs: number | null;
  readonly lastRows: number | null;
  /** In all runs so far: the rows, and the steps that failed. */
  readonly rows: number;
  readonly failures: number;
}

export interface ServingReport {
  readonly assets: readonly AssetReport[];
  /** The jobs whose last run failed with no step to blame. */
  readonly failedJobs: readonly string[];
  /** How many alerts some channel has not taken within a minute. */
  readonly undeliveredAlerts: number;
  readonly blocked: { readonly since: string; readonly holder: string } | null;
}

export function failedBy(failures: readonly StepFailure[], since: string | undefined): Failed | null {
  const newest = failures.at(-1);
  if (!newest) return null;
  const keys = sortedKeys(new Set(failures.flatMap(({ keys }) => keys)));
  return { since: since ?? newest.at, runId: newest.runId, error: newest.error, keys };
}

export function reportOf(project: Project, state: MonitorState | undefined): ServingReport {
  const { assets } = project.graph;
  // A reader may have gained tables since the project was resolved.
  const names = new Set([
    ...assets.keys(),
    ...(project.definition.definitions.some((each) => "member" in each) ? (state?.assets.keys() ?? []) : []),
  ]);
  return {
    assets: [...names].map((asset) => {
      const [definition, outcome] = [assets.get(asset), state?.assets.get(asset)];
      return {
        asset,
        lastSuccess: outcome?.lastSuccess?.at ?? null,
        hasDeadline: definition !== undefined && hasDeadline(project, definition),
        late: state?.late.get(asset) ?? null,
        failed: failedBy(outcome?.failures ?? [], outcome?.failingSince),
        lastDurationMs: outcome?.last?.durationMs ?? null,
        lastRows: outcome?.last?.rows ?? null,
        ...(outcome?.totals ?? { rows: 0, failures: 0 }),
      };
    }),
    failedJobs: [...(state?.jobs.keys() ?? [])].filter(Boolean),
    undeliveredAlerts: [...(state?.outbox.values() ?? [])].filter(({ queuedAt }) => Date.now() - queuedAt > 60_000)
      .length,
    blocked: [...(state?.blocked.values() ?? [])][0] ?? null,
  };
}

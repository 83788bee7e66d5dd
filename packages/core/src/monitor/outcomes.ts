// What a pipeline's runs have come to, folded from their files one run at a time. Pure.
import type { Problem } from "@segmentstream/errors";
import { plural } from "@segmentstream/errors";
import { compareKeys } from "@segmentstream/partitions/internal";
import { Failures, isBuild, type StepEnd, type StepFailure } from "../execute/record/failures.js";
import type { RunEvent, RunRecord, StepResult } from "../execute/record/run-types.js";
import { resultsByAsset } from "../execute/record/table-results.js";
import { namesOf } from "../plan/steps/step.js";

/** Past this many failed steps of an asset, the older ones share one entry. */
const MOST_FAILURES = 50;
/** The place of dead letters among an asset's warnings, whose other keys are the names of checks. */
export const DEAD_LETTERS = "";

/** The place of a snapshot's failure among those of jobs. No job can have that name. */
export const SNAPSHOT = "the snapshot";

/** Something that a run said. `since` is ISO 8601, in UTC, as all times here are. */
export interface Finding {
  readonly since: string;
  readonly runId: string | null;
  readonly message: string;
}

export interface AssetOutcome {
  readonly failures: readonly StepFailure[];
  /** When its latest series of failed runs began. */
  readonly failingSince?: string | undefined;
  /** Whether its last run was one of those. */
  readonly isFailing: boolean;
  readonly warnings: Readonly<Record<string, Finding>>;
  readonly drift?: Finding | undefined;
  /** `key` is the newest that it built, if it is partitioned. */
  readonly lastSuccess?: { readonly at: string; readonly key?: string | undefined } | undefined;
  /** Of its steps in the last run that built it. */
  readonly last?: { readonly durationMs: number; readonly rows: number } | undefined;
  readonly totals: { readonly rows: number; readonly failures: number };
}

/** Why a job's last run failed, where no step is to blame. */
export interface JobFailure {
  readonly since: string;
  readonly runId: string | null;
  readonly error: Problem;
}

/** The keys of `jobs` and `blocked` are the names of jobs, or empty for runs of selected assets. */
export interface Outcomes {
  readonly assets: Map<string, AssetOutcome>;
  readonly jobs: Map<string, JobFailure>;
  readonly blocked: Map<string, { readonly since: string; readonly holder: string }>;
}

type Started = Extract<RunEvent, { type: "run.started" }>;
type Ended = StepEnd & { readonly result: StepResult };

const NOTHING_YET: AssetOutcome = { failures: [], isFailing: false, warnings: {}, totals: { rows: 0, failures: 0 } };

export const newestOf = (keys: readonly string[]): string | undefined =>
  keys.reduce<string | undefined>((a, b) => (a && compareKeys(a, b) > 0 ? a : b), undefined);

export const isRunHolder = (holder: string): boolean => /^run \d/.test(holder);

/** Takes in an error that kept a job from running. */
export function noteJobError(outcomes: Outcomes, job: string | null, failure: JobFailure): void {
  const { code, subject } = failure.error;
  if (code === "warehouse_busy") noteBlocked(outcomes, job, failure.since, String(subject.holder));
  else outcomes.jobs.set(job ?? "", { ...failure, since: outcomes.jobs.get(job ?? "")?.since ?? failure.since });
}

export function noteBlocked({ blocked }: Outcomes, job: string | null, since: string, holder: string): void {
  blocked.set(job ?? "", { since: blocked.get(job ?? "")?.since ?? since, holder });
}

/** Those that have given up waiting, or still wait, count too. */
export const failedJobsIn = ({ jobs, blocked }: Outcomes): (JobFailure & { job: string | null })[] => [
  ...[...jobs].map(([job, failure]) => ({ job: (job !== SNAPSHOT && job) || null, ...failure })),
  ...[...blocked].map(([job, { since, holder }]) => ({
    ...{ job: job || null, since, runId: null },
    error: {
      code: "warehouse_busy",
      subject: { holder },
      message: `The warehouse was held by ${holder}.`,
      remedy: "Run it again.",
    },
  })),
];

/** One that gave way to another run has not failed, unless a schedule was counting on it. */
export const gaveWay = ({ code, subject }: Problem): boolean =>
  code === "warehouse_busy" && isRunHolder(String(subject.holder));

/** Takes in a run that has ended. */
export function noteRun(outcomes: Outcomes, run: RunRecord): void {
  const { runId, job, status } = run;
  const all = endsByAsset(run);
  // The steps that were under way take the blame, so that only they can mend it.
  const isBlamed = [...all.values()].flat().some(({ result }) => result.error?.code === "run_cut_short");
  const error = status === "crashed" && !isBlamed ? crashOf(run) : run.error;
  const since = (run.events.at(-1) as RunEvent).time;
  if (error && !gaveWay(error)) noteJobError(outcomes, job, { since, runId, error });
  else if (!error && status !== "cancelled") {
    for (const name of [job ?? "", ""]) outcomes.jobs.delete(name);
    // A program that held the warehouse kept every job out, so any that has run shows that it has let go.
    for (const [name, { holder, since: from }] of outcomes.blocked)
      if ([job ?? "", ""].includes(name) || (!isRunHolder(holder) && from < since && run.steps.length > 0))
        outcomes.blocked.delete(name);
  }

  for (const [asset, ends] of all) {
    const earlier = outcomes.assets.get(asset) ?? NOTHING_YET;
    // A run on other machines may be fetched long after later ones.
    const isOld = run.executor !== undefined && (earlier.lastSuccess?.at ?? "") > since;
    if (!isOld) outcomes.assets.set(asset, after(earlier, ends));
  }
}

const crashOf = ({ runId }: RunRecord): Problem => ({
  code: "run_cut_short",
  subject: { run: runId },
  message: `The process of run ${runId} ended before the run did.`,
  remedy: "Run it again. Each table holds its old rows or its new ones.",
});

/** The events of a run, with an end for each step that its crash has cut short. */
function withCutSteps(run: RunRecord): readonly RunEvent[] {
  const { events, status } = run;
  const finished = new Set(run.steps.map(({ id }) => id));
  const cut = events.flatMap((event): RunEvent | [] => {
    if (status !== "crashed" || event.type !== "step.started" || finished.has(event.step)) return [];
    const { keys } = (events[0] as Started).steps.find(({ id }) => id === event.step) ?? {};
    const counts = { rows: 0, durationMs: 0, attempts: 1, checks: [] };
    const result = {
      id: event.step,
      asset: event.asset,
      keys,
      status: "failed",
      error: crashOf(run),
      ...counts,
    } as const;
    return { ...event, type: "step.finished", time: (events.at(-1) as RunEvent).time, result };
  });
  return [...events, ...cut];
}

function endsByAsset(run: RunRecord): Map<string, Ended[]> {
  const [{ runId }, events] = [run, withCutSteps(run)];
  const { steps } = events[0] as Started;
  const byId = new Map(steps.map((step) => [step.id, step]));
  const ends = new Map<string, Ended[]>();
  for (const event of events) {
    const step = event.type === "step.finished" && byId.get(event.step);
    if (!step || event.result.status === "skipped" || event.result.status === "cancelled") continue;
    // A joint step that failed before its tables began has no part for them.
    const parts = event.result.tables
      ? resultsByAsset(event.result)
      : namesOf(step).map((asset) => ({ ...event.result, asset }));
    for (const result of parts) {
      const end = { runId, at: event.time, step, result };
      ends.get(result.asset)?.push(end) ?? ends.set(result.asset, [end]);
    }
  }
  return ends;
}

function after(earlier: AssetOutcome, ends: readonly Ended[]): AssetOutcome {
  const failures = new Failures(earlier.failures);
  for (const end of ends) failures.note(end);
  const [first] = ends as [Ended];
  const failed = ends.filter(({ result }) => result.status === "failed");
  const builds = ends.filter(({ step }) => isBuild(step));
  const newest = failed.length === 0 ? builds.filter(({ step }) => !step.draft).at(-1) : undefined;
  const keys = [earlier.lastSuccess?.key ?? [], ...builds.map(({ result }) => result.keys?.at(-1) ?? [])].flat();
  const key = newestOf(keys);
  // Building an old partition again does not make the newest one any newer.
  const isNewest = key === undefined || builds.some(({ result }) => (result.keys?.at(-1) ?? key) === key);
  const sum = (field: "rows" | "durationMs") => builds.reduce((total, { result }) => total + result[field], 0);
  const drift = [...new Set(ends.flatMap(({ result }) => result.drift ?? []))];
  const isFailing = failed.length > 0 || (earlier.isFailing && builds.length === 0 && !failures.isEmpty);
  return {
    failures: compacted(failures.list()),
    failingSince: earlier.isFailing || !failed[0] ? earlier.failingSince : failed[0].at,
    isFailing,
    warnings: warningsAfter(earlier.warnings, ends),
    drift: drift.length > 0 ? { since: first.at, runId: first.runId, message: drift.join(" ") } : earlier.drift,
    lastSuccess: newest && isNewest ? { at: newest.at, key } : earlier.lastSuccess,
    last: builds.length > 0 ? { durationMs: sum("durationMs"), rows: sum("rows") } : earlier.last,
    totals: { rows: earlier.totals.rows + sum("rows"), failures: earlier.totals.failures + failed.length },
  };
}

function warningsAfter(earlier: AssetOutcome["warnings"], ends: readonly Ended[]): AssetOutcome["warnings"] {
  const warnings = new Map(Object.entries(earlier));
  const found = new Map<string, Finding>();
  const warn = (name: string, { at, runId }: Ended, message: string) =>
    found.set(name, { since: warnings.get(name)?.since ?? at, runId, message });
  const judged = new Set<string>();
  let deadLetters = 0;
  for (const end of ends) {
    for (const { name, status, message } of end.result.checks) {
      judged.add(name);
      if (status === "warned") warn(name, end, `Check "${name}" warns: ${message}`);
    }
    if (end.result.deadLetters === undefined) continue;
    judged.add(DEAD_LETTERS);
    deadLetters += end.result.deadLetters;
    if (deadLetters > 0) warn(DEAD_LETTERS, end, `It set aside ${plural(deadLetters, "record")}.`);
  }
  return Object.fromEntries([...[...warnings].filter(([name]) => !judged.has(name)), ...found]);
}

function compacted(failures: readonly StepFailure[]): readonly StepFailure[] {
  const older = new Map<string, StepFailure & { keys: string[] }>();
  for (const failure of failures.slice(0, -MOST_FAILURES)) {
    const kind = JSON.stringify([failure.action, failure.each, failure.keys.length > 0]);
    const keys = older.get(kind)?.keys ?? [];
    for (const key of failure.keys) keys.push(key);
    older.set(kind, { ...failure, keys });
  }
  return [...older.values(), ...failures.slice(-MOST_FAILURES)];
}

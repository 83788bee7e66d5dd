import type { Problem } from "@segmentstream/errors";
import { isCalendar, latestOnClock } from "@segmentstream/partitions/internal";
import type { JobDefinition } from "../define/definitions.js";
import { problemOf } from "../errors.js";
import type { RunEvent } from "../execute/record/run-types.js";
import { RunError } from "../execute/run-error.js";
import type { Monitor } from "../monitor/monitor.js";
import { gaveWay } from "../monitor/outcomes.js";
import type { ScheduleManifest } from "../plan/manifest-types.js";
import type { Project } from "../plan/project.js";
import { partitioningsOfJob } from "../plan/schedules.js";
import { reachOf } from "../plan/select-assets.js";
import type { Partitions } from "../plan/select-keys.js";
import { isoOf } from "./due.js";
import type { ScheduleFiles, Tick, TickLog } from "./tick-log.js";

export interface Served {
  readonly schedule: ScheduleManifest;
  readonly files: ScheduleFiles;
}

/** What a tick needs of its server. */
export interface Server {
  readonly project: Project;
  readonly monitor: Monitor;
  /** Aborts when it stops without waiting for its runs. */
  readonly cancelled: AbortSignal;
  run(job: string, partitions: Partitions | undefined, onEvent: (event: RunEvent) => void): Promise<unknown>;
  onTick(schedule: ScheduleManifest, tick: Tick): void;
  warn(problem: Problem): void;
}

/** Logs a tick, and only then runs it, so that no restart can run it again. Rejects only if it cannot be logged. */
export async function runTick(server: Server, served: Served, log: TickLog, at: number): Promise<void> {
  const { schedule, files } = served;
  let tick: Tick = { at: isoOf(at), status: "running", runId: null };
  const save = () => files.saveLog({ ...log, through: Math.max(at, log.through), ticks: [tick, ...log.ticks] });
  save();

  function saveOrWarn(): void {
    try {
      save();
    } catch (error) {
      server.warn(problemOf(error));
    }
  }

  function begun({ type, runId }: RunEvent): void {
    if (type !== "run.started") return;
    tick = { ...tick, runId };
    server.onTick(schedule, tick);
    saveOrWarn();
  }
  let isRecorded = false;
  try {
    await server.run(schedule.job, partitionsAt(server.project, schedule, at), begun);
    tick = { ...tick, status: "succeeded" };
  } catch (error) {
    const isCancelled =
      (error instanceof RunError && error.result.status === "cancelled") || error === server.cancelled.reason;
    // Whoever cancels a run knows of it, but nobody may be watching a server that is stopped.
    const problem = !isCancelled ? problemOf(error) : server.cancelled.aborted ? cutShort(schedule, tick) : undefined;
    isRecorded = error instanceof RunError && !isCancelled;
    // A run that only gave way to another does not count as failed, but a tick does.
    const cause = error instanceof RunError ? error.result.error : undefined;
    if (cause && gaveWay(cause)) await server.monitor.jobFailed(schedule.job, problemOf(cause), tick.runId);
    tick = { ...tick, status: isCancelled ? "cancelled" : "failed", ...(problem && { error: problem }) };
  }
  tick = { ...tick, endedAt: isoOf(Date.now()) };
  await report(server, served, tick, isRecorded, saveOrWarn);
}

/** Settles a tick that the last server left running. */
export async function recoverTick(server: Server, served: Served): Promise<void> {
  const log = served.files.log();
  const [last, ...earlier] = log?.ticks ?? [];
  if (!log || last?.status !== "running") return;
  const tick: Tick = { ...last, status: "crashed", error: cutShort(served.schedule, last) };
  await report(server, served, tick, tick.runId !== null, () =>
    served.files.saveLog({ ...log, ticks: [tick, ...earlier] }),
  );
}

const cutShort = ({ name, job }: ScheduleManifest, { at }: Tick): Problem => ({
  code: "run_cut_short",
  subject: { schedule: name },
  message: `The server that ran job "${job}" for ${at} ended before the run did.`,
  remedy: "Run the job by hand if it cannot wait for the next tick. Each table holds its old rows or its new ones.",
});

/** A tick that is caught up builds the partitions that it would have built on time. */
function partitionsAt({ graph }: Project, { job, partitions }: ScheduleManifest, at: number): Partitions | undefined {
  if (partitions === null || partitions === "stale") return partitions ?? undefined;
  const definition = graph.jobs.get(job) as JobDefinition;
  const [set, ...others] = partitioningsOfJob(graph, definition);
  // Keys say more to whoever reads the run, but do not tell other calendars what was over by then.
  const isAlone = others.length === 0 && reachOf(graph, definition).mapped.size === 0;
  const keys = isCalendar(set) && isAlone ? latestOnClock(set, partitions.latest, new Date(at), partitions) : [];
  return keys.length > 0 ? { keys } : { ...partitions, at: isoOf(at) };
}

/** `isRecorded` if its run's file tells all that went wrong. What is owed is queued before `save`, so that no crash loses it. */
async function report(
  server: Server,
  { schedule }: Served,
  tick: Tick,
  isRecorded: boolean,
  save: () => void,
): Promise<void> {
  const [{ monitor, project }, { name, job }, { error, runId }] = [server, schedule, tick];
  if (error && !isRecorded) await monitor.jobFailed(job, error, runId);
  const failure = error && { pipeline: project.name, schedule: name, job, tick: tick.at, runId, error };
  const callHook = failure && (await monitor.queueFailure(failure));
  save();
  server.onTick(schedule, tick);
  await callHook?.();
}

import type { Problem } from "@segmentstream/errors";
import type { PipelineDefinition } from "../define/definitions.js";
import { DefinitionError, invalidOption, problemOf, unknownName } from "../errors.js";
import { listRuns } from "../execute/record/run-history.js";
import type { RunEvent } from "../execute/record/run-types.js";
import type { ServingReport } from "../monitor/report.js";
import type { ScheduleManifest } from "../plan/manifest-types.js";
import type { Project } from "../plan/project.js";
import { describeSchedule } from "../plan/schedules.js";
import { validate } from "../plan/validate/validate.js";
import { due, ticksFrom } from "../schedule/due.js";
import type { Health } from "../schedule/health.js";
import { holdServing, isServed } from "../schedule/hold-serving.js";
import type { Backlogs } from "../schedule/probes.js";
import { recoverTick, type Served, type Server } from "../schedule/run-tick.js";
import { Scheduler } from "../schedule/scheduler.js";
import { ScheduleFiles, type Tick } from "../schedule/tick-log.js";
import { definitionOf } from "./definition-of.js";
import { printWarning, withWaits } from "./monitoring.js";
import {
  type AccessOptions,
  concurrencyOf,
  type PlaceOptions,
  type RunOptions,
  stateDirOf,
  waitMsOf,
} from "./options.js";
import type { Pipeline } from "./pipeline-types.js";
import { look, resolvedOf, resolvedProjectOf, runnableProjectOf, validProjectOf } from "./place.js";
import { activeRunOf, getRun } from "./run-lookup.js";
import { run } from "./running.js";

export interface ScheduleStatus extends ScheduleManifest {
  readonly paused: boolean;
  /** ISO 8601, in UTC. The first is in the past if it is overdue. Empty while it is paused, and while an `every` runs. */
  readonly nextTicks: readonly string[];
  /** The latest hundred, newest first. */
  readonly ticks: readonly Tick[];
}

export interface ServeOptions<Params = Readonly<Record<string, unknown>>>
  extends PlaceOptions<Params>,
    Pick<RunOptions, "concurrency" | "onEvent" | "executor"> {
  /** Runs what is due now, and ends. */
  readonly once?: boolean;
  /** How long a run waits for another holder of the warehouse. Default: `"1h"`. */
  readonly wait?: RunOptions["wait"];
  /** Called once this process holds the pipeline, and before any tick. If it throws, so does `serve`. */
  readonly prepare?: () => unknown;
  /** Whether all else is well that the process serves, such as a collector. A heartbeat is called only then. */
  readonly isWell?: () => boolean;
  /** Called when a tick's run begins, when it ends, and for ticks that were missed. */
  readonly onTick?: (schedule: ScheduleManifest, tick: Tick) => void;
  /** Called when a hook, a channel or a schedule's files fail. Default: prints to stderr. */
  readonly onWarning?: (problem: Problem) => void;
}

/** A pipeline whose schedules are running. */
export interface Serving {
  /** Settles once it has stopped and its runs have ended. Rejects if another process took over. */
  readonly ended: Promise<void>;
  /** Starts no more ticks, and lets the runs under way finish unless `cancel` aborts. */
  stop(cancel?: AbortSignal): Promise<void>;
  /** How the assets stand, as of a few seconds ago. It asks the warehouse nothing. */
  report(): ServingReport;
  /** Whether it can work. However often it is called, it opens the warehouse at most once in five seconds. */
  health(): Promise<Health>;
  /** Dead letters and replication slots. The warehouse is queried only after a run, or once an hour. */
  backlogs(): Promise<Backlogs>;
  /**
   * Serves another version of the pipeline from the next tick on. Runs that have begun keep the old one. `prepare` is called
   * once it is known to be valid. If either fails, this rejects and nothing has changed.
   */
  reload(pipeline: Pick<Pipeline, "name">, options?: Pick<ServeOptions, "prepare">): Promise<void>;
}

const LOOK_WAIT = "2s";
const NEXT_TICKS = 3;
const REFRESH_MS = 15_000;
/** How many of the newest runs are looked at for a detached one. */
const RECENT_RUNS = 50;

const stateDirFor = (project: Project, options: PlaceOptions): string => stateDirOf(options, project.setting.target);

function servedBy(project: Project, options: PlaceOptions): Served[] {
  return [...project.graph.schedules.values()].map((definition) => ({
    schedule: describeSchedule(project.graph, definition),
    files: new ScheduleFiles(stateDirFor(project, options), project.name, definition.name),
  }));
}

export function listSchedules(definition: PipelineDefinition, options: PlaceOptions): ScheduleStatus[] {
  const project = validProjectOf(definition, options);
  const hasServer = isServed(stateDirFor(project, options), project.name);
  return servedBy(project, options).map(({ schedule, files }) => {
    const [{ paused, at: resumedAt }, log] = [files.pause(), files.log()];
    const ticks = (log?.ticks ?? []).map(
      (tick): Tick => (tick.status === "running" && !hasServer ? { ...tick, status: "crashed" } : tick),
    );
    const isUnknown = paused || (schedule.cron === null && ticks[0]?.status === "running");
    const nextTicks = isUnknown ? [] : ticksFrom(schedule, due(schedule, log, resumedAt, Date.now()).at, NEXT_TICKS);
    return { ...schedule, paused, nextTicks, ticks };
  });
}

export async function setPaused(
  definition: PipelineDefinition,
  name: string,
  paused: boolean,
  options: PlaceOptions,
): Promise<void> {
  const project = validProjectOf(definition, options);
  if (!project.graph.schedules.has(name)) throw unknownName("schedule", name, project.graph.schedules.keys());
  new ScheduleFiles(stateDirFor(project, options), project.name, name).setPaused(paused);
}

function servableProjectOf(definition: PipelineDefinition, options: PlaceOptions): Promise<Project> {
  // A page and a collector can be served with no value for a parameter, but a tick cannot run.
  const hasTicks = definition.definitions.some(({ kind }) => kind === "schedule");
  return (hasTicks ? runnableProjectOf : resolvedProjectOf)(definition, options, "describe");
}

/** A server starts although some table's SQL is wrong, but takes no code that breaks more. A missing external is not the code's fault. */
async function requireNoNewProblems(running: PipelineDefinition, next: Project, options: PlaceOptions): Promise<void> {
  const problems = validate(next);
  if (problems.length === 0) return;
  const known = new Set(validate(await resolvedOf(running, options, "describe")).map(({ message }) => message));
  const added = problems.filter(({ message }) => !known.has(message));
  if (added.length > 0) throw new DefinitionError(next.name, added);
}

export async function serve(first: PipelineDefinition, given: ServeOptions): Promise<Serving> {
  const { once, prepare, isWell, onTick, onWarning, onEvent, wait = "1h", ...place } = given;
  const options = { ...place, wait };
  const firstProject = await servableProjectOf(first, options);
  concurrencyOf(options);
  waitMsOf(options);

  const cancelling = new AbortController();
  const { Monitor, Watcher, reportOf, healthOf, Stalls, Probes } = await import("./observing.js");
  const warn = onWarning ?? printWarning;
  const stalls = new Stalls();
  /** All that a reload replaces. */
  function versionOf(definition: PipelineDefinition, project: Project) {
    const monitor = new Monitor(project, warn);
    const watcher = new Watcher(monitor, {
      async look(use, signal) {
        const access: AccessOptions = { ...options, wait: LOOK_WAIT, signal };
        const present = await resolvedProjectOf(definition, access, "describe");
        return look(present, "read", access, (handle) => use(present, handle));
      },
      isWell: async (): Promise<boolean> => (await health()).status !== "unavailable" && (isWell?.() ?? true),
    });
    return { definition, project, monitor, watcher, probes: new Probes(project) };
  }
  let { definition, project, monitor, watcher, probes } = versionOf(first, firstProject);
  /** Starts the newest watcher once the one that was at work has stopped. Those of reloads meanwhile never start. */
  let handOver: Promise<void> | undefined;
  const server: Server = {
    get project() {
      return project;
    },
    get monitor() {
      return monitor;
    },
    cancelled: cancelling.signal,
    run(job, partitions, begun) {
      const both = (event: RunEvent) => {
        stalls.follow(job, event);
        begun(event);
        return onEvent?.(event);
      };
      const onWait = (holder: string) => stalls.begin(job, holder);
      const own = { ...options, partitions, signal: cancelling.signal, onEvent: both, onWait };
      return withWaits(monitor, job, own, (given) => run(definition, job, given)).finally(() => {
        stalls.end(job);
        watcher.afterRun();
      });
    },
    onTick: (schedule, tick) => onTick?.(schedule, tick),
    warn,
  };
  const served = servedBy(project, options);
  const stateDir = stateDirFor(project, options);
  // If the warehouse cannot be asked, the tick's own run fails and says why.
  const isRunning = (job: string) =>
    activeRunOf(project, job, { ...options, signal: cancelling.signal }).then(Boolean, () => false);
  const scheduler = new Scheduler(server, served, isRunning);
  /** Only its executor knows whether a run that nothing follows has ended. */
  async function refreshDetached(): Promise<void> {
    for (const { runId, detached } of options.executor ? await listRuns(stateDir, project.name, RECENT_RUNS) : [])
      if (detached) await getRun(definition, runId, options).catch((error: unknown) => server.warn(problemOf(error)));
  }

  let end: (lost?: Error) => void = () => {};
  const asked = new Promise<Error | undefined>((resolve) => (end = resolve));
  const release = await holdServing(stateDir, project.name, end);
  try {
    await prepare?.();
  } catch (error) {
    await release();
    throw error;
  }

  const report = () => reportOf(watcher.project, watcher.state);
  async function health(): Promise<Health> {
    const isReached = await probes.reachesWarehouse();
    const obstacles = {
      warehouse_unreachable: !isReached,
      warehouse_held: stalls.hasLongOne,
      scheduler_stuck: scheduler.isStuck,
    };
    return healthOf(obstacles, report());
  }

  let isWatching = false;
  async function work(): Promise<void> {
    const refreshing = setInterval(() => refreshDetached().catch(() => {}), REFRESH_MS).unref();
    try {
      for (const each of served) await recoverTick(server, each).catch(server.warn);
      await refreshDetached();
      if (!once) {
        scheduler.start();
        watcher.start();
        isWatching = true;
      }
      const lost = await (once ? Promise.race([asked, scheduler.once().then(() => watcher.once())]) : asked);
      if (lost) throw lost;
    } finally {
      clearInterval(refreshing);
      await scheduler.stop();
      isWatching = false;
      await handOver;
      await watcher.stop(cancelling.signal);
      await release();
    }
  }
  const ended = work();
  // It is for those who ask.
  ended.catch(() => {});

  return {
    ended,
    report,
    health,
    backlogs: () => probes.backlogs(),
    async reload(pipeline, { prepare } = {}) {
      // The lock, the ticks and the tables all go by the name.
      if (pipeline.name !== project.name)
        throw invalidOption(`A reload cannot rename pipeline "${project.name}".`, "Restart the server.");
      const next = versionOf(definitionOf(pipeline), await servableProjectOf(definitionOf(pipeline), options));
      await requireNoNewProblems(definition, next.project, options);
      await prepare?.();
      const retired = watcher;
      ({ definition, project, monitor, watcher, probes } = next);
      scheduler.replace(servedBy(project, options));
      watcher.state = retired.state;
      if (isWatching)
        handOver ??= retired.stop(cancelling.signal).then(() => {
          handOver = undefined;
          watcher.start();
        });
    },
    async stop(cancel) {
      if (cancel?.aborted) cancelling.abort();
      cancel?.addEventListener("abort", () => cancelling.abort(), { once: true });
      end();
      await Promise.allSettled([scheduler.stop(), ended]);
    },
  };
}

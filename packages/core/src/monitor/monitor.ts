// Keeps a target's state up with its runs, and tells the channels of each change. It never fails a run.
import { messageOf, type Problem } from "@segmentstream/errors";
import type { WaitOptions } from "@segmentstream/warehouse";
import type { ScheduleFailure } from "../define/builders/schedule.js";
import { problemOf } from "../errors.js";
import type { Project } from "../plan/project.js";
import { announce, type Place } from "./announce.js";
import { MonitorFile, type MonitorState } from "./monitor-file.js";
import { attempt, type Delivery, deliver, type Recipient, sweep } from "./outbox.js";
import { DEAD_LETTERS, gaveWay, isRunHolder, noteBlocked, noteJobError, SNAPSHOT } from "./outcomes.js";
import { channelsOf, hooksOf, notifiersOf, senderOf } from "./recipients.js";

/** How long a run may wait before it is blocked: for a program that has the warehouse open, and for another run. */
const [PATIENCE_MS, PATIENCE_WITH_RUN_MS] = [30_000, 30 * 60_000];

export class Monitor implements Delivery {
  readonly file: MonitorFile;
  readonly stateDir: string;
  readonly place: Place;
  readonly recipients: readonly Recipient[];
  /** Called when the outbox may have something new. */
  onChange: () => void = () => {};
  readonly #hasChannels: boolean;

  constructor(
    readonly project: Project,
    readonly warn: (problem: Problem) => void,
  ) {
    const channels = channelsOf(project);
    this.stateDir = project.setting.stateDir;
    this.place = { pipeline: project.name, target: project.setting.target };
    this.file = new MonitorFile(this.stateDir, project.name, this.#fault);
    this.recipients = [...channels, ...hooksOf(project)];
    this.#hasChannels = channels.length > 0;
  }

  /** Takes in the runs that have ended and this change, and queues the alerts that follow. */
  async update(change?: (state: MonitorState) => void): Promise<MonitorState | undefined> {
    const state = await this.file
      .update((state) => {
        change?.(state);
        if (!this.#hasChannels) return;
        announce(state, this.place, new Date());
        sweep(state.outbox, this.recipients);
      })
      .catch(this.#fault);
    if (state?.outbox.size) this.onChange();
    return state;
  }

  /** So that an error which quotes a channel's secret is redacted. One that is missing matters only once there is an alert. */
  async learnSecrets(): Promise<void> {
    for (const sender of notifiersOf(this.project).map(({ channel }) => senderOf(channel)))
      await attempt(sender, (context) => sender.prepare?.(context), this.stateDir);
  }

  /** Resolves to false if something is left for later. */
  deliver(recipient: Recipient, cancel?: AbortSignal): Promise<boolean> {
    return deliver(this, recipient, cancel).catch((error: unknown) => this.#fault(error) ?? false);
  }

  /** Where no server is known to be watching. `resolved` gives the pipeline with all its assets. */
  async afterRun(
    {
      job,
      unrecorded,
      signal,
    }: { job: string | null; unrecorded: Problem | undefined; signal: AbortSignal | undefined },
    resolved: () => Project,
  ): Promise<void> {
    if (unrecorded && !gaveWay(unrecorded)) await this.jobFailed(job, unrecorded);
    let project: Project | undefined;
    await this.update((state) => {
      const isWrong = [...state.assets.values()].some(
        ({ failures, warnings }) => failures.length + Object.keys(warnings).length > 0,
      );
      if (!isWrong && state.jobs.size + state.blocked.size === 0) return;
      project ??= resolved();
      forgetUndeclared(state, project);
    });
    // A hook is for its server to call.
    await Promise.all(this.recipients.map((each) => !each.isTriedOnce && this.deliver(each, signal)));
  }

  /** For an error that no run's file has. */
  async jobFailed(job: string | null, error: Problem, runId: string | null = null): Promise<void> {
    const since = new Date().toISOString();
    if (!this.project.warehouse.isInMemory)
      await this.update((state) => noteJobError(state, job, { since, runId, error }));
  }

  /** Brings the warehouse's snapshot up to date, and keeps track of whether that fails. */
  async publishSnapshot(waiting: Pick<WaitOptions, "waitMs" | "signal" | "onWait">): Promise<void> {
    const { project, stateDir } = this;
    try {
      await project.warehouse.publishSnapshot?.({
        ...waiting,
        holder: `the snapshot of pipeline "${project.name}"`,
        stateDir,
      });
    } catch (error) {
      if (Object(error).code === "snapshot_failed") await this.jobFailed(SNAPSHOT, problemOf(error));
      throw error;
    }
    await this.update(({ jobs }) => void jobs.delete(SNAPSHOT));
  }

  /** Queues a tick's failure for its schedule's hook. The function gives it to that. */
  async queueFailure(failure: ScheduleFailure): Promise<() => Promise<unknown>> {
    // A server that dies before it has logged the tick's end queues it again.
    const [id, pending] = [
      `${failure.schedule} ${failure.tick}`,
      { failure, keys: [], queuedAt: Date.now(), deliveredTo: [] },
    ];
    const hook = this.recipients.find((each) => each.wants(pending));
    if (hook) await this.update(({ outbox }) => void outbox.set(id, outbox.get(id) ?? pending));
    return async () => hook && this.deliver(hook);
  }

  /** To be told when a run of a job begins to wait, and when it stops. The block is not over if the run has given up. */
  watchWaits(job: string | null): { begin(holder: string): void; end(isOver: boolean): Promise<unknown> } {
    let timer: NodeJS.Timeout | undefined;
    let isBlocked = false;
    return {
      begin: (holder) => {
        const since = new Date().toISOString();
        clearTimeout(timer);
        const block = () => {
          isBlocked = true;
          void this.update((state) => noteBlocked(state, job, since, holder));
        };
        timer = setTimeout(block, isRunHolder(holder) ? PATIENCE_WITH_RUN_MS : PATIENCE_MS).unref();
      },
      end: async (isOver) => {
        clearTimeout(timer);
        if (!isBlocked || !isOver) return;
        isBlocked = false;
        await this.update(({ blocked }) => void blocked.delete(job ?? ""));
      },
    };
  }

  readonly #fault = (error: unknown): undefined => {
    this.warn({
      code: "state_unwritable",
      subject: { file: this.stateDir },
      message: `The state of the alerts cannot be kept: ${messageOf(error)}`,
      remedy: "Check the free disk space and the permissions of the state folder.",
    });
  };
}

/** Forgets what a pipeline no longer declares, which nothing could ever mend. */
export function forgetUndeclared(state: MonitorState, { graph, resolution, warehouse }: Project): void {
  const isDeclared = (job: string) => (job === SNAPSHOT ? warehouse.publishSnapshot : graph.jobs.has(job));
  for (const part of [state.jobs, state.blocked])
    for (const job of part.keys()) if (job !== "" && !isDeclared(job)) part.delete(job);
  // A reader whose tables could not be listed may still have them.
  if (resolution.unlisted?.length || resolution.problems.length > 0) return;
  for (const [asset, outcome] of state.assets) {
    const checks = graph.checksOn(asset).map(({ name }) => name);
    const warnings = Object.entries(outcome.warnings).filter(
      ([name]) => name === DEAD_LETTERS || checks.includes(name),
    );
    if (graph.assets.has(asset)) state.assets.set(asset, { ...outcome, warnings: Object.fromEntries(warnings) });
    else state.assets.delete(asset);
  }
}

import type { RunOptions } from "@segmentstream/core";
import { Refusal } from "../problems.js";
import type { Setting } from "./setting.js";

type Started = { runId: string };

/** Keeps the page from starting a job that is running, in whatever process. */
export class JobTurns {
  /** A run has no file until it is planned, so each start waits until the one before has begun or failed. */
  readonly #starts = new Map<string, Promise<unknown>>();

  constructor(
    private readonly setting: Setting,
    private readonly executor: RunOptions["executor"],
  ) {}

  start(job: string | null | undefined, launch: () => Promise<Started>): Promise<Started> {
    if (job === null || job === undefined) return launch();
    const start = Promise.resolve(this.#starts.get(job)).then(() => this.#alone(job, launch));
    const settled: Promise<unknown> = start
      .catch(() => {})
      .then(() => this.#starts.get(job) === settled && this.#starts.delete(job));
    this.#starts.set(job, settled);
    return start;
  }

  async #alone(job: string, launch: () => Promise<Started>): Promise<Started> {
    const [running] = await this.#runsOf(job);
    if (running) throw overlap(job, running);
    const started = await launch();
    // A tick or a command may have begun while this run was being planned.
    const earlier = (await this.#runsOf(job)).find((runId) => runId < started.runId);
    if (!earlier) return started;
    const { pipeline, place } = this.setting;
    await pipeline.cancelRun(started.runId, { ...place, executor: this.executor });
    throw overlap(job, earlier);
  }

  /** As for a schedule, a detached run counts only if its executor can be asked, and says that it goes on. */
  async #runsOf(job: string): Promise<string[]> {
    const { pipeline, place, watch } = this.setting;
    const { executor } = this;
    const runIds: string[] = [];
    for (const { runId, detached } of (await watch.pulse()).active.filter((run) => run.job === job))
      if (!detached || (executor && (await pipeline.getRun(runId, { ...place, executor })).status === "running"))
        runIds.push(runId);
    return runIds;
  }
}

const overlap = (job: string, runId: string): Refusal =>
  new Refusal(
    409,
    "job_running",
    `Job "${job}" is already running, as run ${runId}.`,
    "Wait for that run, or cancel it.",
  );

import { randomUUID } from "node:crypto";
import { setImmediate as pause } from "node:timers/promises";
import type { Pipeline, PlaceOptions, RunEvent, RunSummary, StepOutline } from "@segmentstream/core";
import { PipelineError } from "@segmentstream/errors";
import type { ActiveRun, Pulse } from "../protocol.js";
import { AssetFailures } from "./asset-failures.js";

/** How far back it looks, which keeps a long history from slowing it. */
export const RECENT_RUNS = 100;

interface Followed {
  position: number;
  finished: number;
  waitsFor?: string | undefined;
  isPreview?: boolean;
  readonly steps: Map<string, StepOutline>;
  /** The assets of each step that is under way. */
  readonly building: Map<string, readonly string[]>;
}

/** Follows the runs of every process through their files. It does nothing between requests. */
export class RunWatch {
  readonly failures: AssetFailures = new AssetFailures();
  /** When a request last found a run at work, on the clock of `performance.now()`. */
  sawWorkAt: number = Number.NEGATIVE_INFINITY;
  readonly #instance = randomUUID();
  readonly #followed = new Map<string, Followed>();
  #seen = new Set<string>();
  #epoch = 0;
  #turn: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly pipeline: Pipeline,
    private readonly place: PlaceOptions,
  ) {}

  pulse(): Promise<Pulse> {
    const pulse = this.#turn.then(() => this.#catchUp());
    this.#turn = pulse.catch(() => {});
    return pulse;
  }

  async #catchUp(): Promise<Pulse> {
    const recent = await this.pipeline.listRuns({ ...this.place, limit: RECENT_RUNS });
    const news = recent.filter(({ runId }) => !this.#seen.has(runId) && !this.#followed.has(runId));
    const statuses = new Map(news.map(({ runId, status }) => [runId, status]));
    const active: ActiveRun[] = [];
    for (const runId of [...this.#followed.keys(), ...statuses.keys()].sort()) {
      // All that a run which succeeded can tell is that an earlier failure is mended.
      const tells = statuses.get(runId) !== "succeeded" || !this.failures.isEmpty;
      const run = tells ? await this.#follow(runId) : undefined;
      this.#seen.add(runId);
      if (run) active.unshift(run);
      else {
        this.#followed.delete(runId);
        this.#epoch++;
      }
    }
    this.#seen = new Set(recent.map(({ runId }) => runId));
    if (active.some(({ detached }) => !detached)) this.sawWorkAt = performance.now();
    return { instance: this.#instance, epoch: this.#epoch, active };
  }

  /** Reads what is new in a run's file. Undefined if the run has ended. */
  async #follow(runId: string): Promise<ActiveRun | undefined> {
    const run: Followed = this.#followed.get(runId) ?? {
      position: 0,
      finished: 0,
      steps: new Map(),
      building: new Map(),
    };
    this.#followed.set(runId, run);
    const summary = await this.#readOn(runId, run).catch((error: unknown) => {
      // Someone has cleared the history.
      if (!PipelineError.is(error) || error.code !== "unknown_run") throw error;
    });
    if (summary?.status !== "running") return undefined;
    return {
      ...summary,
      steps: run.steps.size,
      finished: run.finished,
      // What a detached run was last seen doing may be long over.
      waitsFor: summary.detached ? null : (run.waitsFor ?? null),
      building: summary.detached ? [] : [...new Set([...run.building.values()].flat())],
    };
  }

  async #readOn(runId: string, run: Followed): Promise<RunSummary> {
    // Up to the present only, or a talkative run would never be caught up with.
    for (const now = new Date().toISOString(); ; await pause()) {
      const options = { ...this.place, position: run.position };
      const { events, position, ...summary } = await this.pipeline.getRunExcerpt(runId, options);
      for (const event of events) this.#note(run, event);
      const isCaughtUp =
        position === run.position || (summary.status === "running" && (events.at(-1)?.time ?? "") > now);
      run.position = position;
      if (isCaughtUp) return summary;
    }
  }

  #note(run: Followed, event: RunEvent): void {
    if (event.type !== "log") run.waitsFor = event.type === "run.waiting" ? event.holder : undefined;
    if (event.type === "run.started") {
      for (const step of event.steps) run.steps.set(step.id, step);
      run.isPreview = event.preview !== undefined;
    }
    if (run.isPreview) {
      // Its steps say nothing about the target's tables.
      if (event.type === "step.finished") run.finished++;
      return;
    }
    if (event.type === "step.started") run.building.set(event.step, run.steps.get(event.step)?.assets ?? [event.asset]);
    if (event.type !== "step.finished") return;
    run.finished++;
    run.building.delete(event.step);
    const step = run.steps.get(event.step);
    if (step) this.failures.note(event, step, event.result);
  }
}

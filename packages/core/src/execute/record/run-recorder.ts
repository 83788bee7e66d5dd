import { hostname } from "node:os";
import type { Problem } from "@segmentstream/errors";
import { messageOf } from "@segmentstream/errors";
import { describeKeys } from "@segmentstream/partitions/internal";
import type { Log } from "../../define/context.js";
import type { LeftOut } from "../../plan/plan.js";
import type { Step } from "../../plan/steps/step.js";
import type { Loss } from "../decide/dependencies.js";
import { newRunId, RUN_FORMAT, RunFile } from "./run-file.js";
import type { RunEvent, RunEventBody, RunResult, RunStatus, StepResult } from "./run-types.js";
import { markUnsettled } from "./unsettled.js";

export interface RunDescription {
  readonly pipeline: string;
  readonly job: string | null;
  readonly target: string | null;
  readonly steps: readonly Step[];
  readonly params: Readonly<Record<string, string | null>>;
  readonly defer?: { readonly target: string; readonly undeferred?: readonly string[] | undefined } | undefined;
  readonly preview?: string;
  readonly output?: string | undefined;
  /** True if its warehouse ends with the process, so that its outcome says nothing of the target. */
  readonly isInMemory?: boolean | undefined;
  readonly stateDir: string;
  readonly onEvent?: ((event: RunEvent) => unknown) | undefined;
}

/** A run that happens on other machines, of which this process only keeps the file. */
export interface RemoteOrigin {
  readonly runId: string;
  readonly executor: string;
  /** When what is being recorded happened. At first, when the run began. */
  now(): number;
}

type Optional<Fields> = { readonly [Name in keyof Fields]?: Fields[Name] | undefined };

export type StepEnding = Pick<StepResult, "status"> &
  Optional<Omit<StepResult, "id" | "asset" | "keys" | "draft" | "status" | "durationMs" | "attempts">>;

/** Without the fields that are undefined, as it would come back from the run's file. */
const defined = <Fields extends object>(fields: Fields): Fields =>
  Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)) as Fields;

/** Adds the keys that a step left out because of what its dependencies did not build. */
export function withGaps(ending: StepEnding, lost: Loss | undefined): StepEnding {
  if (ending.status === "skipped" || !lost?.keys) return ending;
  return { ...ending, skippedKeys: lost.keys, reason: `${describeKeys(lost.keys)} skipped: ${lost.reason}` };
}

/** Numbers a run's events, sends them to its file and its listener, and gathers its result. */
export class RunRecorder {
  readonly startedAt: Date;
  readonly runId: string;
  readonly #start: number;
  readonly #remote: RemoteOrigin | undefined;
  readonly #run: RunDescription;
  readonly #file: RunFile;
  readonly #started = new Map<string, { at: number; attempts: number }>();
  readonly #results = new Map<string, StepResult>();
  readonly #broken = new Set<string>();
  #sequence = 0;
  #finished = false;

  constructor(run: RunDescription, remote?: RemoteOrigin) {
    this.#run = run;
    this.#remote = remote;
    this.#start = this.#clock();
    this.startedAt = this.#now();
    this.runId = remote?.runId ?? newRunId(this.startedAt);
    const { pipeline, job, target } = run;
    const steps = run.steps.map(({ dependsOn, follows, reads, reason, ...outline }) => outline);
    const started = this.#numbered({
      type: "run.started",
      format: RUN_FORMAT,
      pipeline,
      job,
      target,
      host: hostname(),
      pid: process.pid,
      ...(remote && { executor: remote.executor }),
      params: run.params,
      defer: run.defer?.target ?? null,
      ...defined({ undeferred: run.defer?.undeferred, preview: run.preview, output: run.output }),
      steps,
    });
    this.#file = new RunFile(run.stateDir, started, remote !== undefined);
    if (run.preview === undefined && run.output === undefined && !run.isInMemory)
      this.#deliver("Marking the run for alerts", () => markUnsettled(run.stateDir, this.runId));
    this.#deliver("onEvent", () => run.onEvent?.(started));
  }

  /** A log for the run, or for one of its steps. */
  log(step?: Step): Log {
    const at = (level: "info" | "warn") => (message: string) =>
      this.#emit({
        type: "log",
        level,
        message: messageOf(message),
        ...(step && { step: step.id, asset: step.asset }),
      });
    return Object.assign(at("info"), { info: at("info"), warn: at("warn") });
  }

  /** Logs what was done and decided before the run began. */
  logPreparation({
    takenOver = [],
    leftOut,
  }: {
    takenOver?: readonly string[] | undefined;
    leftOut: readonly LeftOut[];
  }): void {
    for (const line of takenOver) this.log().info(line);
    for (const { asset, reason, remedy } of leftOut) {
      if (remedy) this.log().warn(`"${asset}" stays ${reason}. ${remedy}`);
      else this.log().info(`Leaving out "${asset}": ${reason}.`);
    }
  }

  waitFor(holder: string): void {
    this.#emit({ type: "run.waiting", holder });
  }

  startAttempt({ id, asset }: Step): void {
    const started = this.#started.get(id) ?? { at: this.#clock(), attempts: 0 };
    this.#started.set(id, started);
    if (started.attempts === 0) this.#emit({ type: "step.started", step: id, asset });
    this.#emit({ type: "attempt.started", step: id, asset, attempt: ++started.attempts });
  }

  finishAttempt(
    { id, asset }: Step,
    attempt: number,
    ending: { status: RunStatus; error?: Problem; retryInMs?: number },
  ): void {
    this.#emit({ type: "attempt.finished", step: id, asset, attempt, ...defined(ending) });
  }

  finishStep(step: Step, { status, rows = 0, checks = [], output, tables, ...more }: StepEnding): void {
    const { id, asset, assets, keys, draft } = step;
    const loaded = new Map(tables?.map((table) => [table.asset, table]));
    const started = this.#started.get(id);
    const durationMs = started ? Math.round(this.#clock() - started.at) : 0;
    const result = defined({
      id,
      asset,
      keys,
      draft,
      status,
      rows,
      durationMs,
      attempts: started?.attempts ?? 0,
      checks,
      tables: assets?.map((name) => loaded.get(name) ?? { asset: name, rows: 0, checks: [] }),
      ...more,
    });
    this.#results.set(id, output === undefined ? result : { ...result, output });
    this.#emit({ type: "step.finished", step: id, asset, result });
  }

  /** Ends the run. Steps that have not finished were cancelled, or skipped because of `error`. */
  finish(error?: Problem): RunResult {
    const { pipeline, job, target, preview } = this.#run;
    const unfinished: StepEnding = error
      ? { status: "skipped", reason: "the run could not go on" }
      : { status: "cancelled" };
    for (const step of this.#run.steps) if (!this.#results.has(step.id)) this.finishStep(step, unfinished);
    const steps = this.#run.steps.map((step) => this.#results.get(step.id) as StepResult);
    const has = (status: StepResult["status"]) => steps.some((step) => step.status === status);
    const status = has("cancelled") ? "cancelled" : error || has("failed") ? "failed" : "succeeded";
    const ending = { status, durationMs: Math.round(this.#clock() - this.#start), ...(error && { error }) } as const;
    this.#emit({ type: "run.finished", ...ending });
    this.#file.close();
    const about = defined({ runId: this.runId, pipeline, job, target, preview });
    return { ...about, startedAt: this.startedAt.toISOString(), ...ending, steps };
  }

  /** Stops recording a run that goes on elsewhere. */
  leave(): void {
    this.#emit({ type: "run.left" });
    this.#file.close();
  }

  #now(): Date {
    return new Date(this.#remote?.now() ?? Date.now());
  }

  #clock(): number {
    return this.#remote?.now() ?? performance.now();
  }

  #numbered(body: RunEventBody): RunEvent {
    return { sequence: ++this.#sequence, time: this.#now().toISOString(), runId: this.runId, ...body };
  }

  #emit(body: RunEventBody): void {
    // Code that ignored its signal may still be logging.
    if (this.#finished) return;
    this.#finished = body.type === "run.finished";
    const event = this.#numbered(body);
    this.#deliver("Writing the run's file", () => this.#file.append(event));
    this.#deliver("onEvent", () => this.#run.onEvent?.(event));
  }

  /** A watcher that fails is reported once, and does not stop the work that it watches. */
  #deliver(what: string, send: () => unknown): void {
    const report = (error: unknown) => {
      if (this.#broken.has(what)) return;
      this.#broken.add(what);
      queueMicrotask(() => this.log().warn(`${what} failed: ${messageOf(error)}`));
    };
    try {
      const sent = send();
      if (sent instanceof Promise) sent.catch(report);
    } catch (error) {
      report(error);
    }
  }
}

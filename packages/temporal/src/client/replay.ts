import type { RunResult } from "@segmentstream/core";
import { type FollowOptions, RunRecorder, type StepEnding, withGaps } from "@segmentstream/core/internal";
import { createScheduler, type Step, type StepScheduler } from "@segmentstream/core/internal/decide";
import { PipelineError } from "@segmentstream/errors";
import { stillHeld } from "@segmentstream/warehouse/internal";
import {
  type LogLine,
  logKey,
  type Report,
  type RunRecords,
  reportKey,
  type StoredRun,
} from "../records/run-records.js";
import { applyEntry, type Called, type Entry, type Trace } from "../workflow/journal.js";
import { policiesIn } from "../workflow/protocol.js";

interface Call extends Called {
  /** How many pieces of its log have been shown. */
  shown: number;
}

/** Tells a scheduler of its own what the workflow told its scheduler, and records what follows as a local run would. */
export class Replay {
  readonly recorder: RunRecorder;
  /** Once the journal has ended. */
  result: RunResult | undefined;
  readonly #scheduler: StepScheduler;
  readonly #underWay = new Map<number, Call>();
  /** What a step's earlier attempts have published. */
  readonly #rows = new Map<number, number>();
  #time: number;
  #pages = 0;

  constructor(
    private readonly records: RunRecords,
    private readonly run: StoredRun,
    steps: readonly Step[],
    executor: string,
    { stateDir, onEvent }: FollowOptions,
  ) {
    this.#time = run.startedAt;
    this.#scheduler = createScheduler(steps, policiesIn(run.outline));
    this.recorder = new RunRecorder(
      { ...run, steps, stateDir, onEvent },
      { runId: records.runId, executor, now: () => this.#time },
    );
    this.recorder.logPreparation(run);
  }

  /** Records all that has been stored since the last call, and says whether there was anything. */
  async catchUp(): Promise<boolean> {
    const before = this.#pages;
    for (
      let pages = await this.records.journal(this.#pages);
      pages.length > 0;
      pages = await this.records.journal(this.#pages)
    ) {
      for (const entries of pages) await this.#replayPage(entries);
      if (this.result) return true;
    }
    const running = [...this.#underWay.values()];
    for (let logs = running; logs.length > 0; ) {
      const pieces = await this.records.get<LogLine[]>(logs.map((call) => logKey(call, call.shown)));
      logs = logs.filter((call) => this.#showLog(call, pieces));
    }
    return this.#pages > before;
  }

  /** Says something of its own, as of now. */
  warn(message: string): void {
    this.#time = Math.max(this.#time, Date.now());
    this.recorder.log().warn(message);
  }

  /** Reads first, so that a failure leaves the page untouched. */
  async #replayPage(entries: readonly Entry[]): Promise<void> {
    const keys = entries.flatMap((entry) => {
      if (!("attempt" in entry)) return [];
      const logs = Array.from({ length: entry.logs ?? 0 }, (_, piece) => logKey(entry, piece));
      return entry.report === undefined ? logs : [...logs, reportKey(entry, entry.report)];
    });
    const stored = await this.records.get<unknown>(keys);
    for (const entry of entries) this.#replay(entry, stored);
    this.#pages++;
  }

  #replay(entry: Entry, stored: ReadonlyMap<string, unknown>): void {
    const { recorder } = this;
    const { steps } = this.#scheduler;
    const call = "attempt" in entry ? this.#underWay.get(entry.step) : undefined;
    while (call && this.#showLog(call, stored));
    this.#time = Math.max(this.#time, entry.at);
    const { commands = [], retryInMs } = applyEntry(this.#scheduler, entry);

    for (const command of commands) {
      if (command.do === "skip") this.#finish(command.step, { status: "skipped", reason: command.reason });
      else
        this.#underWay.set(command.step, {
          step: command.step,
          attempt: command.do === "probe" ? 0 : command.attempt,
          shown: 0,
        });
      if (command.do === "attempt") recorder.startAttempt(steps[command.step] as Step);
    }
    if (entry.kind === "waiting") recorder.waitFor(entry.holder);
    if (entry.kind === "end")
      this.result = recorder.finish(
        entry.heldBy === undefined
          ? undefined
          : stillHeld("A table that this run writes", entry.heldBy, this.run.waitMs),
      );
    if (!("attempt" in entry)) return;

    this.#underWay.delete(entry.step);
    const step = steps[entry.step] as Step;
    const report = stored.get(reportKey(entry, entry.report ?? 0)) as Report | undefined;
    const error =
      entry.kind === "cancelled"
        ? undefined
        : report?.error
          ? new PipelineError({ ...report.error, cause: report.error.stack && { stack: report.error.stack } })
          : lostError(step, entry);
    const rows = (this.#rows.get(entry.step) ?? 0) + (entry.rows ?? 0);
    this.#rows.set(entry.step, rows);
    if (entry.kind === "probed") {
      if (typeof entry.found === "string") this.#finish(entry.step, { ...report, error, status: entry.found });
      return;
    }
    const status = entry.kind === "cancelled" ? "cancelled" : entry.failure ? "failed" : "succeeded";
    recorder.finishAttempt(step, entry.attempt, { status, error, retryInMs });
    if (retryInMs === undefined) this.#finish(entry.step, { ...report, rows, error, status });
  }

  #finish(step: number, ending: StepEnding): void {
    this.recorder.finishStep(
      this.#scheduler.steps[step] as Step,
      withGaps(ending, this.#scheduler.missingUpstreamKeys.get(step)),
    );
  }

  /** Shows the next piece of a call's log, if it is among these. */
  #showLog(call: Call, stored: ReadonlyMap<string, unknown>): boolean {
    const lines = stored.get(logKey(call, call.shown)) as LogLine[] | undefined;
    if (!lines) return false;
    call.shown++;
    for (const [level, message, at] of lines) {
      this.#time = Math.max(this.#time, at);
      this.recorder.log(this.#scheduler.steps[call.step])[level](message);
    }
    return true;
  }
}

function lostError({ id, asset }: Step, { lost }: Trace): PipelineError | undefined {
  if (lost === undefined) return undefined;
  return new PipelineError({
    code: "worker_lost",
    subject: { asset },
    message: `Temporal gave "${id}" up after several tries. ${lost === "silence" ? "Its last worker fell silent." : `Its last worker failed with ${lost}.`}`,
    remedy:
      "See the workers' logs. Code that keeps its worker busy for longer than lostAfter, or kills it, looks the same.",
  });
}

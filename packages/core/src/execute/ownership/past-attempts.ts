import { listRuns, readRun } from "../record/run-history.js";
import type { RunSummary } from "../record/run-types.js";
import type { RunContext } from "../step/step-context.js";

/** An attempt at a step, as its run's file has it. The times are in milliseconds. */
export interface Attempt {
  readonly asset: string;
  readonly from: number;
  readonly to: number;
  readonly succeeded: boolean;
  /** Whether it failed after one of its routes had committed. */
  readonly isPartial: boolean;
}

/** How format 1 told of such a failure. */
const PARTIAL = "Already written, and not undone";
const RUNS_SEARCHED = 200;

/** The attempts that the state folder remembers. It reads each file once for all the steps of a run. */
export class PastAttempts {
  static readonly #ofRuns = new WeakMap<object, Promise<PastAttempts>>();
  readonly #byRun = new Map<string, Attempt[]>();
  #partial: Attempt[] | undefined;

  private constructor(
    private readonly run: Pick<RunContext, "project" | "stateDir">,
    private readonly recent: readonly RunSummary[],
  ) {}

  static of({ project, stateDir, published }: RunContext): Promise<PastAttempts> {
    const found =
      PastAttempts.#ofRuns.get(published) ??
      listRuns(stateDir, project.name, RUNS_SEARCHED)
        .catch(() => [])
        .then((recent) => new PastAttempts({ project, stateDir }, recent));
    PastAttempts.#ofRuns.set(published, found);
    return found;
  }

  /** None if the run's file is gone. */
  inRun(runId: string): readonly Attempt[] {
    const attempts = this.#byRun.get(runId) ?? orNone(() => this.#read(runId));
    this.#byRun.set(runId, attempts);
    return attempts;
  }

  /** These left nothing in the ledger. */
  partial(): readonly Attempt[] {
    const { project } = this.run;
    this.#partial ??= this.recent
      .filter(({ status, target }) => status !== "succeeded" && target === project.setting.target)
      .flatMap(({ runId }) => this.inRun(runId).filter(({ isPartial }) => isPartial));
    return this.#partial;
  }

  #read(runId: string): Attempt[] {
    const starts = new Map<string, number>();
    return readRun(this.run.stateDir, runId).events.flatMap((event) => {
      const time = Date.parse(event.time);
      if (event.type === "attempt.started") starts.set(event.step, time);
      if (event.type !== "attempt.finished") return [];
      const { asset, step, status, error } = event;
      const isPartial = error?.message.includes(PARTIAL) ?? false;
      return { asset, from: starts.get(step) ?? time, to: time, succeeded: status === "succeeded", isPartial };
    });
  }
}

/** A run file that cannot be read is no evidence, and no reason to fail. */
function orNone<Item>(read: () => Item[]): Item[] {
  try {
    return read();
  } catch {
    return [];
  }
}

import type { RunError, RunOptions, RunResult } from "@segmentstream/core";
import { Refusal } from "../problems.js";

type Start = (watch: Pick<RunOptions, "signal" | "onWait" | "onEvent">) => Promise<RunResult>;

/** A run may wait long for the warehouse, but until it is planned it has no id, and nobody could see or cancel it. */
const PLANNING_WAIT_MS = 5000;

const cannotPlan = (holder: string): Refusal =>
  new Refusal(
    503,
    "warehouse_busy",
    `The run cannot be planned while ${holder} holds the warehouse.`,
    "Try again when that has ended.",
  );

/** Owns the runs that the page starts, which outlast their requests. */
export class Launcher {
  readonly #cancel = new AbortController();
  readonly #running = new Set<Promise<unknown>>();
  #isDraining = false;

  constructor(private readonly onRunEnd: (result: RunResult) => void = () => {}) {}

  get isDraining(): boolean {
    return this.#isDraining;
  }

  /** Resolves once the run has begun, and rejects with whatever kept it from beginning. */
  launch(start: Start): Promise<{ runId: string }> {
    if (this.#isDraining) throw new Refusal(503, "stopping", "The server is stopping.", "Start it again.");
    return new Promise((resolve, reject) => {
      const impatience = new AbortController();
      let timer: NodeJS.Timeout | undefined;
      const run: Promise<unknown> = start({
        signal: AbortSignal.any([this.#cancel.signal, impatience.signal]),
        onWait(holder) {
          timer ??= setTimeout(() => impatience.abort(cannotPlan(holder)), PLANNING_WAIT_MS);
        },
        onEvent({ runId }) {
          clearTimeout(timer);
          resolve({ runId });
        },
      })
        .catch((error: unknown) => (error as Partial<RunError> | null)?.result ?? Promise.reject(error))
        .then(this.onRunEnd)
        .catch((error: unknown) => reject(impatience.signal.reason ?? error))
        .finally(() => {
          clearTimeout(timer);
          this.#running.delete(run);
        });
      this.#running.add(run);
    });
  }

  async drain(cancel: AbortSignal | undefined): Promise<void> {
    this.#isDraining = true;
    const abort = () => this.#cancel.abort(cancel?.reason);
    if (cancel?.aborted) abort();
    cancel?.addEventListener("abort", abort);
    await Promise.all(this.#running);
    cancel?.removeEventListener("abort", abort);
  }
}

import { problemOf } from "../errors.js";
import type { Monitor } from "./monitor.js";

/** Events are delivered with no run, and another process may have been killed before its own snapshot. */
const LOOK_MS = 60_000;
const WAIT_MS = 2000;

/** Keeps a served warehouse's snapshot up with its runs, in at most a tenth of the time. Its times are by `performance.now()`. */
export class SnapshotKeeper {
  #dueAt = 0;
  #restsUntil = 0;
  #fault: string | undefined;

  constructor(private readonly monitor: Monitor) {}

  /** Says that a run has ended. */
  wake(): void {
    this.#dueAt = 0;
  }

  /** With `isLast` it does not rest, since no later call would make up for that. */
  async keepUp(signal: AbortSignal, { isLast = false } = {}): Promise<void> {
    const began = performance.now();
    if (!this.monitor.project.warehouse.publishSnapshot || began < Math.max(this.#dueAt, isLast ? 0 : this.#restsUntil))
      return;
    this.#dueAt = began + LOOK_MS;
    try {
      await this.monitor.publishSnapshot({ waitMs: WAIT_MS, signal });
      this.#fault = undefined;
    } catch (error) {
      const problem = problemOf(error);
      // Whatever holds the warehouse is the business of the runs.
      if (problem.code === "warehouse_busy") this.wake();
      else if (!signal.aborted && problem.message !== this.#fault) this.monitor.warn(problem);
      this.#fault = problem.message;
    }
    this.#restsUntil = began + (performance.now() - began) * 10;
  }
}

import type { RunEvent } from "../execute/record/run-types.js";
import { isRunHolder } from "../monitor/outcomes.js";
import type { ServingReport } from "../monitor/report.js";

/** It names no asset, host or path, so that anyone may read it. */
export interface Health {
  /** `unavailable`: it cannot work. `degraded`: it works, and something has failed or is late. */
  readonly status: "ok" | "degraded" | "unavailable";
  /** Such as `warehouse_unreachable`. */
  readonly problems: readonly string[];
}

const PATIENCE_MS = 30_000;

/** The ticks that are now waiting for a program that has the warehouse open. To wait for another run is to take turns. */
export class Stalls {
  /** By job, on the clock of `performance`. */
  readonly #since = new Map<string, number>();

  get hasLongOne(): boolean {
    return performance.now() - Math.min(...this.#since.values()) > PATIENCE_MS;
  }

  begin(job: string, holder: string): void {
    if (!isRunHolder(holder)) this.#since.set(job, performance.now());
  }

  follow(job: string, event: RunEvent): void {
    if (event.type === "run.waiting") this.begin(job, event.holder);
    else if (event.type !== "log") this.end(job);
  }

  end(job: string): void {
    this.#since.delete(job);
  }
}

const holding = (conditions: Readonly<Record<string, boolean>>): string[] =>
  Object.keys(conditions).filter((code) => conditions[code]);

/** A restart mends no failed run, so those do not make a server unavailable. */
export function healthOf(obstacles: Readonly<Record<string, boolean>>, report: ServingReport): Health {
  const { assets, failedJobs, undeliveredAlerts } = report;
  const grave = holding(obstacles);
  const lesser = holding({
    failed: failedJobs.length > 0 || assets.some(({ failed }) => failed),
    late: assets.some(({ late }) => late),
    alerts_undelivered: undeliveredAlerts > 0,
  });
  return {
    status: grave.length > 0 ? "unavailable" : lesser.length > 0 ? "degraded" : "ok",
    problems: [...grave, ...lesser],
  };
}

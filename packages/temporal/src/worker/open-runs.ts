import type { Log } from "@segmentstream/core";
import {
  type HandedResult,
  type Project,
  type RemoteWorker,
  remoteSteps,
  runnableProjectOf,
} from "@segmentstream/core/internal";
import type { Step } from "@segmentstream/core/internal/decide";
import type { SharedHandle } from "../records/open-shared.js";
import { RunRecords, type StoredRun } from "../records/run-records.js";

/** Beyond these, the run that was used longest ago is read again when it is next needed. */
const KEPT_RUNS = 16;

export interface OpenRun {
  readonly records: RunRecords;
  readonly stored: StoredRun;
  readonly steps: readonly Step[];
  /** Of the steps, by id. */
  readonly indexes: ReadonlyMap<string, number>;
  workerFor(log: Log): RemoteWorker;
}

/** The runs that a worker has lately worked on. They share its one handle on the warehouse. */
export class OpenRuns {
  readonly #runs = new Map<string, Promise<OpenRun>>();

  constructor(
    private readonly project: Project,
    readonly handle: SharedHandle,
  ) {}

  get(runId: string): Promise<OpenRun> {
    const run = this.#runs.get(runId) ?? this.#open(runId);
    this.#runs.delete(runId);
    this.#runs.set(runId, run);
    run.catch(() => this.#runs.delete(runId));
    for (const oldest of [...this.#runs.keys()].slice(0, -KEPT_RUNS)) this.#runs.delete(oldest);
    return run;
  }

  async #open(runId: string): Promise<OpenRun> {
    const { handle } = this;
    const { stateRoot, stateDir } = this.project.setting;
    const { resolution, warehouse } = this.project;
    const records = new RunRecords(handle.sharing, runId);
    const stored = await records.run();
    const steps = await records.steps(stored);
    const keyOf = (task: string, key: string) => `result/${JSON.stringify([task, key])}`;
    const workerFor = remoteSteps({
      ...{ handle, stateDir, runId, steps },
      project: await runnableProjectOf(resolution.declared, {
        warehouse,
        stateDir: stateRoot,
        target: stored.target ?? undefined,
        params: stored.allParams,
      }),
      leaseToken: stored.lease.token,
      startedAt: new Date(stored.startedAt),
      span: stored.span,
      yes: stored.yes,
      allowEmpty: stored.allowEmpty,
      takeOver: stored.takenOver !== undefined,
      putResult: (task, key, result) => records.put(keyOf(task, key), result),
      async getResults(task, keys) {
        const found = await records.get<HandedResult>(keys.map((key) => keyOf(task, key)));
        return new Map(
          keys.flatMap((key) =>
            found.has(keyOf(task, key)) ? [[key, found.get(keyOf(task, key)) as HandedResult]] : [],
          ),
        );
      },
    });
    return { records, stored, steps, indexes: new Map(steps.map(({ id }, index) => [id, index])), workerFor };
  }
}

// The monitor's one file for each target: what the runs have come to, what has been announced, and the outbox.
import { join } from "node:path";
import { messageOf, PipelineError } from "@segmentstream/errors";
import {
  makeStateFolder,
  readStateFile,
  waitForLock,
  writeStateFile,
} from "@segmentstream/runtime/internal/state-files";
import { readRun, readSummary } from "../execute/record/run-history.js";
import type { RunRecord, RunSummary } from "../execute/record/run-types.js";
import { markSettled, unsettledRuns } from "../execute/record/unsettled.js";
import type { Announced } from "./announce.js";
import type { Late } from "./lateness.js";
import type { Pending } from "./outbox.js";
import { noteRun, type Outcomes } from "./outcomes.js";

const FORMAT = 1;
const LOCK_WAIT_MS = 15_000;

/** One pipeline's part. */
export interface MonitorState extends Outcomes {
  /** As `serve` last found them. */
  readonly late: Map<string, Late>;
  /** When `serve` first saw each asset that has a deadline, in milliseconds. */
  readonly watched: Map<string, number>;
  readonly announced: Map<string, Announced>;
  /** By id, oldest first. */
  readonly outbox: Map<string, Pending>;
}

const PARTS = ["assets", "jobs", "blocked", "late", "watched", "announced", "outbox"] as const;

type StoredState = Record<keyof MonitorState, [string, unknown][]>;

interface Stored {
  /** The runs of its last change, whose marks a crash may have left. */
  readonly settled: readonly string[];
  readonly pipelines: readonly [string, StoredState][];
}

const EMPTY: Stored = { settled: [], pipelines: [] };

const stateOf = (stored?: StoredState): MonitorState =>
  Object.fromEntries(PARTS.map((part) => [part, new Map(stored?.[part])])) as never;

const storedOf = (state: MonitorState): StoredState =>
  Object.fromEntries(PARTS.map((part) => [part, [...state[part]]])) as never;

export class MonitorFile {
  readonly #folder: string;
  readonly #path: string;
  /** What could not be written. A full disk must not also silence the alert about it. */
  #unsaved: Stored | undefined;
  #turn: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly stateDir: string,
    private readonly pipeline: string,
    private readonly warn: (error: unknown) => void,
  ) {
    this.#folder = join(stateDir, "monitor");
    this.#path = join(this.#folder, "state.json");
  }

  /** With all the runs that have ended. It writes nothing. */
  read(): MonitorState {
    return this.#caughtUp(this.#stored()).state;
  }

  /** `change` is called once without the lock, to learn whether there is anything to write, so it must do nothing else. */
  update(change: (state: MonitorState) => void = () => {}): Promise<MonitorState> {
    const changed = () => {
      const before = this.#stored();
      const { state, states, ended, taken } = this.#caughtUp(before);
      change(state);
      const pipelines = [...states].map(([name, each]): [string, StoredState] => [name, storedOf(each)]);
      const isSame =
        taken.length === 0 && !this.#unsaved && JSON.stringify(pipelines) === JSON.stringify(before.pipelines);
      return { state, ended, after: isSame ? undefined : { settled: ended, pipelines } };
    };
    const updated = this.#turn.then(async () => {
      const tried = changed();
      if (!tried.after && tried.ended.length === 0) return tried.state;
      return this.locked("state", async () => {
        const { state, ended, after } = changed();
        try {
          if (after) writeStateFile(this.stateDir, this.#path, FORMAT, after);
          this.#unsaved = undefined;
          for (const runId of ended) markSettled(this.stateDir, runId);
        } catch (error) {
          this.#unsaved = after;
          this.warn(error);
        }
        return state;
      });
    });
    this.#turn = updated.catch(() => {});
    return updated;
  }

  /** Keeps other processes out of `work`. Where the lock cannot be made, nor can theirs. */
  async locked<Result>(name: string, work: () => Promise<Result>, isBusy?: () => Result): Promise<Result> {
    let release: (() => void) | undefined;
    try {
      makeStateFolder(this.stateDir, this.#folder);
      release = await waitForLock(join(this.#folder, `${name}.lock`), LOCK_WAIT_MS);
      if (!release && isBusy) return isBusy();
    } catch {
      // The work is done all the same.
    }
    return work().finally(release);
  }

  #stored(): Stored {
    try {
      return this.#unsaved ?? readStateFile<Stored>(this.#path, FORMAT) ?? EMPTY;
    } catch (error) {
      // That of a later version must stay as it is, and a system's error may pass. A damaged one would stop every later alert.
      if (Object(error).code !== undefined) throw error;
      this.warn(new Error(`${this.#path} is damaged, so it begins anew: ${messageOf(error)}`));
      this.#unsaved = EMPTY;
      return EMPTY;
    }
  }

  /** The marks are of every pipeline that shares the folder, so all their runs are taken in. */
  #caughtUp({ settled, pipelines }: Stored) {
    const states = new Map(pipelines.map(([name, stored]) => [name, stateOf(stored)]));
    const of = (name: string) => states.get(name) ?? (states.set(name, stateOf()).get(name) as MonitorState);
    const runs = unsettledRuns(this.stateDir).map((runId) => [runId, endedRun(this.stateDir, runId)] as const);
    const ended = runs.flatMap(([runId, run]) => (run === "running" ? [] : runId));
    const endOf = ({ events }: RunRecord) => Date.parse(events.at(-1)?.time ?? "");
    const taken = runs
      .flatMap(([runId, run]) => (typeof run === "string" || settled.includes(runId) ? [] : run))
      .sort((a, b) => endOf(a) - endOf(b));
    for (const run of taken) noteRun(of(run.pipeline), run);
    return { state: of(this.pipeline), states, ended, taken };
  }
}

/** Undefined if its file is gone. */
function summaryOf(stateDir: string, runId: string): RunSummary | undefined {
  try {
    return readSummary(stateDir, runId);
  } catch (error) {
    if (PipelineError.is(error) && error.code === "unknown_run") return undefined;
    throw error;
  }
}

function endedRun(stateDir: string, runId: string): RunRecord | "running" | "gone" {
  // The file of a backfill under way has megabytes.
  const { status = "gone" } = summaryOf(stateDir, runId) ?? {};
  return status === "running" || status === "gone" ? status : readRun(stateDir, runId);
}

export const detachedRunsIn = (stateDir: string, pipeline: string): string[] =>
  unsettledRuns(stateDir).filter((runId) => {
    const run = summaryOf(stateDir, runId);
    return run?.detached && run.pipeline === pipeline;
  });

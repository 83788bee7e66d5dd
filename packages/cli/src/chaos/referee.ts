import { setTimeout as sleep } from "node:timers/promises";
import { listNames, messageOf } from "@segmentstream/schema/internal";
import type { CleanRuns, Sights } from "./clean-runs.js";
import { type Fault, faultText, type Round } from "./faults.js";
import type { Rig } from "./rig.js";
import { firstErrorOf, placeIn, type Start, startRun, type Turn } from "./setup.js";
import { Victim } from "./victim.js";

export type Invariant = "old_or_new" | "rerun_equals_clean" | "no_scratch_left";

/** `judge` words it, or gives nothing if what has since been learnt of the sources excuses it. */
export class Breach extends Error {
  constructor(
    readonly invariant: Invariant,
    readonly judge: () => string | undefined,
  ) {
    super(judge());
  }
}

/** A fault that took effect. */
export interface Blow {
  readonly fault: Fault;
  readonly reached: string | undefined;
}

const POLL_MS = 5;
const LEAST_PATIENCE_MS = 120_000;
/** A dead run must keep the next one out no longer than this. */
const RECOVERY_WAIT = "5s";

/** Plays one round, and throws a `Breach` if an invariant does not hold. */
export class Referee {
  readonly blows: Blow[] = [];
  /** What happened, for people. */
  readonly story: string[] = [];
  reads = 0;
  /** Undefined once nothing is left to do. */
  #next: Start | undefined;
  /** Boundaries since the last read. */
  #unwatched = 0;
  readonly #endsAs: Turn;
  readonly #turns: readonly Turn[];
  readonly #watched: readonly string[];
  readonly #patienceMs: number;

  constructor(
    private readonly rig: Rig,
    private readonly clean: CleanRuns,
    private readonly round: Round,
  ) {
    const { turn, repeats, faults } = round;
    const overlaps = faults.some(({ kind }) => kind === "overlap");
    this.#next = { turn };
    this.#endsAs = overlaps ? "third" : turn;
    this.#turns = turn === "second" && (repeats || overlaps) ? ["second", "third"] : [turn];
    // A view is as mixed as the days of its input.
    this.#watched = rig.observer.assets.filter((name) => !rig.observer.isView(name));
    this.#patienceMs = Math.max(LEAST_PATIENCE_MS, 50 * clean.pass[turn].durationMs);
  }

  async play(): Promise<void> {
    for (const fault of this.round.faults) if (this.#next) await this.#strike(this.#next, this.#unspent(fault));
    if (this.#next) await this.#recover(this.#next);
    const end = await this.#read(this.rig.observer.assets, true);
    this.#require("rerun_equals_clean", () => this.clean.unlikeEnd(this.#endsAs, end));
    const left = await this.rig.leftovers();
    this.#require("no_scratch_left", () => (left.length > 0 ? `The rerun left ${listNames(left)} behind.` : undefined));
  }

  /** `AbortSignal.any` lets a signal of `AbortSignal.timeout` be collected before it fires. */
  #withPatience(signal: AbortSignal): AbortSignal {
    const patience = new AbortController();
    setTimeout(() => patience.abort(), this.#patienceMs).unref();
    return AbortSignal.any([signal, patience.signal]);
  }

  #unspent(fault: Fault): Fault {
    if (fault.kind !== "boundary") return fault;
    return { ...fault, names: fault.names.filter((name) => !this.blows.some(({ reached }) => reached === name)) };
  }

  async #strike(start: Start, fault: Fault): Promise<void> {
    const { setup, scratch, signal } = this.rig;
    signal.throwIfAborted();
    const victim = new Victim({ setup, start, fault });
    const rival = fault.kind === "overlap" ? new Victim({ setup, start }) : undefined;
    const victims = rival ? [victim, rival] : [victim];
    const stop = this.#withPatience(signal);
    const killAll = () => victims.map((each) => each.kill());
    stop.addEventListener("abort", killAll);
    const exited = Promise.all(victims.map((each) => each.exited));
    try {
      await Promise.all(victims.map((each) => each.ready));
      arm(fault, victim, rival);
      await this.#watch(victims, exited);
    } catch (error) {
      this.story.push(`a reader looked after ${victim.reached}`);
      throw error;
    } finally {
      stop.removeEventListener("abort", killAll);
      killAll();
      await exited;
      for (const { runId } of victims) if (runId) await scratch.settle(runId);
    }
    signal.throwIfAborted();

    const status = await this.#takeUp(start, rival ?? victim);
    const hasLanded = {
      boundary: victim.wasKilled,
      time: victim.wasKilled,
      disk: victim.ending?.error !== undefined || status !== "succeeded",
      connection: victim.cut !== undefined,
      overlap: victims.some(({ hasWaited }) => hasWaited),
    }[fault.kind];
    const { reached } = victim.cut ?? victim;
    if (hasLanded) {
      this.blows.push({ fault, reached });
      this.story.push(`${start.resumes ? "its rerun" : `the ${start.turn} run`}: ${faultText(fault, reached)}`);
    }

    if (stop.aborted) for (const each of victims) this.#require("rerun_equals_clean", () => hangOf(each));
    const mayFail = hasLanded && (fault.kind === "disk" || fault.kind === "connection");
    for (const each of victims) this.#require("rerun_equals_clean", () => misconductOf(each, mayFail));
    const touched = this.#watched.filter((name) => victims.some(({ assets }) => assets.has(name)));
    if (this.#next && touched.length > 0) await this.#requireOldOrNew(touched, true);
  }

  /** Reads whatever is being written. Boundaries set its pace, so that a slow machine does not get more reads. */
  async #watch(victims: readonly Victim[], exited: Promise<unknown>): Promise<void> {
    const over = exited.then(() => true);
    for (let counted = 0; !(await Promise.race([over, sleep(POLL_MS, false)])); ) {
      const passed = victims.reduce((sum, victim) => sum + victim.passed, 0);
      this.#unwatched += passed - counted;
      counted = passed;
      const assets = this.#watched.filter((name) => victims.some(({ asset }) => asset === name));
      if (this.#unwatched < this.rig.scratch.boundariesPerRead || assets.length === 0) continue;
      this.#unwatched = 0;
      await this.#requireOldOrNew(assets, false);
    }
  }

  /** Decides how to go on, as a user would: by the history of runs. Gives the run's status there. */
  async #takeUp(start: Start, { runId, ending }: Victim): Promise<string | undefined> {
    const { setup, scratch } = this.rig;
    const [pipeline, place] = [this.rig.pipeline(), placeIn(setup, scratch.warehouse)];
    const isListed = (await pipeline.listRuns({ ...place, limit: 2 })).some((run) => run.runId === runId);
    const run = isListed ? await pipeline.getRun(runId as string, place) : undefined;
    const [started] = run?.events ?? [];
    const done = run?.steps.filter(({ status, skippedKeys }) => /succeeded|reused/.test(status) && !skippedKeys);
    const isDone = started?.type === "run.started" && done?.length === started.steps.length;
    if (ending && !ending.error) this.#next = undefined;
    else if (run && !this.round.repeats) this.#next = isDone ? undefined : { ...start, resumes: run.runId };
    return run?.status;
  }

  async #recover(start: Start): Promise<void> {
    const { setup, scratch, signal } = this.rig;
    const stop = this.#withPatience(signal);
    const options = { warehouse: scratch.warehouse, signal: stop, wait: RECOVERY_WAIT } as const;
    await startRun(this.rig.pipeline(), setup, start, options).catch((thrown) => {
      signal.throwIfAborted();
      throw new Breach("rerun_equals_clean", () => `The rerun failed: ${messageOf(firstErrorOf(thrown))}`);
    });
  }

  async #requireOldOrNew(assets: readonly string[], books: boolean): Promise<void> {
    const seen = await this.#read(assets, books);
    this.reads += assets.length;
    this.#require("old_or_new", () => this.clean.neverShown(this.#turns, seen, { books }));
  }

  #read(assets: readonly string[], books: boolean): Promise<Sights> {
    return this.rig
      .lookAt(assets, { books })
      .catch((error) => Promise.reject(new Breach("old_or_new", () => `A reader failed: ${messageOf(error)}`)));
  }

  #require(invariant: Invariant, judge: () => string | undefined): void {
    if (judge() !== undefined) throw new Breach(invariant, judge);
  }
}

/** Begins the run, and sees to those faults that come from outside its process. */
function arm(fault: Fault, victim: Victim, rival: Victim | undefined): void {
  victim.go();
  if (fault.kind === "time")
    victim.when(
      ({ passed }) => passed >= fault.after,
      () => setTimeout(() => victim.kill(), fault.delayMs),
    );
  if (fault.kind !== "overlap" || !rival) return;
  victim.when(
    ({ hasPaused }) => hasPaused,
    () => rival.go(),
  );
  rival.when(
    ({ hasWaited }) => hasWaited,
    () => (fault.kills ? victim.kill() : victim.go()),
  );
  // Neither may wait for one that has ended.
  victim.exited.then(() => rival.go());
  rival.exited.then(() => victim.go());
}

function hangOf({ ending, reached, underWay }: Victim): string | undefined {
  if (ending) return undefined;
  const steps = underWay.size > 0 ? `${listNames(underWay)} had not finished` : "no step was under way";
  return `A run hung ${reached === undefined ? "as it began" : `after ${reached}`}, and ${steps}.`;
}

function misconductOf({ ending, wasKilled, stderr }: Victim, mayFail: boolean): string | undefined {
  if (!ending) return wasKilled ? undefined : `The run's process died by itself: ${stderr.trim()}`;
  return ending.error && !mayFail ? `A run failed that no fault had touched: ${ending.error.message}` : undefined;
}

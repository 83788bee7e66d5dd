// What `serve` does between runs: it looks for lateness, empties the outbox, keeps the snapshot up and calls the heartbeats.
import { backoffDelay, toMilliseconds } from "@segmentstream/runtime";
import type { WarehouseHandle } from "@segmentstream/warehouse";
import type { Notifier } from "../define/alerts.js";
import { problemOf } from "../errors.js";
import type { StepFailure } from "../execute/record/failures.js";
import { judging } from "../plan/freshness/needs.js";
import { readPublished } from "../plan/freshness/read-published.js";
import type { Project } from "../plan/project.js";
import { reachable } from "../plan/sort.js";
import { alertOf } from "./announce.js";
import { conditionsOf } from "./conditions.js";
import { type Deadline, deadlineOf, hasDeadline, type Late, lateBy } from "./lateness.js";
import { standingFailures } from "./mended.js";
import { forgetUndeclared, type Monitor } from "./monitor.js";
import type { MonitorState } from "./monitor-file.js";
import { attempt, type Recipient } from "./outbox.js";
import { gaveWay } from "./outcomes.js";
import { notifiersOf, senderOf } from "./recipients.js";
import { SnapshotKeeper } from "./snapshot-keeper.js";

const PASS_MS = 5000;
/** Between two looks at the warehouse, each of which is billed on BigQuery: while something is wrong, and otherwise. */
const [LOOK_MS, QUIET_LOOK_MS] = [60_000, 15 * 60_000];
/** After a run in another process has kept it out of a DuckDB file. */
const BUSY_LOOK_MS = 5000;
const LAST_TRY_MS = 10_000;
const EVERY = "1m";
const RETRY = { initialMs: 1000, maxMs: 5 * 60_000 };

export interface Watched {
  /** The pipeline as it now resolves, and its warehouse. It throws if that is busy. */
  look<Result>(
    use: (project: Project, handle: WarehouseHandle) => Promise<Result>,
    signal: AbortSignal,
  ): Promise<Result>;
  /** Whether the schedules are being served as they should. */
  isWell(): Promise<boolean>;
}

export class Watcher {
  /** As of the last look. */
  project: Project;
  /** As of the last pass. */
  state: MonitorState | undefined;
  readonly #snapshot: SnapshotKeeper;
  readonly #stopping = new AbortController();
  readonly #heartbeats: Map<Extract<Notifier, { kind: "heartbeat" }>, number>;
  /** By `performance.now()`, as the next two are. */
  readonly #retries = new Map<Recipient, { count: number; at: number }>();
  readonly #busy = new Map<unknown, Promise<unknown>>();
  #lookAt = 0;
  /** By the clock. */
  #nextDeadline = Number.POSITIVE_INFINITY;
  #deadlines = new Map<string, Deadline>();
  /** So that looks take at most a tenth of the time, however often runs end. */
  #restsUntil = 0;
  #isOn = false;
  #runs = "";
  /** The code of the error that the last look ended in. */
  #lookFault: string | undefined;
  #timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly monitor: Monitor,
    private readonly watched: Watched,
  ) {
    this.project = monitor.project;
    this.#snapshot = new SnapshotKeeper(monitor);
    this.#heartbeats = new Map(
      notifiersOf(monitor.project).flatMap((each) => (each.kind === "heartbeat" ? [[each, 0]] : [])),
    );
  }

  start(): void {
    this.monitor.onChange = () => this.#deliver();
    this.#isOn = true;
    this.#prepare();
    const everies = [...this.#heartbeats.keys()].map(({ options }) => toMilliseconds(options.every ?? EVERY));
    this.#timer = setInterval(() => this.#wake(), Math.min(PASS_MS, ...everies)).unref();
    this.#wake();
  }

  afterRun(): void {
    this.#snapshot.wake();
    this.#wake();
  }

  #wake(): void {
    const earlier = this.#busy.get("pass");
    if (!this.#isOn) return;
    if (earlier) this.#once("next pass", () => earlier.then(() => this.#wake()));
    else this.#once("pass", () => this.#pass());
  }

  /** One whole pass, for `serve --once`. */
  async once(): Promise<void> {
    this.#prepare();
    await this.#pass();
    await this.#settled();
    this.#deliver();
    await this.#settled();
    this.#isOn = true;
    this.#beat();
    await this.#settled();
  }

  /** Lets its work end unless `cancel` aborts. Then it makes a last try at the outbox, which may tell of that very cancellation. */
  async stop(cancel: AbortSignal): Promise<void> {
    clearInterval(this.#timer);
    this.#isOn = false;
    const abort = () => this.#stopping.abort();
    if (cancel.aborted) abort();
    cancel.addEventListener("abort", abort, { once: true });
    await this.#settled();
    await this.#snapshot.keepUp(this.#stopping.signal, { isLast: true });
    this.monitor.onChange = () => {};
    await this.monitor.update();
    const last = AbortSignal.timeout(LAST_TRY_MS);
    await Promise.all(
      this.monitor.recipients.map((each) => !this.#retries.has(each) && this.monitor.deliver(each, last)),
    );
    cancel.removeEventListener("abort", abort);
  }

  #prepare(): void {
    const { project, stateDir, warn } = this.monitor;
    for (const sender of notifiersOf(project).map(({ channel }) => senderOf(channel)))
      this.#once(sender, async () => {
        const failure = await attempt(sender, (context) => sender.prepare?.(context), stateDir, this.#stopping.signal);
        if (failure) warn(failure.problem);
      });
  }

  async #settled(): Promise<void> {
    while (this.#busy.size > 0) await Promise.all(this.#busy.values());
  }

  /** Starts some work, unless it is under way. So a slow channel or warehouse holds up nothing else. */
  #once(key: unknown, work: () => Promise<unknown>): void {
    if (!this.#busy.has(key))
      this.#busy.set(
        key,
        work().finally(() => this.#busy.delete(key)),
      );
  }

  async #pass(): Promise<void> {
    const state = await this.monitor.update();
    if (!state) return;
    this.state = state;
    this.#once("snapshot", () => this.#snapshot.keepUp(this.#stopping.signal));
    const runs = JSON.stringify([...state.assets.values()].map(({ lastSuccess }) => lastSuccess?.at));
    const hasNews = Date.now() >= this.#nextDeadline || runs !== this.#runs;
    const isDue = performance.now() >= (hasNews ? Math.min(this.#lookAt, this.#restsUntil) : this.#lookAt);
    if (isDue && !this.#busy.has("look")) {
      this.#runs = runs;
      this.#once("look", () => this.#look(state));
      // The heartbeat goes by what that finds.
      void this.#busy.get("look")?.then(() => this.#beat());
    } else this.#beat();
  }

  async #look(outcomes: MonitorState): Promise<void> {
    const { signal } = this.#stopping;
    const hasDeadlines = [...this.project.graph.assets.values()].some((asset) => hasDeadline(this.project, asset));
    this.#lookAt = performance.now() + LOOK_MS;
    if (!hasDeadlines && conditionsOf(outcomes).every(({ event }) => event === "drift")) return;
    const began = performance.now();
    try {
      await this.watched.look((project, handle) => this.#judge(project, handle, outcomes), signal);
      this.#lookFault = undefined;
    } catch (error) {
      if (!signal.aborted) await this.#withoutWarehouse(error);
    }
    this.#restsUntil = began + (performance.now() - began) * 10;
  }

  async #judge(project: Project, handle: WarehouseHandle, outcomes: MonitorState): Promise<void> {
    const { graph } = project;
    const now = Date.now();
    const assets = [...graph.assets.values()].filter((asset) => hasDeadline(project, asset));
    const involved = reachable(assets, (asset) => graph.inputsOf(asset).map((edge) => graph.asset(edge.asset)));
    const published = await readPublished(project, handle, graph.withInputs(involved), new Date(now));
    const { needs } = judging(project, published, new Date(now));
    const look = { project, handle, published, needs, outcomes, now, signal: this.#stopping.signal };
    const deadlines = new Map<string, Deadline>();
    for (const asset of assets)
      deadlines.set(asset.name, await deadlineOf(asset, look, outcomes.watched.get(asset.name) ?? now));
    const standing = new Map<string, { earlier: string; failures: StepFailure[] }>();
    for (const [name, { failures }] of outcomes.assets) {
      const asset = failures.length > 0 && graph.assets.get(name);
      if (asset)
        standing.set(name, { earlier: JSON.stringify(failures), failures: await standingFailures(asset, look) });
    }
    [this.project, this.#deadlines] = [project, deadlines];
    await this.#note(now, (state) => {
      forgetUndeclared(state, project);
      for (const name of state.watched.keys()) if (!deadlines.has(name)) state.watched.delete(name);
      for (const name of deadlines.keys()) state.watched.set(name, state.watched.get(name) ?? now);
      for (const [name, { earlier, failures }] of standing) {
        const outcome = state.assets.get(name);
        // Unless a run has had its say meanwhile.
        if (outcome && JSON.stringify(outcome.failures) === earlier)
          state.assets.set(name, { ...outcome, failures, isFailing: outcome.isFailing && failures.length > 0 });
      }
      state.late.clear();
    });
    const isWrong = this.state && this.state.late.size + standing.size > 0;
    this.#lookAt = performance.now() + (isWrong ? LOOK_MS : QUIET_LOOK_MS);
  }

  /** A warehouse that cannot be asked has met no deadline that was still to come. */
  async #withoutWarehouse(error: unknown): Promise<void> {
    const problem = problemOf(error);
    // Another run may be meeting it at this moment.
    if (gaveWay(problem)) this.#lookAt = performance.now() + BUSY_LOOK_MS;
    else if (problem.code !== this.#lookFault)
      this.monitor.warn({ ...problem, message: `Lateness cannot be judged. ${problem.message}` });
    this.#lookFault = gaveWay(problem) ? undefined : problem.code;
    await this.#note(Date.now() - (gaveWay(problem) ? LOOK_MS : 0));
  }

  async #note(now: number, change?: (state: MonitorState) => void): Promise<void> {
    const late = [...this.#deadlines].flatMap(([name, deadline]): [string, Late][] => {
      const found = lateBy(deadline, now);
      return found ? [[name, found]] : [];
    });
    this.#nextDeadline = Math.min(...[...this.#deadlines.values()].map(({ at }) => (at > now ? at : Infinity)));
    const state = await this.monitor.update((state) => {
      change?.(state);
      for (const [name, found] of late) state.late.set(name, found);
    });
    this.state = state ?? this.state;
  }

  #deliver(): void {
    for (const recipient of this.monitor.recipients) {
      const { count, at } = this.#retries.get(recipient) ?? { count: 0, at: 0 };
      if (performance.now() < at) continue;
      this.#once(recipient, async () => {
        if (await this.monitor.deliver(recipient, this.#stopping.signal)) this.#retries.delete(recipient);
        else
          this.#retries.set(recipient, {
            count: count + 1,
            at: performance.now() + backoffDelay(RETRY, count + 1, Math.random()),
          });
      });
    }
  }

  /** An alert that cannot be delivered stops them too, since no one would hear of the next failure. */
  #beat(): void {
    const { state, monitor } = this;
    if (!state || !this.#isOn || this.#busy.has("look")) return;
    const isFailing = [...state.assets.values()].some((each) => each.isFailing);
    if (isFailing || this.#lookFault || state.jobs.size + state.blocked.size + state.late.size + this.#retries.size > 0)
      return;
    for (const [heartbeat, at] of this.#heartbeats) {
      if (performance.now() < at) continue;
      this.#heartbeats.set(heartbeat, performance.now() + toMilliseconds(heartbeat.options.every ?? EVERY));
      const [sender, since] = [senderOf(heartbeat.channel), new Date().toISOString()];
      const alert = alertOf(monitor.place, "heartbeat", [{ since, runId: null, line: "", command: "status" }]);
      this.#once(heartbeat, async () => {
        if (!(await this.watched.isWell())) return;
        const failure = await attempt(
          sender,
          (context) => sender.send(alert, context),
          monitor.stateDir,
          this.#stopping.signal,
        );
        if (failure) monitor.warn({ ...failure.problem, remedy: "Check the heartbeat's address." });
      });
    }
  }
}

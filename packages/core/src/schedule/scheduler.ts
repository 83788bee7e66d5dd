import type { Problem } from "@segmentstream/errors";
import { problemOf } from "../errors.js";
import { due } from "./due.js";
import { runTick, type Served, type Server } from "./run-tick.js";
import type { Tick } from "./tick-log.js";

/** A pause and a clock that has been set are noticed within this time. */
const LOOK_MS = 1000;
/** The longest between two looks at a job that runs elsewhere. On BigQuery each look is a query. */
const LONGEST_LOOK_MS = 30_000;
/** A look that is this overdue, or has taken this long, is not coming. */
const STUCK_MS = 60_000;

/** Starts each schedule's ticks when they are due, one at a time for each job. */
export class Scheduler {
  readonly #running = new Map<string, Promise<void>>();
  /** The schedules that those are for. A reload may give one another job while its tick runs. */
  readonly #ticking = new Set<string>();
  /** Since when each job's lease is being looked at. */
  readonly #asking = new Map<string, number>();
  /** What was last said to be wrong with each schedule's files. */
  readonly #warned = new Map<Served, string>();
  /** The jobs that run elsewhere: since when that is known, and when to look again. By `performance.now()`. */
  readonly #elsewhere = new Map<string, { since: number; lookAt: number }>();
  #timer: NodeJS.Timeout | undefined;
  #isStopped = false;
  #lookedAt = performance.now();
  #failedAt = -Infinity;

  /** `isRunning` says whether any process holds a job's lease. */
  constructor(
    private readonly server: Server,
    private served: readonly Served[],
    private readonly isRunning: (job: string) => Promise<boolean>,
  ) {}

  /** Whether it cannot start ticks. One that is running, or waits for another run of its job, may take any time. */
  get isStuck(): boolean {
    if (this.#isStopped) return false;
    const now = performance.now();
    // Files that cannot be read or written fail again at each look.
    return now - this.#failedAt < 3 * LOOK_MS || now - Math.min(this.#lookedAt, ...this.#asking.values()) > STUCK_MS;
  }

  /** Goes on with other schedules. The ticks under way finish as they began. */
  replace(served: readonly Served[]): void {
    this.served = served;
    this.#warned.clear();
  }

  /** Keeps going until `stop`. */
  start(): void {
    if (this.#isStopped) return;
    clearTimeout(this.#timer);
    this.#lookedAt = performance.now();
    const nextAt = this.#startWhatIsDue(this.served, Date.now(), () => this.start());
    this.#timer = setTimeout(() => this.start(), Math.min(Math.max(nextAt - Date.now(), 1), LOOK_MS));
  }

  /** Runs what is due now, and resolves when that has ended. An `every` runs once. */
  async once(): Promise<void> {
    const [now, left] = [Date.now(), new Set(this.served)];
    const ended = (served: Served, ran: boolean) =>
      (ran ? served.schedule.cron === null : this.#elsewhere.has(served.schedule.job)) && left.delete(served);
    while (!this.#isStopped) {
      this.#startWhatIsDue([...left], now, ended);
      if (this.#running.size === 0) return;
      await Promise.race(this.#running.values());
      for (const served of this.#warned.keys()) left.delete(served);
    }
  }

  /** Starts nothing more, and resolves when every tick has ended. */
  async stop(): Promise<void> {
    this.#isStopped = true;
    clearTimeout(this.#timer);
    await Promise.all(this.#running.values());
  }

  /** Gives the time at which it next has something to start. */
  #startWhatIsDue(
    candidates: readonly Served[],
    now: number,
    ended: (served: Served, ran: boolean) => unknown,
  ): number {
    const pending = candidates.flatMap((served) =>
      this.#running.has(served.schedule.job) || this.#ticking.has(served.schedule.name)
        ? []
        : (this.#look(served, now) ?? []),
    );
    // The longest overdue first, so that schedules which share a job take turns.
    for (const { served, log, at, isChanged, missed } of pending.sort((a, b) => a.at - b.at)) {
      const { schedule, files } = served;
      if (this.#running.has(schedule.job)) continue;
      const isDue = at <= now && performance.now() >= (this.#elsewhere.get(schedule.job)?.lookAt ?? 0);
      if (!isDue && !isChanged) continue;
      const work = async () => {
        if (isChanged) files.saveLog(log);
        if (missed) this.server.onTick(schedule, missed);
        const runs = isDue && (await this.#isFree(schedule.job)) && !this.#isStopped && this.served.includes(served);
        if (runs) await runTick(this.server, served, log, at);
        return runs;
      };
      this.#ticking.add(schedule.name);
      const done = work()
        .finally(() => this.#ticking.delete(schedule.name))
        .then(
          (runs) => {
            this.#running.delete(schedule.job);
            this.#warned.delete(served);
            ended(served, runs);
          },
          (error: unknown) => {
            this.#running.delete(schedule.job);
            this.#warn(served, problemOf(error));
          },
        );
      this.#running.set(schedule.job, done);
    }
    return Math.min(...pending.map(({ at }) => (at > now ? at : Infinity)));
  }

  /** The longer a job has been running, the less often it is looked at. */
  async #isFree(job: string): Promise<boolean> {
    this.#asking.set(job, performance.now());
    if (!(await this.isRunning(job).finally(() => this.#asking.delete(job)))) {
      this.#elsewhere.delete(job);
      return true;
    }
    const now = performance.now();
    const since = this.#elsewhere.get(job)?.since ?? now;
    this.#elsewhere.set(job, { since, lookAt: now + Math.min(Math.max((now - since) / 20, LOOK_MS), LONGEST_LOOK_MS) });
    return false;
  }

  #look(served: Served, now: number) {
    return this.#attempt(served, () => {
      const [pause, stored] = [served.files.pause(), served.files.log()];
      if (pause.paused) return undefined;
      const { log, at } = due(served.schedule, stored, pause.at, now);
      return {
        served,
        log,
        at,
        isChanged: log !== stored,
        missed: stored?.ticks.includes(log.ticks[0] as Tick) ? undefined : log.ticks[0],
      };
    });
  }

  #attempt<Result>(served: Served, read: () => Result): Result | undefined {
    try {
      return read();
    } catch (error) {
      this.#warn(served, problemOf(error));
      return undefined;
    }
  }

  #warn(served: Served, problem: Problem): void {
    this.#failedAt = performance.now();
    if (this.#warned.get(served) !== problem.code) this.server.warn(problem);
    this.#warned.set(served, problem.code);
  }
}

import type { Turns } from "@segmentstream/warehouse";

const LOOK_MS = 50;
/** A run keeps the warehouse for this long after making way, so that no queue of readers can starve it. */
const KEEP_MS = 1000;

/** Holds a run's steps back while something brief waits for the warehouse, and lets that in once none is under way. */
export class Doorman {
  #working = 0;
  #waiting: (() => void)[] | undefined;
  #makingWay: Promise<void> | undefined;
  #keepUntil = 0;
  #failure: { readonly error: unknown } | undefined;
  readonly #timer: NodeJS.Timeout;
  readonly #stopping = new AbortController();

  /** `settle` ends whatever uses the warehouse outside a step. */
  constructor(
    private readonly turns: Turns,
    private readonly settle: () => Promise<void>,
  ) {
    this.#timer = setInterval(() => this.#look(), LOOK_MS).unref();
  }

  /** Undefined if a step may begin now, and must then `leave`. Else it should ask again once this resolves. */
  enter(): Promise<void> | undefined {
    if (this.#failure) throw this.#failure.error;
    const waiting = this.#waiting;
    if (waiting) return new Promise((resolve) => waiting.push(resolve));
    this.#working++;
    return undefined;
  }

  leave(): void {
    if (--this.#working === 0 && this.#waiting) this.#look();
  }

  async stop(): Promise<void> {
    clearInterval(this.#timer);
    this.#stopping.abort();
    await this.#makingWay;
  }

  #look(): void {
    if (this.#makingWay || this.#failure || this.#stopping.signal.aborted || performance.now() < this.#keepUntil)
      return;
    if (!this.turns.isWanted()) this.#open();
    else {
      this.#waiting ??= [];
      if (this.#working === 0) this.#makingWay = this.#makeWay();
    }
  }

  async #makeWay(): Promise<void> {
    try {
      await this.settle();
      await this.turns.makeWay(this.#stopping.signal);
    } catch (error) {
      this.#failure = { error };
    }
    this.#makingWay = undefined;
    this.#keepUntil = performance.now() + KEEP_MS;
    this.#open();
  }

  #open(): void {
    for (const resolve of this.#waiting ?? []) resolve();
    this.#waiting = undefined;
  }
}

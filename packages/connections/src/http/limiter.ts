import { toMilliseconds } from "@segmentstream/runtime";
import type { RateLimit } from "../define/definition.js";

interface Waiter {
  readonly maxWaitMs: number;
  settle(admitted: boolean): void;
}

/** One connection's rate, concurrency and cool-down. Requests go through in the order that they came. */
export class Limiter {
  readonly #requests: number;
  readonly #perMs: number;
  readonly #concurrency: number;
  /** When the requests within the window ended. The server counted each at some moment before that. */
  readonly #ends: number[] = [];
  readonly #waiting = new Set<Waiter>();
  #running = 0;
  #coolUntil = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor({
    requests = Number.POSITIVE_INFINITY,
    per = "0s",
    concurrency = Number.POSITIVE_INFINITY,
  }: RateLimit = {}) {
    this.#requests = requests;
    this.#perMs = toMilliseconds(per);
    this.#concurrency = concurrency;
  }

  get coolingMs(): number {
    return Math.max(0, this.#coolUntil - performance.now());
  }

  /** Waits for a turn, to be ended with `leave`. False, and no turn, if the cool-down is longer than `maxWaitMs`. */
  enter(maxWaitMs: number, signal: AbortSignal | undefined): Promise<boolean> {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const abort = () => {
        this.#waiting.delete(waiter);
        reject(signal?.reason);
        this.#admit();
      };
      const waiter: Waiter = {
        maxWaitMs,
        settle: (admitted) => {
          this.#waiting.delete(waiter);
          signal?.removeEventListener("abort", abort);
          resolve(admitted);
        },
      };
      signal?.addEventListener("abort", abort, { once: true });
      this.#waiting.add(waiter);
      this.#admit();
    });
  }

  /** `coolMs` holds back every request of the connection. */
  leave(coolMs = 0): void {
    this.#running--;
    this.#coolUntil = Math.max(this.#coolUntil, performance.now() + coolMs);
    if (this.#perMs > 0) this.#ends.push(performance.now());
    this.#admit();
  }

  #admit(): void {
    clearTimeout(this.#timer);
    const now = performance.now();
    while ((this.#ends[0] ?? Number.POSITIVE_INFINITY) + this.#perMs <= now) this.#ends.shift();
    const cooling = this.#coolUntil - now;
    const isFull = () => this.#ends.length + this.#running >= this.#requests;
    for (const waiter of this.#waiting) {
      if (cooling > waiter.maxWaitMs) waiter.settle(false);
      else if (cooling > 0) continue;
      else if (isFull() || this.#running >= this.#concurrency) break;
      else {
        this.#running++;
        waiter.settle(true);
      }
    }
    const [oldest] = this.#ends;
    const waitMs = cooling > 0 ? cooling : isFull() && oldest !== undefined ? oldest + this.#perMs - now : undefined;
    if (this.#waiting.size > 0 && waitMs !== undefined)
      this.#timer = setTimeout(() => this.#admit(), Math.ceil(waitMs));
  }
}

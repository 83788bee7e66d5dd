import { messageOf, PipelineError } from "@segmentstream/errors";
import { backoffDelay } from "@segmentstream/runtime";
import { flushStream } from "../deliver/flush-stream.js";
import { backlogOf, listSegments } from "../log/segments.js";
import type { KnownStream } from "../place.js";
import type { StreamStore } from "../store/stream-store.js";
import type { Settings } from "./options.js";

const BACKOFF = { initialMs: 500, maxMs: 30_000 };
/** How often a stream with no traffic is looked at for days that have expired. */
const EXPIRY_MS = 3_600_000;

/** Decides when a stream's log is delivered: by size, by age, and again after a failure. */
export class Flusher {
  readonly store: StreamStore;
  readonly counts = { delivered: 0, setAside: 0, failures: 0 };
  backlogBytes: number;
  /** Why the last delivery failed, if it did. */
  failure: PipelineError | undefined;
  /** On the clock of `performance`. */
  #dueAt: number;
  #failuresInARow = 0;
  #hasWork: boolean;
  /** Added since the last delivery began. */
  #freshBytes = 0;

  constructor(
    private stream: KnownStream,
    private settings: Settings,
    private readonly wake: () => void,
  ) {
    this.store = stream.store;
    this.backlogBytes = backlogOf(this.store.log);
    // The first delivery makes the tables, and takes what an earlier collector left.
    this.#hasWork = stream.definition !== undefined || this.backlogBytes > 0;
    this.#dueAt = this.#hasWork ? 0 : Infinity;
  }

  /** The next delivery makes the tables and views that are new. */
  redefine(stream: KnownStream, settings: Settings): void {
    [this.stream, this.settings] = [stream, settings];
    if (stream.definition) [this.#hasWork, this.#dueAt] = [true, 0];
  }

  get isDue(): boolean {
    return performance.now() >= this.#dueAt;
  }

  /** Whether it has events that the warehouse refused, until `events flush` delivers them. */
  get hasSetAside(): boolean {
    return listSegments(this.store.setAside).length > 0;
  }

  get hasWork(): boolean {
    return this.#hasWork;
  }

  added(bytes: number): void {
    this.backlogBytes += bytes;
    this.#freshBytes += bytes;
    if (!this.#hasWork) this.#dueAt = Math.min(this.#dueAt, performance.now() + this.settings.flushAgeMs);
    this.#hasWork = true;
    if (this.#freshBytes >= this.settings.flushBytes) this.flushSoon();
  }

  /** Delivers what there is now, unless deliveries are failing. */
  flushSoon(): void {
    if (!this.#hasWork || this.#failuresInARow > 0 || this.#dueAt === 0) return;
    this.#dueAt = 0;
    this.wake();
  }

  /** Another process may have delivered the log. */
  recount(): void {
    try {
      this.backlogBytes = backlogOf(this.store.log);
    } catch {
      // The next write or delivery says what is wrong with the folder.
    }
  }

  async flush(waitMs: number, signal: AbortSignal): Promise<void> {
    const { settings, counts } = this;
    const retentionDays = this.stream.definition?.retentionDays ?? null;
    this.#hasWork = false;
    this.#dueAt = retentionDays === null ? Infinity : performance.now() + EXPIRY_MS;
    this.#freshBytes = 0;
    try {
      const { delivered, setAside } = await flushStream(this.store, {
        ...settings,
        retentionDays,
        retries: false,
        waitMs,
        signal,
      });
      counts.delivered += delivered;
      counts.setAside += setAside;
      [this.failure, this.#failuresInARow] = [undefined, 0];
      if (delivered > 0) settings.onFlush({ key: this.store.key, delivered, setAside });
    } catch (error) {
      counts.failures++;
      this.#hasWork = true;
      this.#dueAt = performance.now() + backoffDelay(BACKOFF, ++this.#failuresInARow, 0);
      this.failure = PipelineError.is(error) ? error : unexpected(error);
      throw this.failure;
    } finally {
      this.recount();
    }
  }
}

const unexpected = (cause: unknown): PipelineError =>
  new PipelineError({
    code: "delivery_failed",
    message: `Delivery failed: ${messageOf(cause)}`,
    remedy: "The events stay in the log, and it is tried again.",
    cause,
  });

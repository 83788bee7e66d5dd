import type { EventBody } from "./event-body.js";
import { LONGEST_TIMER_MS, type Settings } from "./options.js";
import { isPage, watchPage } from "./page.js";
import { backoffMs, type Failure, LONGEST_WAIT_MS, post } from "./post.js";
import { SavedEvents } from "./saved-events.js";
import { SendError } from "./send-error.js";

/** What a browser allows all of a page's keepalive requests together. */
const KEEPALIVE_BYTES = 65_536;
/** Small, so that a hidden page can fill most of that, even if other scripts use some. */
const BATCH_BYTES = 16_000;

interface Entry {
  readonly id: string;
  readonly json: string;
  /** With its comma. */
  readonly bytes: number;
  /** Counts the entries from 1. */
  readonly number: number;
  isUnderWay: boolean;
}

interface Flush {
  /** The number of the last entry that it waits for. */
  readonly last: number;
  readonly resolve: () => void;
  readonly reject: (error: SendError) => void;
}

/** Holds events until the collector has acknowledged them, and sends them in order, one batch at a time. */
export class EventBuffer {
  #entries: Entry[] = [];
  #flushes: Flush[] = [];
  readonly #saved: SavedEvents;
  #isHidden: (() => boolean) | undefined;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #added = 0;
  /** The number of the last entry that waits for no more company. */
  #due = 0;
  #bytesNotDue = 0;
  #bytesUnderWay = 0;
  #batchBytes = BATCH_BYTES;
  /** In a row. */
  #failures = 0;
  #isRushing = false;
  /** Why an event was dropped, until a flush has told of it. */
  #loss: SendError | undefined;

  constructor(private readonly settings: Settings) {
    this.#saved = new SavedEvents(settings.endpoint);
    for (const json of this.#saved.adopt()) this.add(/^\{"event_id":"([^"]*)/.exec(json)?.[1] ?? "", json);
    if (this.#entries.length > 0) this.#saved.save(this.#entries);
  }

  add(id: string, json: string): boolean {
    const { maxBuffered, flushAt, flushAfterMs } = this.settings;
    if (this.#entries.length >= maxBuffered) {
      const message = `${maxBuffered} events are waiting already. Await flush() more often, or raise maxBuffered.`;
      this.#drop(new SendError("buffer_full", message, id, undefined), [{ json }]);
      return false;
    }
    const bytes = new TextEncoder().encode(json).length + 1;
    this.#entries.push({ id, json, bytes, number: ++this.#added, isUnderWay: false });
    this.#bytesNotDue += bytes;
    this.#isHidden ??= watchPage(() => this.#rush());
    if (this.#isHidden()) this.#rushSoon();
    else if (this.#failures > 0) {
      // It goes with the next attempt, and a process waits for that.
      this.#due = this.#added;
      this.#timer?.ref?.();
    } else if (this.#added - this.#due >= flushAt || this.#bytesNotDue >= BATCH_BYTES) this.#sendAll();
    else if (this.#timer === undefined) this.#sendAllIn(flushAfterMs);
    return true;
  }

  flush(): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#flushes.push({ last: this.#added, resolve, reject });
      if (this.#failures >= this.settings.attempts) this.#failures = 0;
      if (this.#failures === 0) this.#sendAll();
      this.#settleFlushes();
    });
  }

  #sendAllIn(milliseconds: number): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#sendAll(), Math.min(milliseconds, LONGEST_TIMER_MS));
  }

  #sendAll(): void {
    clearTimeout(this.#timer);
    [this.#timer, this.#due, this.#bytesNotDue] = [undefined, this.#added, 0];
    this.#sendNext();
  }

  #sendNext(): void {
    if (this.#bytesUnderWay > 0 || (this.#entries[0]?.number ?? Infinity) > this.#due) return;
    // The last attempt may have failed because other scripts have used up the page's allowance.
    void this.#send(this.#nextBatch(this.#batchBytes), isPage() && this.#failures === 0);
  }

  /** The page may run no more code, so all that can outlive it goes at once, and everything is saved. */
  #rush(): void {
    this.#saved.save(this.#entries);
    for (;;) {
      const room = KEEPALIVE_BYTES - this.#bytesUnderWay;
      const batch = this.#nextBatch(Math.min(room, this.#batchBytes), room);
      if (batch.length === 0) break;
      void this.#send(batch, true);
    }
    this.#sendAll();
  }

  /** After the present listener, which may add more. */
  #rushSoon(): void {
    if (this.#isRushing) return;
    this.#isRushing = true;
    queueMicrotask(() => {
      this.#isRushing = false;
      this.#rush();
    });
  }

  /** The oldest entries that fit in `bytes`, or a larger one alone. It passes over any that is larger than `most`. */
  #nextBatch(bytes: number, most = Infinity): Entry[] {
    const batch: Entry[] = [];
    let size = 1;
    for (const entry of this.#entries) {
      if (entry.isUnderWay || entry.bytes >= most) continue;
      size += entry.bytes;
      if (size > bytes && batch.length > 0) break;
      batch.push(entry);
    }
    return batch;
  }

  async #send(batch: readonly Entry[], outlivesPage: boolean): Promise<void> {
    const bytes = batch.reduce((sum, entry) => sum + entry.bytes, 1);
    for (const entry of batch) entry.isUnderWay = true;
    this.#bytesUnderWay += bytes;
    const outcome = await post({
      ...this.settings,
      body: `[${batch.map(({ json }) => json)}]`,
      eventId: (batch[0] as Entry).id,
      keepalive: outlivesPage && bytes <= KEEPALIVE_BYTES,
    });
    this.#bytesUnderWay -= bytes;
    for (const entry of batch) entry.isUnderWay = false;

    if ("error" in outcome && outcome.waitMs < Infinity) return this.#retryLater(outcome);
    this.#failures = 0;
    if ("error" in outcome && outcome.error.status === 413 && batch.length > 1) this.#batchBytes = bytes / 2;
    else {
      if ("error" in outcome) this.#drop(outcome.error, batch);
      else for (const receipt of outcome) queueMicrotask(() => this.settings.onReceipt(receipt));
      this.#remove(batch);
    }
    // A timer that was left for a retry would keep a process from ending.
    if (this.#entries.length === 0) this.#sendAll();
    else this.#sendNext();
  }

  #retryLater({ error, waitMs }: Failure): void {
    const { attempts, onError } = this.settings;
    this.#failures = Math.max(this.#failures + 1, waitMs > LONGEST_WAIT_MS ? attempts : 0);
    this.#sendAllIn(waitMs + backoffMs(this.#failures));
    if (this.#failures < attempts) return;
    // It goes on trying, but no longer keeps anyone waiting.
    this.#timer?.unref?.();
    queueMicrotask(() => onError(error, []));
    for (const { reject } of this.#flushes.splice(0)) reject(error);
  }

  #remove(batch: readonly Entry[]): void {
    const gone = new Set(batch);
    // A batch is nearly always the oldest entries, and the buffer may be long.
    const head = this.#entries.splice(0, this.#entries.indexOf(batch.at(-1) as Entry) + 1);
    for (const entry of head.reverse()) if (!gone.has(entry)) this.#entries.unshift(entry);
    this.#saved.update(this.#entries);
    this.#settleFlushes();
  }

  #drop(error: SendError, events: readonly { readonly json: string }[]): void {
    this.#loss ??= error;
    queueMicrotask(() =>
      this.settings.onError(
        error,
        events.map(({ json }): EventBody => JSON.parse(json)),
      ),
    );
  }

  #settleFlushes(): void {
    const oldest = this.#entries[0]?.number ?? Infinity;
    const done = this.#flushes.filter(({ last }) => last < oldest);
    this.#flushes = this.#flushes.slice(done.length);
    for (const { resolve, reject } of done) this.#loss ? reject(this.#loss) : resolve();
    if (done.length > 0 && this.#flushes.length === 0) this.#loss = undefined;
  }
}

import type { ReaderContext, Rejection } from "@segmentstream/core";
import { type Message, originOf } from "./messages.js";

/** How many records may wait for the state that covers them. */
const MOST_HELD = 10_000;
const PAGE_SIZE = 1000;

/**
 * Cuts a tap's messages into batches that end at a state. Records are held back until their state comes, so that if
 * the tap fails, what has been staged can still be committed with the last one.
 */
export class StateBatches {
  /** Whether the tap has ended. */
  done = false;
  /** Why the tap ended, if that is to be thrown once the last batch is committed. */
  failure: { readonly error: unknown } | undefined;
  /** The latest STATE of this batch. Every record before it has been given. */
  stateLine: string | undefined;
  /** How many records the earlier batches had. */
  rowsBefore = 0;
  #rowsGiven = 0;
  #unread: Iterator<Message> = [].values();
  #rows: unknown[] = [];
  /** The line of each of those rows. */
  #lines: number[] = [];
  /** The same for the latest page. */
  #linesGiven: number[] = [];
  #rejections: Rejection[] = [];

  constructor(
    private readonly batches: AsyncIterator<Iterable<Message>>,
    private readonly everyMs: number,
    /** While it is false, a batch goes on until the tap has succeeded. */
    private readonly mayEnd: () => boolean,
    private readonly context: Pick<ReaderContext, "incremental" | "reject" | "signal">,
  ) {}

  /** The pages of the next batch. */
  async *next(): AsyncGenerator<object[]> {
    const { incremental, signal } = this.context;
    const dueAt = performance.now() + this.everyMs;
    let given: "nothing" | "up to the state" | "past the state" = "nothing";
    this.stateLine = undefined;
    this.rowsBefore = this.#rowsGiven;
    for (;;) {
      let message: Message | undefined;
      try {
        message = this.#unread.next().value ?? (await this.#refill());
      } catch (error) {
        if (given !== "up to the state" || signal.aborted || !this.mayEnd()) throw error;
        [this.done, this.failure] = [true, { error }];
        return;
      }
      if (!message) break;
      if ("row" in message) {
        this.#rows.push(message.row);
        this.#lines.push(message.line);
      } else if ("rejection" in message) this.#rejections.push(message.rejection);
      else if (incremental) {
        this.stateLine = message.stateLine;
        if (this.#held === 0 && given === "nothing") continue;
        yield this.#release();
        given = "up to the state";
        if (performance.now() >= dueAt && this.mayEnd()) return;
      }
      if (this.#held < (incremental ? MOST_HELD : PAGE_SIZE)) continue;
      yield this.#release();
      given = "past the state";
    }
    this.done = true;
    yield this.#release();
  }

  /** Where a row of the latest page came from, by its number in the batch. */
  locate(row: number): string {
    const laterRows = this.#rowsGiven - this.rowsBefore - row;
    return originOf(this.#linesGiven.at(-1 - laterRows) as number);
  }

  get #held(): number {
    return this.#rows.length + this.#rejections.length;
  }

  async #refill(): Promise<Message | undefined> {
    for (let batch = await this.batches.next(); !batch.done; batch = await this.batches.next()) {
      this.#unread = batch.value[Symbol.iterator]();
      const { value } = this.#unread.next();
      if (value) return value;
    }
    return undefined;
  }

  #release(): object[] {
    for (const rejection of this.#rejections.splice(0)) this.context.reject?.(rejection);
    this.#rowsGiven += this.#rows.length;
    this.#linesGiven = this.#lines.splice(0);
    return this.#rows.splice(0) as object[];
  }
}

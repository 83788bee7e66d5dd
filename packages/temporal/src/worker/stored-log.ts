import type { Log } from "@segmentstream/core";
import { messageOf } from "@segmentstream/errors";
import { type LogLine, logKey, type RunRecords } from "../records/run-records.js";
import type { Called } from "../workflow/journal.js";

const FLUSH_MS = 1000;
const PIECE_LINES = 500;

/** The log of one probe or attempt, stored in numbered pieces so that a follower can ask for the next. */
export class StoredLog {
  readonly log: Log;
  readonly #lines: LogLine[] = [];
  #pieces = 0;
  #writing: Promise<void>;
  #timer: NodeJS.Timeout | undefined;
  #isClosed = false;

  /** `isRepeat`: an earlier try may have stored some. */
  constructor(
    private readonly records: RunRecords,
    private readonly call: Called,
    isRepeat: boolean,
  ) {
    const at = (level: LogLine[0]) => (message: string) => {
      if (this.#isClosed) return;
      this.#lines.push([level, messageOf(message), Date.now()]);
      this.#timer ??= setTimeout(() => this.#flush(), FLUSH_MS);
    };
    this.log = Object.assign(at("info"), { info: at("info"), warn: at("warn") });
    this.#writing = isRepeat ? this.#skipStored() : Promise.resolve();
    this.#writing.catch(() => {});
  }

  /** Gives how many pieces there are. */
  async close(): Promise<number> {
    this.#isClosed = true;
    await this.#flush();
    return this.#pieces;
  }

  async #skipStored(): Promise<void> {
    while ((await this.records.get([logKey(this.call, this.#pieces)])).size > 0) this.#pieces++;
  }

  #flush(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const write = async () => {
      while (this.#lines.length > 0) {
        const piece = this.#lines.slice(0, PIECE_LINES);
        await this.records.put(logKey(this.call, this.#pieces), piece);
        this.#lines.splice(0, piece.length);
        this.#pieces++;
      }
    };
    // What could not be stored goes with the next piece.
    this.#writing = this.#writing.then(write, write);
    this.#writing.catch(() => {});
    return this.#writing;
  }
}

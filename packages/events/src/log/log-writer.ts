import { closeSync, existsSync, fdatasync, openSync, rmSync, writeFileSync } from "node:fs";
import { makeStateFolder, OWNER_ONLY, syncFolder } from "@segmentstream/runtime/internal/state-files";
import { newSegmentPath } from "./segments.js";

const SEGMENT_BYTES = 4 * 1024 * 1024;

/** Called once the records are on disk, or with why they may not be. */
export type Stored = (error: Error | null) => void;

interface OpenSegment {
  readonly path: string;
  readonly descriptor: number;
  bytes: number;
}

/** Appends records to a log. Those that arrive during one sync share the next. */
export class LogWriter {
  #records: Buffer[] = [];
  #waiting: Stored[] = [];
  #segment: OpenSegment | undefined;
  #isBusy = false;
  #onIdle: (() => void) | undefined;
  /** Of the records that wait for their write. */
  queuedBytes = 0;

  constructor(
    private readonly stateDir: string,
    private readonly folder: string,
    private readonly now: () => number,
  ) {}

  append(records: readonly Buffer[], stored: Stored): void {
    for (const record of records) {
      this.#records.push(record);
      this.queuedBytes += record.length;
    }
    this.#waiting.push(stored);
  }

  /** Writes and syncs what has been appended: now, or after the sync that is under way. */
  commit(): void {
    if (this.#isBusy || this.#waiting.length === 0) return;
    this.#isBusy = true;
    this.#syncGroup();
  }

  /** Resolves when every record has been answered. */
  async close(): Promise<void> {
    if (this.#isBusy) await new Promise<void>((resolve) => (this.#onIdle = resolve));
    this.#abandon();
  }

  #syncGroup(): void {
    const [group, waiting] = [Buffer.concat(this.#records, this.queuedBytes), this.#waiting];
    [this.#records, this.#waiting, this.queuedBytes] = [[], [], 0];
    const finish: Stored = (error) => {
      // After a failure nothing is known of the segment's end, so nothing more may follow it.
      if (error || (this.#segment as OpenSegment).bytes >= SEGMENT_BYTES) this.#abandon();
      this.#isBusy = this.#waiting.length > 0;
      // The next sync runs while these are answered.
      if (this.#isBusy) this.#syncGroup();
      else this.#onIdle?.();
      for (const stored of waiting) stored(error);
    };
    try {
      fdatasync(this.#write(group).descriptor, finish);
    } catch (error) {
      setImmediate(finish, error as Error);
    }
  }

  #write(group: Buffer): OpenSegment {
    for (;;) {
      if (this.#segment && !existsSync(this.#segment.path)) this.#abandon();
      this.#segment ??= this.#begin();
      const segment = this.#segment;
      writeFileSync(segment.descriptor, group);
      segment.bytes += group.length;
      // If it was sealed just now, its reader may have missed the group. Twice is better than never.
      if (existsSync(segment.path)) return segment;
    }
  }

  #begin(): OpenSegment {
    makeStateFolder(this.stateDir, this.folder, { durable: true });
    const path = newSegmentPath(this.folder, this.now());
    this.#segment = { path, descriptor: openSync(path, "ax", OWNER_ONLY), bytes: 0 };
    syncFolder(this.folder);
    return this.#segment;
  }

  #abandon(): void {
    const segment = this.#segment;
    this.#segment = undefined;
    if (!segment) return;
    try {
      closeSync(segment.descriptor);
      // A full disk would otherwise leave a file for each attempt.
      if (segment.bytes === 0) rmSync(segment.path, { force: true });
    } catch {
      // All that was acknowledged has been synced.
    }
  }
}

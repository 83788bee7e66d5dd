import type { Note, WarehouseHandle } from "@segmentstream/warehouse";

const BATCH = 500;
const DELAY_MS = 250;

/** Writes the ledger entries of tasks and exports in bulk. A crash loses the last few, which then count as missing. */
export class Notes {
  readonly #pending: Note[] = [];
  #writing = Promise.resolve();
  #timer: NodeJS.Timeout | undefined;

  constructor(private readonly handle: Pick<WarehouseHandle, "note">) {}

  add(note: Note): void {
    // The last flush reports a failure.
    const flush = () => this.flush().catch(() => {});
    if (this.#pending.push(note) === BATCH) flush();
    else this.#timer ??= setTimeout(flush, DELAY_MS).unref();
  }

  flush(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const notes = this.#pending.splice(0);
    if (notes.length > 0) this.#writing = this.#writing.then(() => this.handle.note(notes));
    return this.#writing;
  }
}

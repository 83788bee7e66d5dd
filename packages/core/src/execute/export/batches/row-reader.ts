import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { deserialize, serialize } from "node:v8";
import { removeHeldFolder } from "@segmentstream/runtime/internal/state-files";
import { makeTemporaryFolder } from "@segmentstream/warehouse/internal";
import type { Pages } from "../../read-table.js";
import type { Row } from "./numbered-rows.js";

/** How long a query may stand idle, and stay open at all. */
const [IDLE_MS, OPEN_MS] = [2000, 60_000];

/**
 * Hands out the rows of one query a batch at a time. An API may take hours, for which no query should hold its snapshot, so
 * a slow one has the rest spooled to the temporary folder.
 */
export class RowReader {
  readonly #query: AsyncIterator<Row[]>;
  readonly #deadline = Date.now() + OPEN_MS;
  #timer: NodeJS.Timeout | undefined;
  #isClosed = false;
  #folder: string | undefined;
  /** The files of the pages that are left, the last first. */
  #spooled: Promise<string[]> | undefined;
  #page: readonly Row[] = [];
  #at = 0;
  /** It is read while the API answers. */
  #nextPage: Promise<Row[] | undefined>;

  constructor(
    pages: Pages,
    private readonly idleMs: number = IDLE_MS,
  ) {
    this.#query = pages[Symbol.asyncIterator]();
    this.#nextPage = awaitedLater(this.#read());
  }

  async take(count: number): Promise<Row[]> {
    const rows: Row[] = [];
    while (rows.length < count) {
      if (this.#at < this.#page.length) {
        rows.push(this.#page[this.#at++] as Row);
        continue;
      }
      const page = await this.#nextPage;
      if (!page) throw new Error("The rows to send ended before their count.");
      [this.#page, this.#at, this.#nextPage] = [page, 0, awaitedLater(this.#read())];
    }
    return rows;
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    clearTimeout(this.#timer);
    await Promise.allSettled([this.#query.return?.(), this.#spooled, this.#nextPage]);
    if (this.#folder) removeHeldFolder(this.#folder);
  }

  async #read(): Promise<Row[] | undefined> {
    clearTimeout(this.#timer);
    if (Date.now() > this.#deadline) this.#startSpooling();
    if (this.#spooled) {
      const file = (await this.#spooled).pop();
      return file && deserialize(await readFile(file));
    }
    const { value } = await this.#query.next();
    if (!this.#isClosed) this.#timer = setTimeout(() => this.#startSpooling(), this.idleMs);
    return value;
  }

  #startSpooling(): void {
    this.#spooled ??= awaitedLater(this.#spool());
  }

  async #spool(): Promise<string[]> {
    const files: string[] = [];
    for await (const page of { [Symbol.asyncIterator]: () => this.#query }) {
      this.#folder ??= makeTemporaryFolder();
      files.push(join(this.#folder, String(files.length)));
      await writeFile(files.at(-1) as string, serialize(page));
    }
    return files.reverse();
  }
}

/** Its failure is thrown to whoever awaits it, and is no unhandled rejection until then. */
function awaitedLater<Value>(promise: Promise<Value>): Promise<Value> {
  promise.catch(() => {});
  return promise;
}

import { readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { deserialize, serialize } from "node:v8";
import { makeTemporaryFolder } from "@segmentstream/warehouse/internal";
import type { Pages } from "../../read-table.js";
import type { Row } from "./numbered-rows.js";

const SPOOL_AFTER_MS = 10_000;

/**
 * Hands out the rows of one query a batch at a time. An API may take hours, for which no query should hold its snapshot, so
 * what is left after some seconds is spooled to the temporary folder.
 */
export class RowReader {
  readonly #query: AsyncIterator<Row[]>;
  readonly #timer: NodeJS.Timeout;
  #folder: string | undefined;
  /** The files of the pages that are left, the last first. */
  #spooled: Promise<string[]> | undefined;
  #page: readonly Row[] = [];
  #at = 0;

  constructor(pages: Pages, spoolAfterMs: number = SPOOL_AFTER_MS) {
    this.#query = pages[Symbol.asyncIterator]();
    this.#timer = setTimeout(() => {
      this.#spooled = this.#spool();
      // The next read throws it.
      this.#spooled.catch(() => {});
    }, spoolAfterMs);
  }

  async take(count: number): Promise<Row[]> {
    const rows: Row[] = [];
    while (rows.length < count) {
      if (this.#at < this.#page.length) rows.push(this.#page[this.#at++] as Row);
      else [this.#page, this.#at] = [await this.#nextPage(), 0];
    }
    return rows;
  }

  async close(): Promise<void> {
    clearTimeout(this.#timer);
    await Promise.allSettled([this.#query.return?.(), this.#spooled]);
    if (this.#folder) await rm(this.#folder, { recursive: true, force: true });
  }

  async #nextPage(): Promise<Row[]> {
    const file = this.#spooled && (await this.#spooled).pop();
    const page = file ? deserialize(await readFile(file)) : (await this.#query.next()).value;
    if (!page) throw new Error("The rows to send ended before their count.");
    return page;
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

import { appendFileSync, closeSync, openSync, readSync } from "node:fs";
import { join } from "node:path";
import { deserialize, serialize } from "node:v8";
import { removeHeldFolder } from "@segmentstream/runtime/internal/state-files";
import type { SeenValues } from "@segmentstream/schema/internal";
import { makeTemporaryFolder } from "@segmentstream/warehouse/internal";
import { type PackedRows, RowPacker, RowUnpacker } from "./packed-rows.js";

const PAGE_BYTES = 2 ** 16;
/** Once all the spools of the process hold this much, further pages go to a file. */
const MOST_HELD_BYTES = 128 * 2 ** 20;

let heldBytes = 0;

type Page = PackedRows | { readonly at: number; readonly bytes: number };

/** Keeps rows, in order, until their table can take them. It copies each, since a source may reuse its objects. */
export class RowSpool implements Iterable<object[]> {
  readonly #pages: Page[] = [];
  readonly #open: RowPacker;
  #folder: string | undefined;
  #heldBytes = 0;
  #fileBytes = 0;

  /** `seen` is shown each row that is added. */
  constructor(
    seen?: SeenValues,
    private readonly mostHeldBytes: number = MOST_HELD_BYTES,
  ) {
    this.#open = new RowPacker(seen);
  }

  add(row: unknown): void {
    this.#open.add(row);
    if (this.#open.bytes >= PAGE_BYTES) this.#endPage();
  }

  *[Symbol.iterator](): Iterator<object[]> {
    if (this.#open.count > 0) this.#endPage();
    const unpacker = new RowUnpacker();
    const file = this.#folder === undefined ? undefined : openSync(join(this.#folder, "rows"), "r");
    try {
      for (const page of [...this.#pages]) {
        if ("tags" in page) yield unpacker.rowsOf(page);
        else {
          const buffer = Buffer.allocUnsafeSlow(page.bytes);
          readSync(file as number, buffer, 0, page.bytes, page.at);
          yield unpacker.rowsOf(deserialize(buffer));
        }
      }
    } finally {
      if (file !== undefined) closeSync(file);
    }
  }

  close(): void {
    this.#open.take();
    heldBytes -= this.#heldBytes;
    if (this.#folder !== undefined) removeHeldFolder(this.#folder);
    [this.#pages.length, this.#heldBytes, this.#fileBytes, this.#folder] = [0, 0, 0, undefined];
  }

  #endPage(): void {
    const { isPlain, bytes } = this.#open;
    const page = this.#open.take();
    if (!isPlain || heldBytes + bytes <= this.mostHeldBytes) {
      this.#pages.push(page);
      this.#heldBytes += bytes;
      heldBytes += bytes;
      return;
    }
    const buffer = serialize(page);
    this.#folder ??= makeTemporaryFolder();
    appendFileSync(join(this.#folder, "rows"), buffer, { mode: 0o600 });
    this.#pages.push({ at: this.#fileBytes, bytes: buffer.length });
    this.#fileBytes += buffer.length;
  }
}

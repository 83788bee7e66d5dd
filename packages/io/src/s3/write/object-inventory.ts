import { text } from "node:stream/consumers";
import type { DestinationContext } from "@segmentstream/core";
import { inventoryName, inventoryText, listedIn } from "../../to-files/inventory.js";
import type { Layout } from "../../to-files/layout.js";
import { taken } from "../../to-files/replace-files.js";
import { atOnce } from "../at-once.js";
import type { Client } from "../client/client.js";

/**
 * The list of the objects that an export has written below its root, for one day or for the whole table. At every point
 * it lists all that is ours, so the next run finishes what a crash began.
 */
export class ObjectInventory {
  readonly #address: string;
  #earlier: ReadonlySet<string> = new Set();

  /** `names` are those that are to take the place of the listed ones. */
  constructor(
    private readonly client: Client,
    private readonly layout: Layout,
    day: string | undefined,
    private readonly names: ReadonlySet<string>,
    private readonly context: DestinationContext,
  ) {
    this.#address = this.#addressOf(inventoryName(context.owner, layout, day));
  }

  /** Reads the list, and refuses to overwrite what the export did not write. */
  async requireOwn(): Promise<void> {
    const { signal } = this.context;
    const stored = await this.client.read(this.#address, { signal }, (body) => text(body));
    this.#earlier = new Set(stored === undefined ? [] : listedIn(stored, this.#address));
    await atOnce(this.#added, async (name) => {
      if (await this.client.find(this.#addressOf(name), signal, { bucketExists: true }))
        throw taken(this.#addressOf(name), "exists, and this export did not write it");
    });
  }

  /** Before the new objects appear. */
  async extend(): Promise<void> {
    if (this.#added.length > 0) await this.#write([...this.#earlier, ...this.#added]);
  }

  /** Once they have. */
  async removeObsolete(): Promise<void> {
    const obsolete = [...this.#earlier].filter((name) => !this.names.has(name));
    if (obsolete.length === 0) return;
    await atOnce(obsolete, (name) => this.client.delete(this.#addressOf(name)));
    await (this.names.size > 0 ? this.#write([...this.names]) : this.client.delete(this.#address));
  }

  get #added(): string[] {
    return [...this.names].filter((name) => !this.#earlier.has(name));
  }

  #addressOf(name: string): string {
    return `${this.layout.root}/${name}`;
  }

  #write(names: readonly string[]): Promise<void> {
    return this.client.put(this.#address, Buffer.from(inventoryText(this.context.owner, names)));
  }
}

import type { Delivery, DestinationContext, Outgoing } from "@segmentstream/core";
import { messageOf } from "@segmentstream/schema/internal";
import { Claims } from "../../to-files/claims.js";
import { namedFiles } from "../../to-files/file-names.js";
import { fillPath, type Layout, splitAtRoot } from "../../to-files/layout.js";
import type { Settings } from "../../to-files/options.js";
import { type WrittenFile, writeFiles } from "../../to-files/write-files.js";
import { serverSuffix } from "../address.js";
import { atOnce } from "../at-once.js";
import type { Client } from "../client/client.js";
import { connect } from "../client/connect.js";
import type { S3Options } from "../options.js";
import { noRoom, temporaryFolder } from "../temporary-folder.js";
import { ObjectInventory } from "./object-inventory.js";
import { Upload } from "./upload.js";

/** Each is held in memory. */
const PARTS_AT_ONCE = 8;

const CONTENT_TYPES = {
  csv: "text/csv; charset=utf-8",
  jsonl: "application/x-ndjson",
  parquet: "application/vnd.apache.parquet",
};

export async function openDelivery(
  address: string,
  settings: Settings,
  access: S3Options,
  context: DestinationContext,
): Promise<Delivery> {
  const { filled, slots } = fillPath(address, context);
  const [root, segments] = splitAtRoot(filled.split("/"));
  const layout = { root: root.join("/"), segments, slots };
  return new ObjectDelivery(
    await connect(access, context.stateDir),
    { address, layout, settings, server: serverSuffix(access) },
    context,
  );
}

interface Target {
  readonly address: string;
  readonly layout: Layout;
  readonly settings: Settings;
  /** What follows each address in `places`. */
  readonly server: string;
}

/** `write` uploads every part of every object, and `commit` only has the store put them together. */
class ObjectDelivery implements Delivery {
  readonly #claims: Claims;
  readonly #uploads: Upload[] = [];
  readonly #inventories: ObjectInventory[] = [];
  #writing: Promise<void> | undefined;

  constructor(
    private readonly client: Client,
    private readonly target: Target,
    private readonly context: DestinationContext,
  ) {
    this.#claims = new Claims(target.address, context.owner);
  }

  get places(): string[] {
    return this.#uploads.map(({ address }) => address + this.target.server);
  }

  write(data: Outgoing): Promise<void> {
    this.#writing = this.#write(data);
    return this.#writing;
  }

  async commit(): Promise<void> {
    await atOnce(this.#inventories, (inventory) => inventory.extend());
    await atOnce(this.#uploads, (upload) => upload.complete());
    for (const inventory of this.#inventories) await inventory.removeObsolete();
    this.#release();
  }

  async abort(): Promise<void> {
    await this.#writing?.catch(() => {});
    await atOnce(this.#uploads, (upload) => upload.abort()).catch((error) =>
      this.context.log.warn(
        `An unfinished upload could not be aborted. No reader sees it, and the next export to its address aborts it. ${messageOf(error)}`,
      ),
    );
    this.#release();
  }

  async #write(data: Outgoing): Promise<void> {
    const { address, settings, layout } = this.target;
    const folder = temporaryFolder(address);
    try {
      const writing = { settings, slots: layout.slots, context: this.context, scratchPath: () => folder.nextPath() };
      const written = await writeFiles(data, writing).catch((error) => {
        // DuckDB names the file that it could not write.
        throw messageOf(error).includes(folder.path) ? noRoom(address, error) : error;
      });
      for (const day of this.context.partition?.keys ?? [undefined]) this.#plan(written, day);
      for (const place of this.places) this.#claims.add(place);
      for (const inventory of this.#inventories) await inventory.requireOwn();
      await this.#upload();
    } finally {
      folder.remove();
    }
  }

  #plan(written: readonly WrittenFile[], day: string | undefined): void {
    const { client, context } = this;
    const { layout } = this.target;
    const files = namedFiles(layout, written, day);
    for (const [name, path] of files)
      this.#uploads.push(new Upload(client, `${layout.root}/${name}`, path, context.signal));
    if (layout.slots.length > 0)
      this.#inventories.push(new ObjectInventory(client, layout, day, new Set(files.keys()), context));
  }

  async #upload(): Promise<void> {
    const { format, gzip } = this.target.settings;
    // Credentials that may write need not be allowed to list uploads. Any other fault shows in the next request.
    await atOnce(this.#uploads, (upload) => upload.sweep()).catch(() => {});
    await atOnce(this.#uploads, (upload) => upload.begin(gzip ? "application/gzip" : CONTENT_TYPES[format]));
    const parts = this.#uploads.flatMap((upload) => upload.parts.map((part) => ({ upload, part })));
    await atOnce(parts, ({ upload, part }) => upload.send(part), PARTS_AT_ONCE);
  }

  #release(): void {
    this.#claims.release();
    this.client.close();
  }
}

import { open } from "node:fs/promises";
import { join } from "node:path";
import type { Delivery, DestinationContext, Outgoing } from "@segmentstream/core";
import { PipelineError } from "@segmentstream/schema";
import { messageOf } from "@segmentstream/schema/internal";
import { Claims } from "./claims.js";
import { folded, namedFiles } from "./file-names.js";
import { Inventory } from "./inventory.js";
import { type Layout, layoutOf } from "./layout.js";
import type { Settings } from "./options.js";
import { type Replacement, replaceFiles, requireOwn } from "./replace-files.js";
import { Staging } from "./staging.js";
import { type WrittenFile, writeFiles } from "./write-files.js";

export class FileDelivery implements Delivery {
  readonly #layout: Layout;
  readonly #claims: Claims;
  #staging: Staging | undefined;
  #writing: Promise<void> | undefined;
  #replacements: Replacement[] = [];

  constructor(
    private readonly path: string,
    private readonly settings: Settings,
    private readonly context: DestinationContext,
  ) {
    this.#layout = layoutOf(path, context);
    this.#claims = new Claims(path, context.owner);
  }

  get places(): string[] {
    return this.#replacements.flatMap(({ root, files }) => [...files.keys()].map((name) => join(root, name)));
  }

  write(data: Outgoing): Promise<void> {
    this.#writing = this.#explained(async () => {
      const { settings, context } = this;
      this.#staging = new Staging(this.#layout.root);
      const { slots } = this.#layout;
      const written = await writeFiles(data, { settings, slots, context, scratchPath: this.#scratchPath });
      for (const { scratchPath } of written) await flush(scratchPath, context.signal);
      this.#replacements = (context.partition?.keys ?? [undefined]).map((day) => this.#replacement(written, day));
      for (const replacement of this.#replacements) requireOwn(replacement);
      for (const place of this.places) this.#claims.add(place, folded(place));
    });
    return this.#writing;
  }

  commit(): Promise<void> {
    return this.#explained(async () => {
      for (const replacement of this.#replacements) replaceFiles(replacement, this.#scratchPath);
      this.#release();
    });
  }

  async abort(): Promise<void> {
    await this.#writing?.catch(() => {});
    this.#release();
  }

  readonly #scratchPath = (): string => (this.#staging as Staging).nextPath();

  #replacement(written: readonly WrittenFile[], day: string | undefined): Replacement {
    const layout = this.#layout;
    return {
      root: layout.root,
      inventory: layout.slots.length > 0 ? new Inventory(this.context.owner, layout, day) : undefined,
      files: namedFiles(layout, written, day),
    };
  }

  #release(): void {
    this.#claims.release();
    this.#staging?.remove();
  }

  async #explained(work: () => Promise<void>): Promise<void> {
    try {
      await work();
    } catch (cause) {
      if ((cause as NodeJS.ErrnoException | undefined)?.syscall === undefined) throw cause;
      throw new PipelineError({
        code: "unwritable_file",
        subject: { file: this.path },
        message: `${this.path} cannot be written (${messageOf(cause)}).`,
        remedy: "Check the path, the folder's permissions and the free disk.",
        cause,
      });
    }
  }
}

/** Otherwise a power cut could leave the new name on an empty file. */
async function flush(path: string, signal: AbortSignal): Promise<void> {
  signal.throwIfAborted();
  const file = await open(path, "r+");
  await file.sync().finally(() => file.close());
}

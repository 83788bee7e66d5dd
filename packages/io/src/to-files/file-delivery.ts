import { join } from "node:path";
import type { Delivery, DestinationContext, Outgoing } from "@segmentstream/core";
import { Claims } from "./claims.js";
import { folded, namedFiles } from "./file-names.js";
import { type Layout, layoutOf } from "./layout.js";
import type { Settings } from "./options.js";
import { localExportStore } from "./ownership/local-export-store.js";
import { Replacement } from "./ownership/replacement.js";
import { explainingWrites, flush, replaceFiles, requirePlainFiles, requireUnchanged } from "./replace-files.js";
import { Staging } from "./staging.js";
import { writeFiles } from "./write-files.js";

export class FileDelivery implements Delivery {
  readonly #layout: Layout;
  readonly #claims: Claims;
  #staging: Staging | undefined;
  #writing: Promise<void> | undefined;
  readonly #replacements: [root: string, Replacement][] = [];
  readonly places: string[] = [];

  constructor(
    private readonly path: string,
    private readonly settings: Settings,
    private readonly context: DestinationContext,
    layout: Layout = layoutOf(path, context),
    /** For a look, which replaces an earlier one whatever its path was: the folders of the routes that have gone. */
    private readonly formerRoots?: readonly string[],
  ) {
    this.#layout = layout;
    this.#claims = new Claims(path, context.owner);
  }

  write(data: Outgoing): Promise<void> {
    this.#writing = explainingWrites(this.path, async () => {
      const { settings, context } = this;
      const layout = this.#layout;
      const { root } = layout;
      this.#staging = new Staging(root);
      const written = await writeFiles(data, { settings, layout, context, scratchPath: this.#scratchPath });
      for (const { scratchPath } of written) await flush(scratchPath, context.signal);
      const partitions = namedFiles(layout, written, context.partition?.keys);
      const names = partitions.flatMap(({ files }) => [...files.keys()]);
      requirePlainFiles(root, names);
      for (const name of names) this.places.push(join(root, name));
      for (const place of this.places) this.#claims.add(place, folded(place));
      const store = localExportStore(this.#scratchPath);
      const shared = { store, ownership: context.ownership, replacesOtherPaths: this.formerRoots !== undefined };
      for (const { key, files } of partitions) {
        for (const at of [...(this.formerRoots ?? []), root]) {
          const fileSet = { ...shared, layout: { ...layout, root: at }, key };
          this.#replacements.push([at, await Replacement.plan(fileSet, at === root ? files : new Map())]);
        }
      }
    });
    return this.#writing;
  }

  commit(): Promise<void> {
    return explainingWrites(this.path, async () => {
      for (const [root, replacement] of this.#replacements) requireUnchanged(root, replacement);
      for (const [root, replacement] of this.#replacements) await replaceFiles(root, replacement);
      this.#release();
    });
  }

  async abort(): Promise<void> {
    await this.#writing?.catch(() => {});
    this.#release();
  }

  readonly #scratchPath = (): string => (this.#staging as Staging).nextPath();

  #release(): void {
    this.#claims.release();
    this.#staging?.remove();
  }
}

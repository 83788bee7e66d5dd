import type { Owner, Ownership, OwnershipOptions, Title } from "@segmentstream/core";
import type { PipelineError } from "@segmentstream/errors";
import { forEachConcurrently } from "../../files/for-each-concurrently.js";
import { folded } from "../file-names.js";
import type { Layout } from "../layout.js";
import type { ExportStore, StoredFile } from "./export-store.js";
import { type Writer, writerFinder } from "./find-writer.js";
import { intactnessIn } from "./intactness.js";
import {
  formerInventoryName,
  INVENTORIES,
  type Inventory,
  type IsIntact,
  inventoryName,
  inventoryPrefix,
  inventoryText,
  ofOtherPartitions,
  readInventory,
  type Versions,
} from "./inventory.js";
import { localFileAt } from "./local-export-store.js";

export interface FileSet {
  readonly store: ExportStore;
  readonly layout: Layout;
  /** The partition, if the export has any. */
  readonly key: string | undefined;
  readonly ownership: Ownership;
  /** Whether the files also take the place of those that the export wrote below this root by another path. */
  readonly replacesOtherPaths?: boolean;
}

export interface NewFile {
  readonly scratchPath: string;
  readonly digest: string;
}

/** How the new files of one partition, or of the whole table, take the place of those that the export owns there. */
export class Replacement {
  /** By their names below the root. A file that another export owns, and that has the same bytes, is not among them. */
  readonly writes: Map<string, NewFile> = new Map();
  readonly obsolete: string[] = [];
  /** The stamp that each of those had when it was checked. Undefined if there was no file. */
  readonly stamps: Map<string, string | undefined> = new Map();
  /** What the inventory is to list. */
  readonly #versions = new Map<string, string[]>();
  /** Our inventory, and those that it takes the place of, by path. */
  readonly #inventories = new Map<string, Inventory>();
  readonly #isIntact: IsIntact;
  readonly #findWriter: ReturnType<typeof writerFinder>;

  private constructor(
    private readonly fileSet: FileSet,
    private readonly owner: Owner,
  ) {
    this.#isIntact = intactnessIn(fileSet.store, fileSet.ownership, (inventory) => this.#titleTo(inventory));
    this.#findWriter = writerFinder(fileSet.store, fileSet.key, this.#isIntact);
  }

  /** Throws `file_taken` if it would overwrite or delete what the export does not own. `files` maps names to scratch files. */
  static async plan(fileSet: FileSet, files: ReadonlyMap<string, string>): Promise<Replacement> {
    const replacement = new Replacement(
      fileSet,
      await fileSet.ownership.record(near(fileSet.store, fileSet.layout.root)),
    );
    await replacement.#readInventories();
    await forEachConcurrently(files, ([name, scratchPath]) => replacement.#planWrite(name, scratchPath));
    const listed = [...replacement.#inventories.values()].flatMap((inventory) => [...inventory.files.keys()]);
    await forEachConcurrently(new Set(listed.filter((name) => !files.has(name))), (name) =>
      replacement.#planRemoval(name),
    );
    return replacement;
  }

  /** At every point the inventory lists all that is ours, so the next run finishes what a crash began. */
  async saveInventory({ withObsolete }: { withObsolete: boolean }): Promise<void> {
    const { store, layout, key } = this.fileSet;
    const path = store.join(layout.root, `${INVENTORIES}/${inventoryName(this.owner, layout, key)}`);
    const files = new Map([...this.#versions].filter(([name]) => withObsolete || this.writes.has(name)));
    if (files.size > 0) await store.write(path, inventoryText(this.owner, files));
    else if (this.obsolete.length + this.#inventories.size > 0) await store.remove(path);
    for (const former of this.#inventories.keys()) if (former !== path) await store.remove(former);
  }

  /** Until the export has an inventory under its present name, it may have one from before a move or a rename. */
  async #readInventories(): Promise<void> {
    const { store, layout, key, replacesOtherPaths } = this.fileSet;
    const own = await readInventory(store, layout.root, inventoryName(this.owner, layout, key));
    if (own) return void this.#inventories.set(own.path, own);
    const [folder, isForeign] = [store.join(layout.root, INVENTORIES), ofOtherPartitions(key)];
    const others = replacesOtherPaths
      ? (await store.list(folder, "")).filter((name) => !isForeign(name))
      : await store.list(folder, inventoryPrefix(layout, key));
    const former = layout.slots.length > 0 ? [formerInventoryName(this.owner, layout, key)] : [];
    for (const name of [...others, ...former]) {
      const inventory = await readInventory(store, layout.root, name);
      if (inventory && (await this.#titleTo(inventory)) === "own") this.#inventories.set(inventory.path, inventory);
    }
  }

  async #planWrite(name: string, scratchPath: string): Promise<void> {
    const { store, layout } = this.fileSet;
    const [written, found] = [localFileAt(scratchPath) as StoredFile, await store.find(store.join(layout.root, name))];
    if (found && !(await this.#isListed(name, found)) && !(await this.#claim(name, found, written))) return;
    const digest = await written.digest();
    this.writes.set(name, { scratchPath, digest });
    this.stamps.set(name, found?.stamp);
    this.#versions.set(name, [digest, ...(store.isLocal ? [written.stamp] : []), ...(found ? [found.stamp] : [])]);
  }

  /** Whether a file that our inventory does not vouch for becomes ours. False if it is another's, with the same bytes. */
  async #claim(name: string, found: StoredFile, written: StoredFile): Promise<boolean> {
    const { store, layout, key, ownership } = this.fileSet;
    const path = store.join(layout.root, name);
    const isSame = async () => found.size === written.size && (await found.digest()) === (await written.digest());
    const writer = await this.#findWriter(path, found);
    if (writer?.isIntact) {
      const { inventory } = writer;
      if ((await this.#titleTo(inventory)) === "foreign") {
        if (await isSame()) return false;
        throw this.#refusal(path, writer);
      }
      // The rest of what it wrote to this path would otherwise stay beside the new files.
      if (inventory.path.startsWith(store.join(layout.root, `${INVENTORIES}/${inventoryPrefix(layout, key)}`)))
        this.#inventories.set(inventory.path, inventory);
      return true;
    }
    if (ownership.takeOver || (await isSame())) return true;
    // Format 1 kept no inventory for a path that names one file.
    const unrecorded = { kind: "file", modifiedAt: found.modifiedAt, isListed: false } as const;
    if (!writer && layout.slots.length === 0 && (await ownership.wroteUnrecorded(unrecorded))) return true;
    throw this.#refusal(path, writer);
  }

  async #planRemoval(name: string): Promise<void> {
    const { store, layout, ownership } = this.fileSet;
    const path = store.join(layout.root, name);
    const found = await store.find(path);
    if (!found) return;
    if (!(await this.#isListed(name, found))) {
      const writer = await this.#findWriter(path, found);
      // Another export has taken it over.
      if (writer?.isIntact) return;
      if (!ownership.takeOver) throw this.#refusal(path, writer, "It would now be deleted, as no row belongs in it.");
    }
    this.obsolete.push(name);
    this.stamps.set(name, found.stamp);
    this.#versions.set(name, [found.stamp]);
  }

  async #isListed(name: string, found: StoredFile): Promise<boolean> {
    for (const inventory of this.#inventories.values()) {
      const { files } = inventory;
      const listed = files.has(name) ? name : await this.#aliasIn(files, name, found);
      if (listed !== undefined && (await this.#isIntact(found, files.get(listed), inventory))) return true;
    }
    return false;
  }

  /** Where case is ignored, the file that was written as "de" is found as "DE". */
  async #aliasIn(files: ReadonlyMap<string, Versions>, name: string, found: StoredFile): Promise<string | undefined> {
    const { store, layout } = this.fileSet;
    const alias = store.isLocal ? foldedNamesOf(files).get(folded(name)) : undefined;
    return alias && (await store.find(store.join(layout.root, alias)))?.stamp === found.stamp ? alias : undefined;
  }

  #titleTo({ owner, root }: Inventory): Promise<Title> {
    return this.fileSet.ownership.titleTo(owner, near(this.fileSet.store, root));
  }

  #refusal(path: string, writer: Writer | undefined, more?: string): PipelineError {
    return this.fileSet.ownership.refusal({
      code: "file_taken",
      subject: { file: path, ...(writer && { owner: writer.inventory.owner.pipeline }) },
      message: [`${path} ${whatIsKnown(writer, this.fileSet)}.`, more].filter(Boolean).join(" "),
      instead: writer?.isIntact
        ? "Give the export a path of its own, which may have a parameter that differs between targets"
        : "Move it away, or give the export another path",
    });
  }
}

function whatIsKnown(writer: Writer | undefined, { layout, ownership }: FileSet): string {
  if (!writer && layout.slots.length > 0) return "exists, and no export wrote it";
  if (!writer)
    return "exists, and has no recorded owner. An earlier version may have written it, but nothing shows that it is as this export left it";
  const { owner } = writer.inventory;
  const who = ownership.describe(owner);
  if (writer.isIntact) return `belongs to ${who}`;
  return owner.warehouse
    ? `has been changed since it was written by ${who}`
    : `was written under an earlier version by ${who}, and may have been changed since`;
}

const near = ({ isLocal }: ExportStore, root: string): OwnershipOptions => (isLocal ? { folder: root } : {});

const foldedNames = new WeakMap<object, Map<string, string>>();

function foldedNamesOf(files: ReadonlyMap<string, Versions>): Map<string, string> {
  if (!foldedNames.has(files)) foldedNames.set(files, new Map([...files.keys()].map((name) => [folded(name), name])));
  return foldedNames.get(files) as Map<string, string>;
}

import { requireKnownFormat } from "@segmentstream/errors/internal";
import type { Json } from "@segmentstream/schema";

const VERSION = 1;

/** A file that a path matches now, wherever it is kept. */
export interface FoundFile {
  /** What it is known by from run to run. It begins with the list's folder. */
  readonly key: string;
  /** Cheap to learn, and never the same once the content has changed. Null if no such thing can be had. */
  readonly stamp: string | null;
  /** Stands for the content. */
  digest(): Promise<string>;
}

type Entry = {
  readonly stamp: string | null;
  /** Null if the file has rows in the table but must be read again. */
  readonly digest: string | null;
  /** Counts the runs that loaded something, up to the one that first read this content. Left out for the first. */
  readonly turn?: number;
  /** Present if it was read with other settings. */
  readonly isDue?: true;
  /** What its rows are marked with, where that is not its key. */
  readonly origin?: string;
};

type State = {
  readonly version: number;
  readonly folder: string;
  readonly settings: string;
  readonly files: Readonly<Record<string, Entry>>;
};

/** The files that an incremental source has loaded. It knows nothing of how they are found or read. */
export class FileList {
  readonly #entries: Map<string, Entry>;
  readonly #origins: Set<string>;
  readonly #formerFolder: string;
  readonly #turn: number;

  /** `folder` is the fixed part of the path. When `settings` differ from the stored ones, every file is read again. */
  constructor(
    state: Json | undefined,
    private readonly folder: string,
    private readonly settings: string,
  ) {
    const stored = readState(state);
    const isCurrent = stored?.settings === settings;
    const entries = Object.entries(stored?.files ?? {});
    this.#entries = new Map(entries.map(([key, entry]) => [key, isCurrent ? entry : { ...entry, isDue: true }]));
    this.#origins = new Set(entries.map(([key, { origin }]) => origin ?? key));
    this.#formerFolder = stored?.folder ?? folder;
    this.#turn = entries.reduce((next, [, { turn = 0 }]) => Math.max(next, turn + 1), 0);
  }

  /**
   * If the path has a new folder, decides whether it holds the same files. It does if at least half of those that have
   * the names of earlier ones have their content too.
   */
  async followMove(files: readonly FoundFile[]): Promise<void> {
    const [from, to] = [this.#formerFolder, this.folder];
    if (from === to) return;
    let balance: number | undefined;
    for (const file of files) {
      const digest = this.#entries.get(from + file.key.slice(to.length))?.digest;
      if (digest && !this.#entries.has(file.key))
        balance = (balance ?? 0) + (digest === (await file.digest()) ? 1 : -1);
    }
    if (balance === undefined || balance < 0) return;
    for (const [key, entry] of [...this.#entries]) {
      const moved = to + key.slice(from.length);
      if (!key.startsWith(from) || this.#entries.has(moved)) continue;
      this.#entries.delete(key);
      this.#entries.set(moved, { origin: key, ...entry });
    }
  }

  /** The files to read. Those that are only read again come first, in their former order, since in a merge the last wins. */
  async due<File extends FoundFile>(files: readonly File[]): Promise<File[]> {
    const due: { file: File; turn: number }[] = [];
    for (const file of files) {
      const { isDue, turn = 0 } = this.#entries.get(file.key) ?? {};
      if (!(await this.#isUnchanged(file))) due.push({ file, turn: this.#turn });
      else if (isDue) due.push({ file, turn });
    }
    return due.sort((one, other) => one.turn - other.turn).map(({ file }) => file);
  }

  async #isUnchanged(file: FoundFile): Promise<boolean> {
    const entry = this.#entries.get(file.key);
    if (!entry?.digest) return false;
    if (file.stamp !== null && file.stamp === entry.stamp) return true;
    if (entry.digest !== (await file.digest())) return false;
    this.#entries.set(file.key, { ...entry, stamp: file.stamp });
    return true;
  }

  /** What a file's rows are marked with: its key when first seen, unless a file that has moved away had that. */
  originOf({ key }: FoundFile): string {
    const entry = this.#entries.get(key);
    if (entry) return entry.origin ?? key;
    let origin = key;
    for (let count = 2; this.#origins.has(origin); count++) origin = `${key} (${count})`;
    return origin;
  }

  /** Notes that a file's rows are loaded. Without a `digest`, it will be read again. */
  record(file: FoundFile, digest: string | null): void {
    const origin = this.originOf(file);
    this.#origins.add(origin);
    const before = this.#entries.get(file.key);
    const turn = digest !== null && digest === before?.digest ? before.turn : this.#turn;
    this.#entries.set(file.key, {
      stamp: file.stamp,
      digest,
      ...(turn && { turn }),
      ...(origin !== file.key && { origin }),
    });
  }

  state(): Json {
    const { folder, settings } = this;
    return { version: VERSION, folder, settings, files: Object.fromEntries(this.#entries) } satisfies State;
  }
}

function readState(state: Json | undefined): State | undefined {
  const stored = state as Partial<State> | null | undefined;
  requireKnownFormat("Its list of loaded files", stored?.version, VERSION);
  // Any other state is a cursor's or another reader's.
  return stored?.version === VERSION && stored.files ? (stored as State) : undefined;
}

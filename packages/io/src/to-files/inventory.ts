import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { PipelineError } from "@segmentstream/schema";
import { requireKnownFormat } from "@segmentstream/schema/internal";
import { digest } from "./file-names.js";
import type { Layout } from "./layout.js";

const FOLDER = ".segmentstream-exports";
const FORMAT = 1;

/** The name below the root of the list of an export's files, for one day or for the whole table. */
export const inventoryName = (owner: string, { segments, slots }: Layout, day: string | undefined): string =>
  `${FOLDER}/${digest([owner, segments, slots])}${day ? `-${day}` : ""}`;

export const inventoryText = (owner: string, files: readonly string[]): string =>
  JSON.stringify({ format: FORMAT, owner, files });

/** The files that an inventory lists. `path` is where its text came from. */
export function listedIn(text: string, path: string): string[] {
  const { format, files } = parsed(text) ?? {};
  if (format === FORMAT && Array.isArray(files) && files.every(staysInside)) return files;
  requireKnownFormat(`${path}, which lists the export's files,`, format, FORMAT, { file: path });
  throw new PipelineError({
    code: "unwritable_file",
    subject: { file: path },
    message: `${path}, which lists the export's files, is damaged.`,
    remedy: "Remove it and the export's files, and run it again.",
  });
}

/**
 * The list of the files that an export has written below its root. It lies beside them, so that it outlives the
 * warehouse and the state folder.
 */
export class Inventory {
  readonly #path: string;

  constructor(
    private readonly owner: string,
    layout: Layout,
    day: string | undefined,
  ) {
    this.#path = join(layout.root, inventoryName(owner, layout, day));
  }

  read(): string[] {
    return existsSync(this.#path) ? listedIn(readFileSync(this.#path, "utf8"), this.#path) : [];
  }

  write(files: readonly string[], scratchPath: string): void {
    if (files.length === 0) {
      rmSync(this.#path, { force: true });
      return;
    }
    mkdirSync(dirname(this.#path), { recursive: true });
    writeFileSync(scratchPath, inventoryText(this.owner, files), { flush: true });
    renameSync(scratchPath, this.#path);
  }
}

function parsed(text: string): { format?: unknown; files?: unknown } | undefined {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

const staysInside = (name: unknown): boolean => typeof name === "string" && !/(^|[\\/])\.{0,2}([\\/]|$)/.test(name);

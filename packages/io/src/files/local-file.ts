import type { FileFormat } from "./options.js";

/** A file on this machine, or the copy there of one that is kept elsewhere. */
export interface LocalFile {
  /** Absolute. */
  readonly path: string;
  /** What messages call it. Its extension gives the format. */
  readonly name: string;
  /** In bytes. */
  readonly size: number;
}

const FORMATS = new Map<string, FileFormat>([
  ["csv", "csv"],
  ["tsv", "csv"],
  ["psv", "csv"],
  ["txt", "csv"],
  ["json", "json"],
  ["jsonl", "jsonl"],
  ["ndjson", "jsonl"],
  ["parquet", "parquet"],
]);

export function formatOf({ name }: LocalFile): FileFormat | undefined {
  return FORMATS.get(/\.(\w+?)(?:\.gz)?$/.exec(name.toLowerCase())?.[1] ?? "");
}

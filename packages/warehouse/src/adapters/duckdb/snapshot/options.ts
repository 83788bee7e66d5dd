import { PipelineError, preview } from "@segmentstream/errors";
import { isRecord } from "@segmentstream/schema/internal";

export interface SnapshotOptions {
  /** Relative to the working directory. */
  readonly path: string;
  /** The tiers to copy, or other SQL schemas that tables are in. Default: all. */
  readonly tiers?: readonly string[] | undefined;
}

const isText = (value: unknown): boolean => typeof value === "string" && value !== "";

export function snapshotOptionsOf(given: unknown): SnapshotOptions {
  const options = typeof given === "string" ? { path: given } : given;
  const { path, tiers, ...others } = isRecord(options) ? options : ({} as Record<string, unknown>);
  const hasTiers = tiers === undefined || (Array.isArray(tiers) && tiers.length > 0 && tiers.every(isText));
  if (isText(path) && path !== ":memory:" && hasTiers && Object.keys(others).length === 0)
    return options as SnapshotOptions;
  throw new PipelineError({
    code: "invalid_warehouse",
    message: `The snapshot of a DuckDB warehouse cannot be ${preview(given)}.`,
    remedy: 'Give a file, such as "bi.duckdb", or { path: "bi.duckdb", tiers: ["gold"] }.',
  });
}

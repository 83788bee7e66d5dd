import { PipelineError, preview } from "@segmentstream/errors";

/** What every warehouse can be told. */
export interface WarehouseOptions {
  /** Goes before each SQL schema, so that several people can share a database: `"dev"` gives `dev_bronze`. */
  readonly prefix?: string | undefined;
}

export function prefixOf({ prefix = "" }: WarehouseOptions): string {
  if (typeof prefix === "string" && /^[\w-]{0,40}$/.test(prefix)) return prefix.toLowerCase().replace(/[^_]$/, "$&_");
  throw new PipelineError({
    code: "invalid_warehouse",
    message: `${preview(prefix)} cannot be a prefix of SQL schemas.`,
    remedy: "Use up to 40 ASCII letters, digits, underscores and hyphens.",
  });
}

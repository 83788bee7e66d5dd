import { PipelineError } from "@segmentstream/errors";
import { type Leasable, leaseLabel } from "../contract/lease.js";

export const leaseLost = (item: Leasable): PipelineError =>
  new PipelineError({
    code: "lease_lost",
    subject: typeof item === "string" ? {} : { table: leaseLabel(item) },
    message: `This run does not hold the lease on ${leaseLabel(item)}, so it published nothing.`,
    remedy: "Run it again.",
  });

export const unknownTable = (table: string, cause: unknown): PipelineError =>
  new PipelineError({
    code: "unknown_table",
    subject: { table },
    message: `The table "${table}" does not exist.`,
    remedy: "Name a table as tier.asset, such as bronze.orders, and run the asset first.",
    cause,
  });

export const notASelect = (): PipelineError =>
  new PipelineError({
    code: "read_only",
    message: "This SQL is read-only: only a SELECT can run.",
    remedy: "Change tables by running the pipeline.",
  });

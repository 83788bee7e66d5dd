import type { DestinationContext, Owner } from "@segmentstream/core";
import { PipelineError } from "@segmentstream/errors";
import { claimTable } from "../options/table-owner.js";
import type { Found, Job } from "./script.js";

/** Throws unless an export with no `mode` may replace what was found. Gives the record to store, if that changes. */
export async function claim(
  { keepsState, table, exists, owner }: Found,
  { destination, dataset }: Job,
  context: DestinationContext,
): Promise<Owner | undefined> {
  const label = `${dataset}.${table} in dlt's ${destination}`;
  if (!keepsState) {
    // A take-over would be forgotten, and so be needed at every run.
    throw new PipelineError({
      code: "unsupported",
      subject: { table: label },
      message: `Nothing can record who owns the table ${label}: the destination keeps no pipeline state, or restore_from_destination is off.`,
      remedy: 'Write out mode: "replace" to replace whatever has that name. Nothing was exported.',
    });
  }
  if (exists === false) return context.ownership.record();
  const existing = { label, owner: owner ?? undefined, mayBeUnmarked: true, isAssumed: exists === null };
  return claimTable(existing, undefined, context);
}

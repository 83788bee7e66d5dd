import { PipelineError, type Problem } from "@segmentstream/errors";
import type { Schema } from "@segmentstream/schema";
import type { Claim } from "../contract/change.js";
import { tableLabel } from "../contract/ledger.js";
import type { Head } from "../metadata/summaries.js";

/** A table or view that exists. */
export interface Found {
  readonly kind: "table" | "view";
  /** Undefined if no pipeline made it. */
  readonly head: (Pick<Head, "schema" | "pipeline" | "isPending"> & Partial<Pick<Head, "kind">>) | undefined;
  /** The names of its columns, where they are known. */
  readonly columns?: readonly string[] | undefined;
}

/** What an asset may not overwrite or delete. */
export interface Obstacle extends Pick<Problem, "code" | "subject"> {
  /** Says what is in the way, and who owns it. */
  readonly message: string;
  /** How to leave it alone, as a sentence without its full stop. */
  readonly instead: string;
}

/** The refusal to overwrite or delete anything that an asset does not own. */
export const notOwned = (asset: string, { instead, ...obstacle }: Obstacle, flags = "--take-over"): PipelineError =>
  new PipelineError({
    ...obstacle,
    remedy: `${instead}. Or make "${asset}" its owner, by running that once with ${flags}.`,
  });

/** Throws `name_taken` unless the table is absent, is the claiming pipeline's own, or is being taken over. */
export function requireOwner(claim: Claim & { readonly schema?: Schema | undefined }, found: Found | undefined): void {
  if (!found || claim.takeOver) return;
  const { kind, head, columns = [] } = found;
  const table = tableLabel(claim.table);
  if (head?.pipeline !== claim.pipeline) {
    throw notOwned(claim.asset, {
      code: "name_taken",
      subject: { table, ...(head && { owner: head.pipeline }) },
      message: `The ${kind} ${table} ${head ? `belongs to pipeline "${head.pipeline}"` : "exists, and no pipeline made it"}.`,
      instead: "Give the asset another name with table(), or declare it with external() to only read it",
    });
  }
  // A pending entry has what was to come, and the table may still be as it was.
  if (head.isPending) return;
  // The ledger does not see a table being dropped and made again.
  const column = columns.find((name) => !Object.hasOwn({ ...head.schema, ...claim.schema }, name));
  if (head.kind && head.kind !== kind) {
    const message = `The pipeline made ${table} as a ${head.kind}, and something else has replaced that with a ${kind}.`;
    const instead = `Rename that ${kind}, or give the asset another name with table()`;
    throw notOwned(
      claim.asset,
      { code: "name_taken", subject: { table }, message, instead },
      "--take-over --full-refresh",
    );
  }
  if (column === undefined) return;
  const obstacle = {
    code: "name_taken",
    subject: { table, column },
    message: `The ${kind} ${table} has a column "${column}" that the pipeline did not give it, so something else has altered or replaced it.`,
    instead: "Move that column elsewhere, or give the asset another name with table()",
  };
  throw notOwned(claim.asset, obstacle, "--take-over --full-refresh");
}

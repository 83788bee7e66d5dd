import type { Problem } from "@segmentstream/errors";
import { compareSchemas, type Schema } from "@segmentstream/schema";
import { asDeclared } from "@segmentstream/schema/internal";
import type { Change } from "../../contract/change.js";
import type { Dialect } from "../../contract/dialect.js";
import { describeLayout, type Shape, tableLabel } from "../../contract/ledger.js";
import { inSlice } from "../slice.js";
import type { Target } from "../targets.js";
import { losesValue } from "./lost-values.js";

/** What becomes of the table itself, before its rows are exchanged. */
export type TablePlan =
  | { readonly action: "keep" }
  | {
      readonly action: "migrate";
      /** What to do instead if `sql` finds a row, which has a value that would be lost. */
      readonly unless?: { readonly sql: string; readonly plan: Replacement };
    }
  | Replacement;

interface Replacement {
  /** It is built anew, and keeps none of its rows. */
  readonly action: "replace";
  /** Refuses the change if `sql` finds a row, which the change was meant to keep. */
  readonly refusal?: { readonly sql: string; readonly problem: Problem };
}

export const isWhole = ({ mode, range, scope }: Change): boolean => mode.kind === "replace" && !range && !scope;

export function planTable(dialect: Dialect, { change, relation, head, hasShape }: Target): TablePlan {
  if (relation?.kind !== "table" || isWhole(change) || change.rebuilds) return { action: "replace" };
  if (hasShape) return { action: "keep" };
  const replacing = (obstacle: string) => planReplacement(dialect, change, head, obstacle);
  if (!head) return replacing("the pipeline did not create it");
  const [before, now] = [head, change].map((shape) => describeLayout(shape) || "unpartitioned");
  if (before !== now) return replacing(`it was ${before} and is now ${now}`);

  const lossyFrom = (schema: Schema) => compareSchemas(schema, change.schema).filter(({ lossless }) => !lossless);
  // A column that is marked as unknown is blamed only if no other can be.
  const marked = lossyFrom(head.schema);
  const lossy = marked.length > 0 ? marked : lossyFrom(asDeclared(head.schema));
  const replacement = replacing(lossy.map(({ description }) => description).join(", and "));
  if (lossy.some(({ kind }) => kind !== "retyped")) return replacement;
  const isLost = losesValue(dialect, head.schema, change);
  if (isLost === undefined) return { action: "migrate" };
  const sql = `select 1 from ${dialect.table(change.table)} as _ss_old where ${isLost} limit 1`;
  return { action: "migrate", unless: { sql, plan: replacement } };
}

function planReplacement(dialect: Dialect, change: Change, head: Shape | undefined, obstacle: string): Replacement {
  const sliced = [change.range?.column, change.scope?.column].filter((column) => column !== undefined);
  const canTell =
    change.mode.kind === "replace" &&
    sliced.every((column) => head?.schema[column]?.kind === change.schema[column]?.kind);
  const sql = `select 1 from ${dialect.table(change.table)} ${canTell ? `where (${inSlice(dialect, change)}) is not true` : ""} limit 1`;
  const problem = {
    code: head ? "incompatible_schema" : "name_taken",
    subject: { table: tableLabel(change.table) },
    message: `${tableLabel(change.table)} has rows that this step would keep, but ${obstacle}.`,
    remedy: head
      ? "Undo the change, or build the table anew with --full-refresh. Nothing was changed."
      : "Give the asset another table(), or discard those rows with --take-over --full-refresh --yes. Nothing was changed.",
  };
  return { action: "replace", refusal: { sql, problem } };
}

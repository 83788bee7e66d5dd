import { describeKeys } from "@segmentstream/partitions/internal";
import { plural } from "@segmentstream/schema/internal";
import type { LedgerEntry } from "@segmentstream/warehouse";
import { scopeKey } from "@segmentstream/warehouse/internal";
import { isOwnTable, labelOf, type OwnTable } from "../../define/definitions.js";
import { UsageError } from "../../errors.js";
import type { Published } from "../freshness/published.js";
import type { Project } from "../project.js";
import { HISTORY, keepingIn, keepsRows, writeModeOf } from "../tables.js";
import type { Work } from "./work.js";

/** The columns by which the swap can tell whether every old row was rebuilt, where the plan cannot. */
export function identityOf(table: OwnTable): readonly string[] | undefined {
  const mode = writeModeOf(table);
  const each = table.kind === "source" && table.each ? [table.each.column] : [];
  if (mode.kind === "merge") return [...mode.key, ...each];
  return mode.kind === "replaceBy" ? [...mode.columns, ...each] : undefined;
}

/** Throws if a full refresh is known to discard rows that it will not rebuild. */
export function requireNothingLost(
  project: Project,
  work: Work,
  published: Published,
  foreign: ReadonlySet<string>,
): void {
  const losses = [...work].flatMap(([name, chores]) => {
    const table = project.graph.asset(name);
    if (!isOwnTable(table) || chores.size === 0) return [];
    if (foreign.has(name))
      return keepsRows(table) ? `${labelOf(table)} would lose a table that the pipeline did not create.` : [];
    if (!keepsRows(table)) return [];
    const { kind } = writeModeOf(table);
    const scopes = project.scopesOf(table)?.map(scopeKey);
    // What an earlier write mode gathered, and the swap could not tell was missing.
    const isBeyondSwap = (before: string) =>
      before === HISTORY || (before !== "" && !table.partition && !identityOf(table));
    const isRebuilt = ({ key, scope, fingerprint }: LedgerEntry) =>
      !isBeyondSwap(keepingIn(fingerprint)) &&
      kind !== "append" &&
      kind !== "history" &&
      (chores.has(key) || !table.partition) &&
      (scope === "" || (scopes?.includes(scope) ?? true));
    const lost = published
      .keysOf(name)
      .sort()
      .flatMap((key) => published.entriesAt(name, key).filter((entry) => entry.rows > 0 && !isRebuilt(entry)));
    if (lost.length === 0) return [];
    const days = [...new Set(lost.map((entry) => entry.key).filter(Boolean))];
    const rows = plural(
      lost.reduce((sum, entry) => sum + entry.rows, 0),
      "row",
    );
    return `${labelOf(table)} would lose ${rows}${days.length > 0 ? ` of ${describeKeys(days)}` : ""}.`;
  });
  if (losses.length === 0) return;
  throw new UsageError({
    code: "would_discard",
    message: `A full refresh discards rows that it does not rebuild. ${losses.join(" ")}`,
    remedy:
      "Add --yes to discard them, or leave those assets out. For a daily table, selecting every day that has rows will do. Nothing was changed.",
  });
}

// An outage, a revoked permission and expired retention all look like an answer with no rows.

import { PipelineError, plural } from "@segmentstream/errors";
import type { Staged } from "@segmentstream/warehouse";
import { scopeKey, WHOLE_TABLE } from "@segmentstream/warehouse/internal";
import type { SourceDefinition } from "../../define/definitions.js";
import { inPartitions } from "../../plan/partitions.js";
import { isAnew } from "../../plan/steps/step.js";
import { writeModeOf } from "../../plan/tables.js";
import { collect } from "../read-table.js";
import type { StepContext } from "../step/step-context.js";

/** What is known of a commit once its rows are staged. */
export interface Answer {
  /** Whether the source has no more to give in this step. */
  readonly isLast: boolean;
  /** Whether a merge was told to keep none of the table's rows. */
  readonly replacesAll: boolean;
  /** Whether the source has called `clear`. */
  readonly isCleared: boolean;
  readonly deadLetters: number;
}

export type EmptyGuard = (staged: Staged, answer: Answer) => void;

/** Gives the function that throws if a commit would replace rows with none. Undefined if the source may do that. */
export async function guardEmptyAnswer(
  source: SourceDefinition,
  context: StepContext,
): Promise<EmptyGuard | undefined> {
  const { project, published, step, keys = [WHOLE_TABLE] } = context;
  const isBelieved = source.allowEmpty || ("reader" in source.body && source.body.reader.allowEmpty);
  if (context.allowEmpty || (isBelieved && !source.deadLetters)) return undefined;
  const scope = scopeKey(project.scopeOf(source, step.each));
  const entriesOf = (key: string) =>
    (key === WHOLE_TABLE ? published.keysOf(source.name) : [key])
      .flatMap((each) => published.entriesAt(source.name, each))
      .filter((entry) => scope === "" || entry.scope === scope);
  const unrecorded = scope === "" ? undefined : await unrecordedRows(source, context, scope);
  const rowsAt = (key: string) => unrecorded?.get(key) ?? entriesOf(key).reduce((sum, { rows }) => sum + rows, 0);
  const { kind } = writeModeOf(source);

  return (staged, { isLast, replacesAll, isCleared, deadLetters }) => {
    // Records that did not fit show that the origin is not empty.
    if ((isBelieved || isCleared) && (deadLetters === 0 || staged.rows > 0)) return;
    // A draft of a table that gathers rows is whole only with its last commit.
    if (isAnew(step) ? !isLast : kind === "append" || (kind === "merge" && !replacesAll)) return;
    const isEmptied = (key: string) => {
      const after = staged.contents.get(key);
      if (kind !== "history" || isAnew(step)) return after?.rows === 0;
      return staged.rows === 0 && !entriesOf(key).some(({ version }) => version === after?.version);
    };
    const emptied = keys.filter((key) => isEmptied(key) && rowsAt(key) > 0);
    if (emptied.length === 0) return;
    const rows = emptied.reduce((sum, key) => sum + rowsAt(key), 0);
    const partition = source.partition && project.graph.describeKeys(source, emptied);
    const loss =
      kind === "history" ? "close every key of its history" : `delete the ${plural(rows, "row")} that it had`;
    throw new PipelineError({
      code: "empty_source",
      subject: partition ? { partition } : {},
      message: `It gave no rows${partition ? ` for ${partition}` : ""}${deadLetters > 0 ? ` but ${plural(deadLetters, "record")} that did not fit` : ""}, which would ${loss}.`,
      remedy:
        deadLetters > 0 && staged.rows === 0
          ? "Correct the schema or the data. To set them all aside, run once with --allow-empty. The table was not changed."
          : "Check its origin. If it is really empty, run once with --allow-empty, or add allowEmpty() to the source. The table was not changed.",
    });
  };
}

/** Rows that were loaded before a source had `each` are in no entry of their value's, so they are counted. */
async function unrecordedRows(
  source: SourceDefinition,
  { project, handle, published, step, keys, signal }: StepContext,
  scope: string,
): Promise<Map<string, number>> {
  const { dialect } = project;
  const { column, value } = project.scopeOf(source, step.each) as NonNullable<ReturnType<typeof project.scopeOf>>;
  const counts = new Map<string, number>();
  if (published.schemaOf(source.name)?.[column]?.kind !== source.schema[column]?.kind) return counts;
  for (const key of keys ?? [WHOLE_TABLE]) {
    const scopes = published.entriesAt(source.name, key).map((entry) => entry.scope);
    // A partition is not asked about for each of its new values.
    if (scopes.includes(scope) || (keys ? !scopes.includes("") : scopes.length === 0)) continue;
    const inKey = keys ? `and ${inPartitions(dialect, source, [key])}` : "";
    const sql = `select count(*) as _ss_rows from ${dialect.table(project.tableOf(source))}
      where ${dialect.identifier(column)} = ${dialect.literal(value)} ${inKey}`;
    counts.set(key, Number((await collect(handle.query(sql, { signal })))[0]?._ss_rows));
  }
  return counts;
}

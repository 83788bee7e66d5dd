import { plural } from "@segmentstream/errors";
import { type ColumnType, exactRow, exactValue, Misfit } from "@segmentstream/schema";
import { nullTextReplacer } from "@segmentstream/schema/internal";
import type { DeadLetter, Scope, Stage, WriteMode } from "@segmentstream/warehouse";
import { WHOLE_TABLE } from "@segmentstream/warehouse/internal";
import type { SourceDefinition } from "../../define/definitions.js";
import { typedLiteral } from "../../plan/bound-values.js";
import { daysOf, ORIGIN, tracksOrigins } from "../../plan/tables.js";
import { collect } from "../read-table.js";
import { publishTable } from "../step/publish-table.js";
import { requireInputs } from "../step/require-input.js";
import type { StepContext } from "../step/step-context.js";
import { callUserCode, runInStep } from "../step/user-code.js";
import { rowOf } from "./dead-letter-buffer.js";
import { dayOf, deadLetterKeyOf } from "./dead-letter-values.js";

type Row = Record<string, unknown>;

/** The dead letters of one day and scope that leave the list: as rows, or because a newer row has taken their place. */
interface Bundle {
  readonly key: string;
  readonly scope: string;
  readonly loads: { readonly deadLetter: DeadLetter; readonly row: Row }[];
  readonly drops: DeadLetter[];
}

/** Loads the dead letters that now fit. Each leaves the list in the commit that adds its row, so it is loaded once. */
export async function replayDeadLetters(source: SourceDefinition, context: StepContext): Promise<void> {
  const { project, handle, published, log, tally } = context;
  const deadLetters = await handle.deadLetters(project.tableOf(source));
  const rows = await reread(source, deadLetters, context);
  const bundles = new Map<string, Bundle>();
  const bundleAt = (key: string, scope: string) => {
    const bundle = bundles.get(key + scope) ?? { key, scope, loads: [], drops: [] };
    bundles.set(key + scope, bundle);
    return bundle;
  };

  // Newest first, so that a record that loads takes the place of older ones with its key.
  const loadedKeys = new Set<string>();
  for (const [index, deadLetter] of [...deadLetters.entries()].reverse()) {
    const row = rows[index];
    const key = source.write?.kind === "merge" ? (deadLetter.key ?? deadLetterKeyOf(source, row)) : null;
    if (deadLetter.superseded || (key !== null && loadedKeys.has(deadLetter.scope + key))) {
      bundleAt(WHOLE_TABLE, deadLetter.scope).drops.push(deadLetter);
      continue;
    }
    const day = source.partition ? dayOf(source, row) : WHOLE_TABLE;
    const scope = scopeOf(source, deadLetter.scope);
    if (
      !row ||
      day === undefined ||
      (source.write?.kind === "merge" && key === null) ||
      (scope && row[scope.column] !== scope.value)
    )
      continue;
    // Its day has not been built, and building it will bring the row.
    if (source.partition && published.entriesAt(source.name, day).length === 0) continue;
    if (await isOvertaken(source, deadLetter, row, day, context))
      bundleAt(day, deadLetter.scope).drops.push(deadLetter);
    else bundleAt(day, deadLetter.scope).loads.unshift({ deadLetter, row });
    if (key !== null) loadedKeys.add(deadLetter.scope + key);
  }

  if (bundles.size > 0) await requireInputs({ ...source, inputs: [] }, context);
  tally.deadLetters = deadLetters.length;
  for (const bundle of bundles.values()) {
    await commitBundle(source, bundle, context);
    tally.deadLetters -= bundle.loads.length + bundle.drops.length;
  }
  const dropped = [...bundles.values()].reduce((sum, { drops }) => sum + drops.length, 0);
  if (dropped > 0) log(`Dropped ${plural(dropped, "letter")} whose place another row has taken.`);
}

/** The row that each dead letter gives today, if it fits. */
async function reread(
  source: SourceDefinition,
  deadLetters: readonly DeadLetter[],
  context: StepContext,
): Promise<(Row | undefined)[]> {
  const { body, schema, nulls = [] } = source;
  const { params, log, signal } = context;
  const ofReader = deadLetters.filter((deadLetter) => !rowOf(deadLetter));
  const records = ofReader.map(({ raw, origin, hint }) => ({ raw, origin, hint: hint ?? undefined }));
  const canReread = "reader" in body && !source.shape && records.length > 0;
  const again = canReread
    ? await runInStep(
        context,
        callUserCode(context, () => body.reader.reread?.(records, { schema, nulls, params, log, signal })),
      )
    : undefined;
  const rereadRows = new Map(ofReader.map((deadLetter, index) => [deadLetter, again?.[index]]));
  const withNulls = nullTextReplacer(schema, nulls);
  return deadLetters.map((deadLetter) => {
    try {
      const row = rereadRows.has(deadLetter) ? rereadRows.get(deadLetter) : rowOf(deadLetter)?.row;
      return exactRow(schema, withNulls(row));
    } catch (error) {
      if (error instanceof Misfit) return undefined;
      throw error;
    }
  });
}

function scopeOf({ schema }: SourceDefinition, scopeKey: string): Scope | undefined {
  const [column, text] = scopeKey === "" ? [] : (JSON.parse(scopeKey) as [string, string]);
  const type = column === undefined ? undefined : schema[column];
  return type && { column: column as string, value: exactValue(type, text) as Scope["value"] };
}

/** Whether a newer row may stand where this one would go, which its dead letter could not tell when it was written. */
async function isOvertaken(
  source: SourceDefinition,
  deadLetter: DeadLetter,
  row: Row,
  day: string,
  { project, handle, published, signal }: StepContext,
): Promise<boolean> {
  if (source.partition) {
    const entries = published.entriesAt(source.name, day).filter(({ scope }) => scope === deadLetter.scope);
    return (
      deadLetter.partition !== "" &&
      deadLetter.partition !== day &&
      !entries.some(({ commitId }) => commitId.startsWith(`${deadLetter.runId}/`))
    );
  }
  if (source.write?.kind !== "merge" || deadLetter.key !== null) return false;
  const { dialect } = project;
  // As text, since the key's type may be the very thing that has changed.
  const asText = (sql: string) => dialect.cast(sql, { kind: "string", nullable: true });
  const same = [...source.write.key, ...(source.each ? [source.each.column] : [])].map(
    (name) =>
      `${asText(dialect.identifier(name))} = ${asText(typedLiteral(dialect, row[name], source.schema[name] as ColumnType))}`,
  );
  const found = await collect(
    handle.query(`select 1 from ${dialect.table(project.tableOf(source))} where ${same.join(" and ")} limit 1`, {
      signal,
    }),
  );
  return found.length > 0;
}

/** A replay is no rebuild, so the partition stays as stale or as fresh as it was. */
async function commitBundle(
  source: SourceDefinition,
  { key, scope, loads, drops }: Bundle,
  context: StepContext,
): Promise<void> {
  const entry = context.published.entriesAt(source.name, key).find((each) => each.scope === scope);
  const mode: WriteMode = source.write?.kind === "merge" ? source.write : { kind: "append" };
  const resolve = [...loads.map(({ deadLetter }) => deadLetter.id), ...drops.map(({ id }) => id)];
  const originOf = ({ key: values }: DeadLetter) =>
    tracksOrigins(source) ? { [ORIGIN]: JSON.parse(values ?? "[null]")[0] } : {};
  const keys = source.partition ? [key] : undefined;
  await publishTable(
    source,
    { ...context, keys },
    {
      commitId: `${context.commitId}/${resolve[0]}`,
      fingerprint: entry?.fingerprint ?? { digest: "" },
      inputs: () => ({ inputs: entry?.inputs ?? {}, params: entry?.params ?? {}, finished: entry?.finished ?? false }),
      mode,
      days: keys && daysOf(source, keys),
      scope: scopeOf(source, scope),
      stage: (stage: Stage) =>
        stage.write({ rows: loads.map(({ deadLetter, row }) => ({ ...row, ...originOf(deadLetter) })) }),
      deadLetters: () => ({ add: [], resolve }),
    },
  );
}

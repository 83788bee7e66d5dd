import { PipelineError } from "@segmentstream/errors";
import { describeKeys } from "@segmentstream/partitions/internal";
import { compareSchemas } from "@segmentstream/schema";
import { scopeKey, tableLabel } from "@segmentstream/warehouse/internal";
import { type AssetDefinition, isTable, labelOf, type TableDefinition } from "../../define/definitions.js";
import { inContext } from "../../errors.js";
import { layoutOf } from "../../plan/tables.js";
import { requireOwnTable } from "../ownership/require-own-table.js";
import type { RunContext, StepContext } from "./step-context.js";

/** Throws unless everything that a step reads has been built: a day that never was must not pass for an empty one. */
export async function requireInputs(asset: AssetDefinition, context: StepContext): Promise<void> {
  const { project, published, keys, startedAt } = context;
  const { graph } = project;
  for (const edge of graph.edgesOf(asset)) {
    const input = graph.asset(edge.asset);
    if (edge.role === "after" || !isTable(input) || context.leaders?.has(input.name)) continue;
    // Only its writer's ledger can tell that an external lacks a day.
    const isRecorded =
      input.kind !== "external" ||
      (input.watermark === undefined && published.layoutOf(input.name) === layoutOf(input));
    if (keys && edge.byKey && edge.role === "input" && isRecorded) {
      const calendar = graph.calendarOf(input);
      const scopes = project.scopesOf(input)?.map(scopeKey) ?? [""];
      const isDue = (key: string) => keys.includes(key) || (calendar?.window(key).end as Date) <= startedAt;
      const isBuilt = (key: string, scope: string) =>
        published.entriesAt(input.name, key).some((entry) => !scope || !entry.scope || entry.scope === scope);
      const missing = graph
        .keysRead(edge, keys)
        .filter((key) => !scopes.every((scope) => isBuilt(key, scope)) && isDue(key));
      if (missing.length > 0 && input.kind !== "external" && !project.elsewhere.has(input.name))
        await requireOwnTable(context, input);
      if (missing.length > 0) throw missingDays(input, missing);
    }
    await requireReadable(context, input);
    const lacked =
      asset.inputModes.get(input.name)?.complete && input.kind !== "external" && graph.calendarOf(input)
        ? context.freshness.missingDays(input)
        : [];
    if (lacked.length > 0) throw missingDays(input, lacked);
  }
}

function missingDays(input: TableDefinition, days: readonly string[]): PipelineError {
  return new PipelineError({
    code: "missing_input",
    subject: { input: input.name, partition: days[0] },
    message: `${labelOf(input)} has not been built for ${describeKeys(days)}.`,
    remedy: `Build those days of "${input.name}" first: --stale does, and so does --with-upstream on the same calendar.`,
  });
}

/** Throws unless the table is there to be read with its declared columns. */
export async function requireReadable(
  { project, handle, published }: Pick<RunContext, "project" | "handle" | "published">,
  asset: TableDefinition,
): Promise<void> {
  const table = project.tableOf(asset);
  const subject = { input: asset.name, table: tableLabel(table) };
  const isExternal = asset.kind === "external";
  const rebuild = `Run "${asset.name}" first, or select it along with what reads it.`;
  const elsewhere = project.elsewhere.get(asset.name);
  if (!elsewhere && !(await handle.has(table))) {
    throw new PipelineError({
      code: "missing_input",
      subject,
      message: `${labelOf(asset)} ${isExternal ? "does not exist" : "has not been built"}: there is no table ${subject.table}.`,
      remedy: isExternal
        ? `Create the table${table.name.startsWith("events_") ? " (segmentstream events flush makes a stream's)" : ""}, or correct the external's tier() or table().`
        : rebuild,
    });
  }
  if (!isExternal && !elsewhere) await requireOwnTable({ project, handle, published }, asset);
  const stored = isExternal ? undefined : published.schemaOf(asset.name);
  if (stored) {
    const change = compareSchemas(stored, asset.schema).find(({ kind }) => kind === "added" || kind === "retyped");
    if (!change) return;
    const message = `${labelOf(asset)} was built before its ${change.description}.`;
    throw new PipelineError({
      code: "outdated_input",
      subject: { ...subject, column: change.column },
      message,
      remedy: rebuild,
    });
  }
  try {
    const probe = `select * from ${elsewhere ?? project.dialect.table(table)} limit 0`;
    for await (const _ of handle.query(probe, { schema: asset.schema }));
  } catch (error) {
    throw PipelineError.is(error) ? inContext(error, `${labelOf(asset)} (${subject.table})`, subject) : error;
  }
}

/** A model trusts its inputs' types, and nothing has held an external to its `notNull()`. */
export async function requireNoNulls(
  asset: AssetDefinition,
  { project, handle, keys, signal }: StepContext,
): Promise<void> {
  for (const { name, sql } of project.inputsOf(asset, keys)) {
    const input = project.graph.table(name);
    const strict =
      input.kind === "external" ? Object.keys(input.schema).filter((column) => !input.schema[column]?.nullable) : [];
    if (strict.length === 0) continue;
    const hasNull = strict.map((column) => `${project.dialect.identifier(column)} is null`).join(" or ");
    try {
      for await (const _ of handle.query(`select * from (${sql}) as _ss_input where ${hasNull} limit 1`, {
        schema: input.schema,
        signal,
      }));
    } catch (error) {
      throw PipelineError.is(error) ? inContext(error, labelOf(input), { input: name }) : error;
    }
  }
}

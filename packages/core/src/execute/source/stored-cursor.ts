import { preview } from "@segmentstream/errors";
import type { Json } from "@segmentstream/schema";
import type { Dialect } from "@segmentstream/warehouse";
import type { SourceDefinition } from "../../define/definitions.js";
import { typedLiteral } from "../../plan/bound-values.js";
import { isAnew } from "../../plan/steps/step.js";
import { collect } from "../read-table.js";
import type { StepContext } from "../step/step-context.js";
import { CursorPosition, type Extent } from "./cursor.js";

/** Finds the `Extent` of the rows of a `SELECT`. */
export async function extentOf(
  { column, type, present }: CursorPosition,
  dialect: Dialect,
  select: string,
  query: (sql: string) => Promise<Record<string, unknown>[]>,
): Promise<Extent> {
  const value = dialect.identifier(column);
  const isPresent = present === undefined ? "true" : `${value} <= ${typedLiteral(dialect, present, type)}`;
  const [found] = await query(
    `select max(${value}) as _ss_greatest, max(case when ${isPresent} then ${value} end) as _ss_present from (${select}) as _ss_rows`,
  );
  return { greatest: found?._ss_greatest ?? null, present: found?._ss_present ?? null };
}

/**
 * The position that a state gives. If a clock that ran ahead stored it, the time since then was never really asked for, so
 * it goes back to the table's newest row.
 */
export async function positionOf(
  source: SourceDefinition,
  state: Json | undefined,
  { project, handle, step, log, signal }: StepContext,
): Promise<CursorPosition> {
  const position = new CursorPosition(source, state);
  if (isAnew(step) || !position.isAhead) return position;
  const { dialect } = project;
  const scope = project.scopeOf(source, step.each);
  const own = scope ? `where ${dialect.identifier(scope.column)} = ${dialect.literal(scope.value)}` : "";
  const rows = `select * from ${dialect.table(project.tableOf(source))} ${own}`;
  const { present } = await extentOf(position, dialect, rows, (sql) => collect(handle.query(sql, { signal })));
  position.rewind(present);
  log.warn(
    `Its cursor was stored by a clock that ran ahead, so it reads again from ${present === null ? "the beginning" : preview(present)}.`,
  );
  return position;
}

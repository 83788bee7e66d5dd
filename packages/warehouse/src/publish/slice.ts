import { PipelineError, plural, preview } from "@segmentstream/errors";
import type { Reader } from "../contract/adapter.js";
import type { Change } from "../contract/change.js";
import type { Dialect } from "../contract/dialect.js";

/** A condition for the rows that a change may touch. */
export function inSlice(
  { inDays, identifier, literal }: Dialect,
  { days, scope }: Pick<Change, "days" | "scope">,
): string {
  const conditions = [days && inDays(days), scope && `${identifier(scope.column)} = ${literal(scope.value)}`];
  return conditions.filter(Boolean).join(" and ") || "true";
}

/** Throws if `rows`, a `SELECT` of what was staged, has one outside the change's days or scope. */
export async function requireInSlice(reader: Reader, { days, scope }: Change, rows: string): Promise<void> {
  const { dialect } = reader;
  const strays = async (column: string, condition: string) => {
    const [stray] = await reader.all(
      `select count(*) over () as strays, ${dialect.identifier(column)} as value from (${rows}) as _ss_staged
       where (${condition}) is not true order by 2 nulls last limit 1`,
    );
    const count = Number(stray?.strays ?? 0);
    return count > 0
      ? `${plural(count, "row")} ${count === 1 ? "is" : "are"} outside it, such as ${column} = ${preview(stray?.value)}.`
      : undefined;
  };

  const outsideDays = days && (await strays(days.column, inSlice(dialect, { days })));
  if (outsideDays) {
    const [first, last] = [days.windows[0], days.windows.at(-1)];
    const span =
      days.type === "date"
        ? `${first?.key} to ${last?.key}`
        : `${first?.start.toISOString()} until ${last?.end.toISOString()}`;
    throw new PipelineError({
      code: "outside_partition",
      subject: { column: days.column },
      message: `The step covers ${span}, and ${outsideDays}`,
      remedy: outsideDays.endsWith("= null.")
        ? `Give every row a day, or declare "${days.column}" notNull() to be told where the row is. The table was not changed.`
        : "Give only the rows of the step's partition, and check the calendar's time zone. The table was not changed.",
    });
  }
  const outsideScope = scope && (await strays(scope.column, inSlice(dialect, { scope })));
  if (outsideScope) {
    throw new PipelineError({
      code: "outside_scope",
      subject: { column: scope.column },
      message: `The step covers ${scope.column} = ${preview(scope.value)}, and ${outsideScope}`,
      remedy: `Give each row the step's value, which the context has as "each". The table was not changed.`,
    });
  }
}

import type { ReaderContext } from "@segmentstream/core";
import { PipelineError } from "@segmentstream/errors";
import { exactValue, Misfit } from "@segmentstream/schema";
import { fromText } from "@segmentstream/schema/internal";
import { type PostgresLink, postgresDialect } from "@segmentstream/warehouse/internal";
import { sqlStateOf } from "../errors.js";
import type { Column } from "./relation.js";
import type { Settings } from "./settings.js";
import { boundOf, inOurOrder } from "./step-filter.js";

const { identifier, literal, cast } = postgresDialect;

/** The values or the type of a query's column are not those of the cursor, as when a shape converts them. */
const IS_OTHER_TYPE = /^(22|42804|42846|42883)/;

/**
 * The greatest cursor among the rows of `from` that is not in the future, as text. Null if there is none, and undefined if
 * the column does not tell. A window that lies in the past gives its end, without a look at the rows.
 */
export async function greatestCursor(
  link: PostgresLink,
  { from, conditions }: { from: string; conditions: readonly string[] },
  { name, type: { family } }: Column,
  { type, end }: NonNullable<ReaderContext["cursor"]>,
  { timezone }: Settings,
): Promise<string | null | undefined> {
  const column = identifier(name);
  const text = `${column}::text`;
  const value = type.kind === "string" ? inOurOrder(text) : /^(text|json)$/.test(family) ? cast(text, type) : column;
  const isTime = type.kind === "date" || type.kind === "timestamp";
  const zone = isTime && family === "local" ? ` at time zone ${literal(timezone ?? "UTC")}` : "";
  const now = isTime ? cast("now()", type) : undefined;
  const where = [...conditions, now ? `${value} <= ${now}${zone}` : "true"].join(" and ");
  const greatest = cast(`(select max(${value})${zone} from ${from} where ${where})`, type);
  const last = end === undefined ? undefined : boundOf(end, type);
  const select = now && last ? `case when ${last} < ${now} then ${last} else ${greatest} end` : greatest;

  await link.run("savepoint greatest");
  try {
    const [found] = await link.all(`select to_json(${select}) #>> '{}' as value`);
    return found?.value === null ? null : String(exactValue(type, fromText(type, found?.value)));
  } catch (error) {
    if (!(error instanceof Misfit || (PipelineError.is(error) && IS_OTHER_TYPE.test(sqlStateOf(error))))) throw error;
    await link.run("rollback to savepoint greatest");
    return undefined;
  }
}

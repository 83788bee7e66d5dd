import type { ReaderContext } from "@segmentstream/core";
import { PipelineError, preview } from "@segmentstream/errors";
import { postgresDialect } from "@segmentstream/warehouse/internal";
import type { Capture } from "./capture.js";

const { identifier } = postgresDialect;

/**
 * Throws if two rows of the open snapshot share a key, since the copy would lose one. Gives whether the keys are known to
 * be distinct and not null, which spares the warehouse a merge that holds the whole table in memory.
 */
export async function requireUniqueKey(
  { link, table, suitable, tableRead }: Capture,
  { schema, roles }: Pick<ReaderContext, "schema" | "roles">,
): Promise<boolean> {
  const key = tableRead.columns
    .filter(({ name }) => roles.key.includes(name))
    .map(({ name, type }) => {
      const isText = schema[name]?.kind === "string";
      // Such as the texts "1" and "01", which are one integer.
      const isRespelt = !isText && ["text", "json", "array"].includes(type.family);
      return { name, isRespelt, sql: isText || isRespelt ? `${identifier(name)}::text collate "C"` : identifier(name) };
    });
  const isExact = !key.some(({ isRespelt }) => isRespelt);
  if (suitable.isUnique && suitable.isKeyRequired) return isExact;

  const values = key.map(({ sql }) => sql);
  const hasNull = `num_nulls(${values}) > 0`;
  const [found] = await link.all(
    `select array[${values.map((value) => `(${value})::text`)}] as texts, ${hasNull} as "hasNull" from ${table.sql}
     group by ${values} having count(*) > 1 or ${hasNull} order by 2 limit 1`,
  );
  if (!found) return isExact;
  if (found.hasNull) return false;
  const shared = key.map(({ name }, index) => `${name} = ${preview((found.texts as string[])[index])}`);
  throw new PipelineError({
    code: "duplicate_key",
    subject: { table: table.label },
    message: `Several rows of ${table.label} have ${shared.join(", ")}, so a change could not tell them apart.`,
    remedy: "Give mergeOn() columns that no two rows share, or read the table whole, without changes.",
  });
}

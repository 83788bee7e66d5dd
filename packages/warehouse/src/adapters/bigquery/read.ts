import { PipelineError } from "@segmentstream/errors";
import { Misfit } from "@segmentstream/schema";
import type { QueryOptions } from "../../contract/warehouse.js";
import type { Session } from "./session.js";
import { conform } from "./sql/conform.js";
import { isStoredAs } from "./sql/types.js";

export async function* read(
  session: Session,
  sql: string,
  { schema, onColumns }: QueryOptions,
): AsyncGenerator<Record<string, unknown>[]> {
  const { fields } = await session.analyse(sql);
  onColumns?.(schema ? Object.keys(schema) : fields.map(({ name }) => name));
  if (!schema) return yield* session.pages(sql);
  if (!isStoredAs(fields, schema)) {
    const rules = { rounds: false, fillsMissing: false, onUndeclared: () => {} };
    return yield* session.pages(conform(sql, fields, schema, rules), schema);
  }
  // Decoding checks the values. Guards in SQL would make the statement a subquery, whose order BigQuery does not keep.
  try {
    yield* session.pages(sql, schema);
  } catch (error) {
    if (!(error instanceof Misfit)) throw error;
    throw new PipelineError({
      code: "invalid_value",
      subject: { column: error.path },
      message: `Column "${error.path}": ${error.description}.`,
      remedy: "Declare a type that holds the value.",
    });
  }
}

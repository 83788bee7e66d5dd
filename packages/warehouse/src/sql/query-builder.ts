import { PipelineError } from "@segmentstream/errors";
import { DummyDriver, Kysely, PostgresAdapter, PostgresQueryCompiler } from "kysely";

// Kysely's own dummy driver answers every query with no rows, which would pass for an empty table.
class RefusingDriver extends DummyDriver {
  override acquireConnection(): never {
    throw new PipelineError({
      code: "query_executed",
      message: "A query was executed inside its callback.",
      remedy: "Return the query without calling execute(): the pipeline runs it.",
    });
  }
}

/** A Kysely instance that builds queries and runs none. A dialect compiles what it builds. */
export function createQueryBuilder(): Kysely<never> {
  return new Kysely({
    dialect: {
      createDriver: () => new RefusingDriver(),
      createAdapter: () => new PostgresAdapter(),
      createQueryCompiler: () => new PostgresQueryCompiler(),
      createIntrospector: () => new RefusingDriver().acquireConnection(),
    },
  });
}

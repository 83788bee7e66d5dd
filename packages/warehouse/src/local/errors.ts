import { messageOf, PipelineError } from "@segmentstream/errors";
import { unknownTable } from "../publish/refusals.js";
import { guardFailure } from "./sql/guard.js";

/** A write in the background reports its own error as JSON. */
const ASYNC_WRITE = /^IO Error: Async write failed .*?"exception_message":("(?:[^"\\]|\\.)*").*/s;

/** Classifies a failure of the driver. */
export function duckdbError(cause: unknown): PipelineError {
  const message = messageOf(cause)
    .replace(/^Failed to [\w ]+: /, "")
    .replace(ASYNC_WRITE, (_, inner: string) => `IO Error: ${JSON.parse(inner)}`);
  const guarded = guardFailure(message);
  if (guarded) return guarded;

  const kind = /^([\w ]+) Error: /.exec(message)?.[1] ?? "";
  const table = /^Catalog Error: Table with name "?(.+?)"? does not exist/.exec(message)?.[1];
  if (table !== undefined) return unknownTable(table, cause);
  if (["Parser", "Binder", "Catalog", "Syntax"].includes(kind)) {
    return new PipelineError({ code: "invalid_sql", message, remedy: "Correct the SQL.", cause });
  }
  if (["IO", "Out of Memory", "TransactionContext", "FATAL", "INTERNAL"].includes(kind)) {
    return new PipelineError({
      code: "warehouse_failed",
      message,
      remedy: "Check the file's path and permissions, and the free disk and memory, then try again.",
      transient: kind === "TransactionContext" && /conflict/i.test(message),
      cause,
    });
  }
  return new PipelineError({ code: "query_failed", message, remedy: "Correct the SQL or the data it reads.", cause });
}

// The catalog hides a table on which the user has no grant, just as if it had been dropped. Only a read tells them apart.
import { listNames, PipelineError } from "@segmentstream/errors";
import { isChosen, type TableChoice } from "../databases/table-choice.js";
import type { Session } from "./session.js";
import { tableName } from "./sql.js";

const [DENIED, NO_SUCH_TABLE, NO_SUCH_DATABASE] = [1142, 1146, 1049];

/** Throws if a table that was loaded before, and is still chosen, has left the catalog for want of a grant. */
export async function requireNoneHidden(
  session: Session,
  unlisted: readonly string[],
  choice: TableChoice,
): Promise<void> {
  const hidden: string[] = [];
  for (const id of unlisted) {
    const point = id.indexOf(".");
    const table = { schema: id.slice(0, point), name: id.slice(point + 1) };
    if (!isChosen(table, choice, session.address.database)) continue;
    await session.all(`select 1 from ${tableName(table)} limit 0`).catch((error: Error) => {
      const { errno } = Object(error.cause);
      if (errno === DENIED) hidden.push(id);
      else if (errno !== NO_SUCH_TABLE && errno !== NO_SUCH_DATABASE) throw error;
    });
  }
  if (hidden.length === 0) return;
  throw new PipelineError({
    code: "access_denied",
    subject: { table: hidden.join(", ") },
    message: `The user may no longer read ${listNames(hidden, hidden.length)}, so the copy would not be updated.`,
    remedy: `Grant SELECT to the user of the URL. To go on without it, add exclude: ${JSON.stringify(hidden)}, or drop the copy with "segmentstream prune".`,
  });
}

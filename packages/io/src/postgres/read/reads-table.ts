import type { BindSql } from "@segmentstream/core";
import { PipelineError } from "@segmentstream/errors";
import { type PostgresLink, postgresDialect } from "@segmentstream/warehouse/internal";
import type { Connect } from "../connect.js";
import { sqlStateOf } from "../errors.js";
import { tableSql } from "../table-name.js";
import { DATABASE_ID, namesSql, placeOf, tablePlacesIn } from "../table-place.js";
import type { Settings } from "./settings.js";

const HELD = "select relation from pg_locks where pid = pg_backend_pid()";

/** The first table among `places` that a source's table, view or query takes rows from. */
export async function readsTable(
  connect: Connect,
  { table, query }: Settings,
  places: readonly string[],
  { bind, signal }: { bind: BindSql; signal: AbortSignal },
): Promise<string | undefined> {
  const written = tablePlacesIn(places);
  if (written.length === 0) return undefined;
  // The export has just reached its own server, so one that does not answer is another. A busy one does answer.
  const link = await connect(signal).catch((error) => {
    if (!PipelineError.is(error) || signal.aborted || sqlStateOf(error) === "53300") throw error;
  });
  if (!link) return undefined;
  try {
    const [here] = await link.all(`select ${DATABASE_ID} as database`);
    const near = written.filter(({ database }) => database === here?.database);
    if (near.length === 0) return undefined;
    const read =
      query === undefined
        ? [
            (await placeOf(link, table as string)).table,
            ...(await tablesOf(link, `select from ${tableSql(table as string)}`)),
          ]
        : await tablesOf(link, bind(query, postgresDialect));
    const place = near.find(({ family }) => family.some((name) => read.includes(name)));
    return place && `the table ${place.table}`;
  } finally {
    await link.close();
  }
}

/** Planning a statement locks all that it reads, also through views. One that Postgres refuses reads nothing. */
async function tablesOf(link: PostgresLink, select: string): Promise<string[]> {
  try {
    await link.begin("set transaction read only");
    await link.columnsOf(select);
    const [held] = await link.all(`select array(${namesSql(HELD)}) as names`);
    return held?.names as string[];
  } catch (error) {
    if (!PipelineError.is(error) || error.code === "postgres_failed") throw error;
    return [];
  }
}

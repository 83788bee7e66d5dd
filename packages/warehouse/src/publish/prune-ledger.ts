import type { CommitSession } from "../contract/adapter.js";
import { LEDGER_FORMAT, type LedgerPruning, NO_PROVENANCE, type Note, prunedWorkOf } from "../contract/ledger.js";
import type { Operation } from "../metadata/operation.js";
import { readWork } from "../metadata/read-ledger.js";
import type { Engine } from "./engine.js";

// Every reader of the metadata wants the latest row of some sort. So a commit stays, whole, while one of its rows is the latest
// among those that agree in these columns.

/** An amendment is no part of a history, a pending mark may be withdrawn, and `anew` and `fields` outlast later commits. */
const LEDGER_SORTS = "table_schema, table_name, partition_key, scope, amends, pending, anew, fields is null";

/** What format 1 delivered has no owner's record, so ownership asks which definitions have delivered, and when that format did. */
const IS_DELIVERY = "kind in ('export', 'dead_letters')";
const WORK_SORTS = `kind, asset, partition_key, scope, amends, case when ${IS_DELIVERY} then fingerprint end, case when ${IS_DELIVERY} then params end`;
const MAY_WORK_GO = `kind not in ('preview', 'promotion') and not (${IS_DELIVERY} and migrated_from is not null)`;

interface Part {
  readonly name: "ledger" | "work";
  /** A condition for the rows to compare, and one for those of them that may go. */
  readonly compared: string;
  readonly mayGo: string;
  readonly sorts: string;
}

/** What to commit in order to prune, or undefined if nothing is to go. It takes two queries to find that out. */
export async function planPruning(
  engine: Engine,
  { pipeline, tables, before, mostRows }: LedgerPruning,
  runId: string,
): Promise<((session: CommitSession) => Promise<Operation[]>) | undefined> {
  const { adapter, metadata } = engine;
  if ((await adapter.format()) !== LEDGER_FORMAT) return undefined;
  const time = adapter.dialect.functions.epochMicros("committed_at");
  const isOwn = `pipeline = ${adapter.dialect.literal(pipeline)}`;
  const parts: Part[] = [{ name: "work", compared: isOwn, mayGo: MAY_WORK_GO, sorts: WORK_SORTS }];
  if (tables.length > 0) {
    const mayGo = `${isOwn} and (${tables.map((table) => `(${metadata.about(table)})`).join(" or ")})`;
    parts.push({ name: "ledger", compared: metadata.aboutAny(tables), mayGo, sorts: LEDGER_SORTS });
  }

  const deletions: string[] = [];
  const latestGone = new Map<string, number>();
  for (const { name, compared, mayGo, sorts } of parts) {
    const rows = `from ${metadata.sql(name)} where ${compared}`;
    const old = `${rows} and ${mayGo} and ${time} < ${before.getTime() * 1000}`;
    // Postgres would take time by the square over a long `not in`.
    const going = `${old} and sequence in (select sequence ${old} except distinct select max(sequence) ${rows} group by ${sorts})`;
    const found = await adapter.all(
      `select asset, max(sequence) as _ss_last, max(${time}) as _ss_time
       from (select asset, sequence, committed_at ${going} order by sequence limit ${mostRows}) as _ss_going
       group by asset order by _ss_last`,
    );
    if (found.length === 0) continue;
    deletions.push(`delete ${going} and sequence <= ${found.at(-1)?._ss_last}`);
    if (name === "ledger") for (const row of found) latestGone.set(row.asset as string, Number(row._ss_time) / 1000);
  }
  if (deletions.length === 0) return undefined;
  const notes = await notesOf(engine, pipeline, latestGone, runId);
  return async (session) => [...deletions, ...(await engine.noting(session, notes))];
}

/** See `prunedWorkOf`. */
async function notesOf(
  { adapter, metadata }: Engine,
  pipeline: string,
  latestGone: ReadonlyMap<string, number>,
  runId: string,
): Promise<Note[]> {
  const names = [...latestGone.keys()].map((asset) => prunedWorkOf(pipeline, asset));
  const records = names.length > 0 ? await readWork(adapter, metadata, names) : [];
  const earlier = new Map(records.map(({ work, entries }) => [work.asset, Date.parse(entries.at(-1)?.version ?? "")]));
  return names.map((work) => {
    const version = new Date(Math.max(latestGone.get(work.asset) ?? 0, earlier.get(work.asset) ?? 0)).toISOString();
    const entry = { key: "", scope: "", commitId: runId, rows: 0, version, fingerprint: { digest: "" } };
    return { work, runId, entry: { ...entry, ...NO_PROVENANCE } };
  });
}

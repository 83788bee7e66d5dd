import { isDeepStrictEqual } from "node:util";
import type { Batch, ReaderTable, TablesContext } from "@segmentstream/core";
import { PipelineError } from "@segmentstream/errors";
import { idOf } from "../databases/table-choice.js";
import { readCatalog, type Table } from "./catalog.js";
import { schemaOf } from "./column-types.js";
import { chooseCursors } from "./cursor/choose-cursors.js";
import { openTransactions } from "./cursor/open-transactions.js";
import { AGAIN } from "./errors.js";
import { requireNoneHidden } from "./hidden-tables.js";
import { type InnodbPart, innodbParts, unlessDenied } from "./innodb.js";
import type { FromMysqlDatabaseOptions } from "./options.js";
import { isSameTable } from "./same-table.js";
import { Session } from "./session.js";
import { TableRead } from "./table-read.js";
import type { Address } from "./url.js";

export async function listTables(
  address: Address,
  options: FromMysqlDatabaseOptions,
  signal: AbortSignal,
): Promise<ReaderTable[]> {
  const session = await Session.open(address, signal);
  const tables = await readCatalog(session, options).finally(() => session.close());
  const cursors = chooseCursors(tables, options, address.database);
  return tables.map((table) => ({
    id: idOf(table),
    name: table.name,
    schema: schemaOf(table, options.timezone),
    key: table.key,
    incremental: (table.key.length > 0 && cursors.has(idOf(table))) || undefined,
    description: table.comment || undefined,
    columnDescriptions: Object.fromEntries(
      table.columns.flatMap(({ name, comment }) => (comment ? [[name, comment]] : [])),
    ),
  }));
}

/** Gives all the tables in one batch, from one snapshot. */
export async function* readDatabase(
  address: Address,
  options: FromMysqlDatabaseOptions,
  context: TablesContext,
): AsyncGenerator<Batch> {
  const session = await Session.open(address, context.signal);
  let outside: Session | undefined;
  try {
    await requireNoneHidden(session, await context.unlisted(), options);
    const tables = await readCatalog(session, options);
    const cursors = chooseCursors(tables, options, address.database);
    const reads = [...context.tables].map(([id, own]) => {
      const table = find(tables, id);
      if (!table) throw changedMeanwhile(id, "is gone");
      return [id, about(id, () => new TableRead(table, cursors.get(id), own, options.timezone))] as const;
    });
    const hasCursors = reads.some(([, { cursor }]) => cursor);
    const wanted = reads.flatMap(([, { cursor, table }]) => (cursor || table.hasTwin ? [table] : []));
    const parts = await (hasCursors ? innodbParts(session, wanted) : innodbParts(session, wanted).catch(unlessDenied));
    const open = hasCursors ? await markCursors(session, reads, parts, context) : [];

    await session.all("start transaction with consistent snapshot, read only");
    // From here on, the server refuses to read a table that has been truncated or rebuilt.
    const now = parts.size > 0 ? await innodbParts(session, wanted) : parts;
    const altered = [...parts.keys()].find((id) => !isDeepStrictEqual(now.get(id), parts.get(id)));
    if (altered !== undefined) throw changedMeanwhile(altered, "was altered as the read began");
    const verify = async (id: string, { table }: TableRead) => {
      outside ??= await Session.open(address, context.signal);
      if (!(await isSameTable({ reading: session, outside }, table, parts.get(id))))
        throw changedMeanwhile(id, "was altered or replaced before its turn");
    };
    yield { tables: new Map(reads.map(([id, read]) => [id, [read.piece(session, open, () => verify(id, read))]])) };
  } finally {
    session.close();
    outside?.close();
  }
}

const find = (tables: readonly Table[], id: string): Table | undefined => tables.find((table) => idOf(table) === id);

/** Notes how far each cursor has come, and then gives the transactions that may still commit rows below that. */
async function markCursors(
  session: Session,
  reads: readonly (readonly [string, TableRead])[],
  parts: ReadonlyMap<string, readonly InnodbPart[]>,
  { log, signal }: TablesContext,
): Promise<string[]> {
  const cursors = reads.flatMap(([, { cursor }]) => cursor ?? []);
  const [server] = await session.all("select @@global.read_only + 0");
  if (server?.[0] !== "0")
    log(
      "The server is read-only, as a replica is, and cannot tell of its primary's open transactions. Only a lookback finds rows that those commit late.",
    );
  for (const [id, { cursor }] of reads) await cursor?.mark(session, parts.get(id) ?? []);
  return openTransactions(session, new Set(cursors.flatMap(({ transactions }) => transactions)), signal);
}

/** Has an error name its table. */
function about<Result>(id: string, act: () => Result): Result {
  try {
    return act();
  } catch (error) {
    if (!PipelineError.is(error) || error.message.includes(id)) throw error;
    const { subject, message } = error;
    throw new PipelineError({ ...error.toJSON(), subject: { ...subject, table: id }, message: `${id}: ${message}` });
  }
}

const changedMeanwhile = (id: string, what: string): PipelineError =>
  new PipelineError({
    code: "mysql_failed",
    subject: { table: id },
    message: `The table ${id} ${what}.`,
    remedy: AGAIN,
    transient: true,
  });

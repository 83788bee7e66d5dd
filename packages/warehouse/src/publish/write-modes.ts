import { type ColumnType, PipelineError, type Schema, t } from "@segmentstream/schema";
import { plural, preview } from "@segmentstream/schema/internal";
import type { Change, WriteMode } from "../contract/change.js";
import type { Dialect } from "../contract/dialect.js";
import { VALID_FROM, VALID_TO } from "../contract/ledger.js";
import { inSlice, requireInSlice } from "./slice.js";
import type { Transaction } from "./transaction.js";

/** In the rows staged for a merge, whether a row is a `deletion`. */
export const DELETED = "_ss_deleted";

/** Where a change's rows have been gathered. */
export interface Incoming {
  readonly table: string;
  /** For a merge, a column that grows in the order that they came. */
  readonly order: string;
  /** Whether `Stage.clear` was called. */
  readonly isCleared: boolean;
  /** For `replaceBy`, stores the values that `Stage.clear` was given, and gives their table. */
  cleared(columns: Schema): Promise<string>;
}

/** A change to a table as rows that go and rows that come. */
export interface Exchange {
  /** A condition on the table's rows, which it calls `_ss_old`. */
  readonly removes: string;
  /** A `SELECT` of the table's columns. */
  readonly adds: string;
  /** A `SELECT` of the keys or values whose rows it replaces. Absent for a merge that replaces them all. */
  readonly touched?: string;
}

export const columnList = ({ identifier }: Dialect, columns: readonly string[]): string =>
  columns.map(identifier).join(", ");

const agree = ({ identifier }: Dialect, columns: readonly string[], operator = "="): string =>
  columns.map((name) => `_ss_new.${identifier(name)} ${operator} _ss_old.${identifier(name)}`).join(" and ") || "true";

/** The columns of the rows that are staged for a table. */
export function incomingSchema({ schema, mode }: Change): Schema {
  if (mode.kind !== "history") return schema;
  return Object.fromEntries(Object.entries(schema).filter(([name]) => name !== VALID_FROM && name !== VALID_TO));
}

/** Verifies the gathered rows, and says how they change the table. */
export async function exchangeFor(
  transaction: Pick<Transaction, "dialect" | "all">,
  change: Change,
  incoming: Incoming,
): Promise<Exchange> {
  const { dialect } = transaction;
  const { mode, schema } = change;
  const select = (columns: readonly string[], table = incoming.table) =>
    `select ${columnList(dialect, columns)} from ${table}`;
  const adds = select(Object.keys(incomingSchema(change)));
  const matching = (touched: string, condition: string) =>
    `${inSlice(dialect, change)} and exists (select 1 from (${touched}) as _ss_new where ${condition})`;

  // A deletion has nothing but its key.
  await requireInSlice(transaction, change, mode.kind === "merge" ? `${adds} where not ${DELETED}` : adds);
  if ("key" in mode) await requireKeys(transaction, incoming.table, mode.key);
  if (mode.kind === "history") await requireUnique(transaction, incoming.table, mode.key);
  if (mode.kind === "merge") {
    const { order, table } = incoming;
    const touched = select(mode.key);
    const deletes = mode.deleteWhen ? `(${DELETED} or ${dialect.identifier(mode.deleteWhen)} is true)` : DELETED;
    const isLast = `${order} in (select max(${order}) from ${table} group by ${columnList(dialect, mode.key)})`;
    const latest = `${adds} where ${isLast} and not ${deletes}`;
    if (incoming.isCleared) return { removes: inSlice(dialect, change), adds: latest };
    return { touched, removes: matching(touched, agree(dialect, mode.key)), adds: latest };
  }
  if (mode.kind === "replaceBy") {
    const cleared = await incoming.cleared(
      Object.fromEntries(mode.columns.map((name) => [name, schema[name]])) as Schema,
    );
    const touched = `${select(mode.columns)} union distinct ${select(mode.columns, cleared)}`;
    return { touched, removes: matching(touched, agree(dialect, mode.columns, "is not distinct from")), adds };
  }
  return { removes: mode.kind === "append" ? "false" : inSlice(dialect, change), adds };
}

/** Changes the table. One that is `anew` has no rows to remove. */
export async function applyExchange(
  transaction: Transaction,
  change: Change,
  { removes, adds }: Exchange,
  anew: boolean,
): Promise<void> {
  const { dialect } = transaction;
  const table = dialect.table(change.table);
  if (change.mode.kind === "history") return applyHistory(transaction, change, change.mode, `(${adds}) as _ss_new`);
  if (!anew) await transaction.run(`delete from ${table} as _ss_old where ${removes}`);
  await transaction.run(`insert into ${table} (${columnList(dialect, Object.keys(change.schema))}) ${adds}`);
}

/** Closes the versions that the present state changes or lacks, and opens new ones. Other columns are brought up to date. */
async function applyHistory(
  transaction: Transaction,
  change: Change,
  { key, track, at }: Extract<WriteMode, { kind: "history" }>,
  present: string,
): Promise<void> {
  const { dialect } = transaction;
  const { identifier, literal } = dialect;
  const table = dialect.table(change.table);
  // A version must have a length, even if the clock has gone back.
  const [next] = await transaction.all(
    `select greatest(${literal(at)}, max(coalesce(${VALID_TO}, ${VALID_FROM})) + interval '1 microsecond') as instant from ${table}`,
  );
  const now = dialect.cast(literal(next?.instant), t.timestamp());
  const isCurrent = `_ss_old.${VALID_TO} is null${change.scope ? ` and _ss_old.${inSlice(dialect, change)}` : ""}`;
  const matches = `${isCurrent} and ${agree(dialect, key)}`;
  const isSame = (name: string) =>
    transaction.isSame?.(
      `_ss_new.${identifier(name)}`,
      `_ss_old.${identifier(name)}`,
      change.schema[name] as ColumnType,
    ) ?? agree(dialect, [name], "is not distinct from");
  const areSame = (names: readonly string[]) => names.map(isSame).join(" and ") || "true";
  const columns = Object.keys(incomingSchema(change));
  const untracked = columns.filter((name) => !key.includes(name) && !track.includes(name));

  await transaction.run(
    `update ${table} as _ss_old set ${VALID_TO} = ${now} where ${isCurrent}
     and not exists (select 1 from ${present} where ${agree(dialect, key)} and ${areSame(track)})`,
  );
  if (untracked.length > 0) {
    await transaction.run(
      `update ${table} as _ss_old set ${untracked.map((name) => `${identifier(name)} = _ss_new.${identifier(name)}`)}
       from ${present} where ${matches} and not (${areSame(untracked)})`,
    );
  }
  await transaction.run(
    `insert into ${table} (${columnList(dialect, [...columns, VALID_FROM])}) select *, ${now} from ${present}
     where not exists (select 1 from ${table} as _ss_old where ${matches})`,
  );
}

async function requireKeys(
  transaction: Pick<Transaction, "dialect" | "all">,
  table: string,
  key: readonly string[],
): Promise<void> {
  const counts = key.map(
    (name, index) => `count(*) - count(${transaction.dialect.identifier(name)}) as nulls_${index}`,
  );
  const [found] = await transaction.all(`select ${counts} from ${table}`);
  for (const [index, column] of key.entries()) {
    const count = Number(found?.[`nulls_${index}`]);
    if (count > 0) throw nullKey(column, count);
  }
}

const nullKey = (column: string, count: number): PipelineError =>
  new PipelineError({
    code: "null_key",
    subject: { column },
    message: `The key "${column}" is null in ${plural(count, "row")}, which no later run could match.`,
    remedy: "Give every row a key, or leave such rows out. The table was not changed.",
  });

async function requireUnique(
  transaction: Pick<Transaction, "dialect" | "all">,
  table: string,
  key: readonly string[],
): Promise<void> {
  const columns = columnList(transaction.dialect, key);
  const [repeated] = await transaction.all(
    `select ${columns} from ${table} group by ${columns} having count(*) > 1 order by ${columns} limit 1`,
  );
  if (!repeated) return;
  throw new PipelineError({
    code: "duplicate_key",
    subject: { column: key.join(", ") },
    message: `More than one row has ${key.map((name) => `${name} = ${preview(repeated[name])}`).join(", ")}, so its present state is unclear.`,
    remedy: "Give history() one row a key. The table was not changed.",
  });
}

// Every write mode, as rows that go and rows that come.
import { type Schema, t } from "@segmentstream/schema";
import { DELETED } from "../../contract/adapter.js";
import type { Change, WriteMode } from "../../contract/change.js";
import type { Dialect } from "../../contract/dialect.js";
import { VALID_FROM, VALID_TO } from "../../contract/ledger.js";
import { columnList } from "../../sql/column-list.js";
import { inSlice } from "../slice.js";

/** Where a change's rows have been gathered. */
export interface Incoming {
  /** What follows `from`. */
  readonly sql: string;
  /** For a merge, a column that grows in the order that they came. */
  readonly order: string;
  /** How many they are, if the warehouse has said. */
  readonly rows?: number;
  /** Whether `Stage.clear` was called with no values. */
  readonly isCleared: boolean;
  /** For `replaceBy`, a `SELECT` of the values that it was given. */
  readonly cleared?: string | undefined;
}

export interface Exchange {
  /** A condition on the table's rows, which it calls `_ss_old`. Undefined if none go. */
  readonly removes: string | undefined;
  /** A `SELECT` of the table's columns. */
  readonly adds: string;
  /** Whether `adds` reads the table, and so must be stored before anything is removed. */
  readonly readsTable?: boolean;
  /** A `SELECT` of the keys or values whose rows it replaces. Absent if it replaces them all. */
  readonly touched?: string;
}

export const columnsOf = ({ schema }: Change, names: readonly string[]): Schema =>
  Object.fromEntries(names.map((name) => [name, schema[name]])) as Schema;

/** The columns of the rows that are staged for a table. */
export function incomingSchema({ schema, mode }: Change): Schema {
  if (mode.kind !== "history") return schema;
  return Object.fromEntries(Object.entries(schema).filter(([name]) => name !== VALID_FROM && name !== VALID_TO));
}

/** `old` selects the rows that the table has, with the change's columns. */
export function planExchange(dialect: Dialect, change: Change, incoming: Incoming, old: string): Exchange {
  const { mode } = change;
  const select = (columns: readonly string[]) => `select ${columnList(dialect, columns)} from ${incoming.sql}`;
  const adds = select(Object.keys(incomingSchema(change)));
  const slice = inSlice(dialect, change);
  switch (mode.kind) {
    case "append":
      return { removes: undefined, adds };
    case "history":
      return planHistory(dialect, change, mode, adds, old);
    case "merge": {
      const { order, sql } = incoming;
      const deletes = mode.deleteWhen ? `(${DELETED} or ${dialect.identifier(mode.deleteWhen)} is true)` : DELETED;
      const isLast = `${order} in (select max(${order}) from ${sql} group by ${columnList(dialect, mode.key)})`;
      const latest = `${adds} where ${isLast} and not ${deletes}`;
      if (incoming.isCleared) return { removes: slice, adds: latest };
      const touched = select(mode.key);
      return { touched, removes: `${slice} and ${dialect.isAmong("_ss_old", touched, mode)}`, adds: latest };
    }
    case "replaceBy": {
      if (incoming.isCleared) return { removes: slice, adds };
      const touched = `select distinct * from (${select(mode.columns)}${incoming.cleared ? ` union all ${incoming.cleared}` : ""}) as _ss_touched`;
      const isTouched = dialect.isAmong("_ss_old", touched, { values: columnsOf(change, mode.columns) });
      return { touched, removes: `${slice} and ${isTouched}`, adds };
    }
    default:
      return { removes: slice, adds };
  }
}

/** The current versions that differ from the present state go. They come back closed or brought up to date, with the new ones. */
function planHistory(
  dialect: Dialect,
  change: Change,
  { key, track, at }: Extract<WriteMode, { kind: "history" }>,
  present: string,
  old: string,
): Exchange {
  const { identifier, literal, functions, isAmong, rowsAgree } = dialect;
  const columns = Object.keys(incomingSchema(change));
  const untracked = columns.filter((name) => !key.includes(name) && !track.includes(name));
  const sameVersion = { key, values: columnsOf(change, track) };
  const of = (row: string) => columns.map((name) => `${row}.${identifier(name)}`).join(", ");
  // A version must have a length, even if the clock has gone back.
  const after = functions.fromEpochMicros(
    `(${functions.epochMicros(`max(coalesce(${VALID_TO}, ${VALID_FROM}))`)} + 1)`,
  );
  const now = `(select greatest(${literal(at)}, coalesce(${after}, ${literal(at)})) from (${old}) as _ss_versions)`;
  const isCurrent = `${VALID_TO} is null and ${inSlice(dialect, change)}`;
  const current = `(select * from (${old}) as _ss_versions where ${isCurrent}) as _ss_old`;
  const versions = `select ${of("_ss_old")}, ${VALID_FROM}, ${now} as ${VALID_TO} from ${current}
    where not ${isAmong("_ss_old", present, sameVersion)}
    union all
    select ${of("_ss_new")}, coalesce(_ss_old.${VALID_FROM}, ${now}), ${dialect.cast("null", t.timestamp())}
    from (${present}) as _ss_new left join ${current} on ${rowsAgree("_ss_new", "_ss_old", sameVersion)}
    where _ss_old.${VALID_FROM} is null or not (${rowsAgree("_ss_new", "_ss_old", { values: columnsOf(change, untracked) })})`;
  return {
    removes: `${isCurrent} and not ${isAmong("_ss_old", present, { key, values: columnsOf(change, [...track, ...untracked]) })}`,
    adds: `select ${columnList(dialect, Object.keys(change.schema))} from (${versions}) as _ss_changed`,
    readsTable: true,
  };
}

export function exchangeStatements(
  dialect: Dialect,
  { table, schema }: Pick<Change, "table" | "schema">,
  { removes, adds }: Exchange,
): string[] {
  return [
    ...(removes === undefined ? [] : [`delete from ${dialect.table(table)} as _ss_old where ${removes}`]),
    `insert into ${dialect.table(table)} (${columnList(dialect, Object.keys(schema))}) ${adds}`,
  ];
}

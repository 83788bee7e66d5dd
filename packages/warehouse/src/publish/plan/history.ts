import { t } from "@segmentstream/schema";
import type { Change, WriteMode } from "../../contract/change.js";
import type { Dialect } from "../../contract/dialect.js";
import { VALID_FROM, VALID_TO } from "../../contract/ledger.js";
import { columnList } from "../../sql/column-list.js";
import { inSlice } from "../slice.js";
import { columnsOf, type Exchange, type Incoming, incomingSchema } from "./exchange.js";

/** The current versions that differ from the present state go. They come back closed or brought up to date, with the new ones. */
export function planHistory(
  dialect: Dialect,
  change: Change,
  { key, track, at }: Extract<WriteMode, { kind: "history" }>,
  incoming: Incoming,
  old: string,
): Exchange {
  const { identifier, literal, functions, isAmong, rowsAgree } = dialect;
  const columns = Object.keys(incomingSchema(change));
  const present = `select ${columnList(dialect, columns)} from ${incoming.sql}`;
  const untracked = columns.filter((name) => !key.includes(name) && !track.includes(name));
  const sameVersion = { key, values: columnsOf(change, track) };
  const of = (row: string) => columns.map((name) => `${row}.${identifier(name)}`).join(", ");
  // A version must have a length, even if the clock has gone back.
  const after = functions.fromEpochMicros(
    `(${functions.epochMicros(`max(coalesce(${VALID_TO}, ${VALID_FROM}))`)} + 1)`,
  );
  const now = `(select greatest(${literal(at)}, coalesce(${after}, ${literal(at)})) from (${old}) as _ss_versions where ${inSlice(dialect, change)})`;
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
  };
}

/** Moves the instants after `after` back by some microseconds. */
export interface Shift {
  readonly after: Date;
  readonly micros: bigint;
}

/** As `planHistory`, on versions that are shifted first. Every row of the slice is written again. */
export function planShiftedHistory(
  dialect: Dialect,
  change: Change,
  mode: Extract<WriteMode, { kind: "history" }>,
  incoming: Incoming,
  old: string,
  { after, micros }: Shift,
): Exchange {
  const { functions, identifier, literal } = dialect;
  const columns = Object.keys(change.schema).map((name) => {
    if (name !== VALID_FROM && name !== VALID_TO) return identifier(name);
    const earlier = functions.fromEpochMicros(`(${functions.epochMicros(name)} - ${micros})`);
    return `case when ${name} > ${literal(after)} then ${earlier} else ${name} end as ${name}`;
  });
  const slice = inSlice(dialect, change);
  const shifted = `select ${columns.join(", ")} from (${old}) as _ss_ahead where ${slice}`;
  const { removes, adds } = planHistory(dialect, change, mode, incoming, shifted);
  return {
    removes: slice,
    adds: `select * from (${shifted}) as _ss_old where (${removes}) is not true union all ${adds}`,
  };
}

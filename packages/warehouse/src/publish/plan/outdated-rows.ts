import { t } from "@segmentstream/schema";
import type { Change, MergeCursor } from "../../contract/change.js";
import type { Dialect } from "../../contract/dialect.js";
import { columnList } from "../../sql/column-list.js";
import { inSlice } from "../slice.js";
import type { Incoming } from "./exchange.js";

/**
 * Selects the positions of the staged rows that lose to a row of their key with a greater cursor, staged or stored. Among the
 * others the last one wins. A row with no cursor wins over all that came before it, so those are no rivals of the later ones.
 */
export function outdatedRows(
  dialect: Dialect,
  change: Change,
  key: readonly string[],
  { column, trustedThrough, outranksStored }: MergeCursor,
  { sql, order, isCleared }: Incoming,
  old: string,
): string {
  const [keys, cursor] = [columnList(dialect, key), dialect.identifier(column)];
  const staged = `select ${keys}, ${cursor} as _ss_cursor, ${order} as _ss_place from ${sql}`;
  const sameKey = (a: string, b: string) => dialect.rowsAgree(a, b, { key });
  const isTrusted =
    trustedThrough === undefined
      ? "true"
      : `${cursor} <= ${dialect.cast(dialect.literal(trustedThrough), change.schema[column] as never)}`;
  // Most stored rows are older than every staged one, which a warehouse can tell without matching their keys.
  const stored = `select ${keys}, ${cursor}, ${dialect.cast("null", t.int64())} from (${old}) as _ss_old
    where ${inSlice(dialect, change)} and ${isTrusted} and ${cursor} > (select min(${cursor}) from ${sql})
      and ${dialect.isAmong("_ss_old", staged, { key })}`;
  const lastNulls = `select ${keys}, max(${order}) as _ss_last_null from ${sql} where ${cursor} is null group by ${keys}`;
  const rivalKeys = key.map((name) => `_ss_rival.${dialect.identifier(name)}`).join(", ");
  const greatest = `select ${rivalKeys}, max(_ss_cursor) as _ss_greatest
    from (${isCleared || outranksStored ? staged : `${staged} union all ${stored}`}) as _ss_rival
    left join (${lastNulls}) as _ss_nulls on ${sameKey("_ss_rival", "_ss_nulls")}
    where _ss_last_null is null or _ss_place > _ss_last_null group by ${rivalKeys} having count(*) > 1`;
  return `select _ss_place from (${staged}) as _ss_new join (${greatest}) as _ss_best on ${sameKey("_ss_new", "_ss_best")}
    where _ss_cursor < _ss_greatest`;
}

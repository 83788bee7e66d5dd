import { randomUUID } from "node:crypto";
import type { ReaderContext } from "@segmentstream/core";
import { postgresDialect } from "@segmentstream/warehouse/internal";
import type { Relation } from "./relation.js";
import { cursorLiterals } from "./step-filter.js";

const { identifier } = postgresDialect;

/** Not the end of a longer operator, such as `->>` or `<>`. */
const ALONE = "(?<![-+*/<>=~!@#%^&|?])";
/** The functions and brackets that a bound may stand in. */
const [OPENING, CLOSING] = [String.raw`(?:\s|[\w.]*\()*`, String.raw`(?:\s|\)|::\w+)*`];
const ANY = " is distinct from ";

/** Turns each comparison with a bound into one that a null passes. */
function admitNulls(sql: string, start: string, end: string): string {
  const replacements: [pattern: string, replacement: string][] = [
    [String.raw`(?<!\bnot\s+)\bbetween\s+(${start})\s+and\s+${end}`, `${ANY}$1`],
    [`${ALONE}>=?(${OPENING}${start})`, `${ANY}$1`],
    [`${ALONE}<=?(${OPENING}${end})`, `${ANY}$1`],
    [`(${start}${CLOSING})<=?(?![<>@=])`, `$1${ANY}`],
    [`(${end}${CLOSING})>=?(?![<>=])`, `$1${ANY}`],
  ];
  return replacements.reduce((text, [pattern, by]) => text.replace(new RegExp(pattern, "gi"), by), sql);
}

function asksForNulls(sql: string, column: string): boolean {
  const isNull = String.raw`"?\b${column.replace(/\W/g, ".")}"?\s+is\s+null\b`;
  return new RegExp(String.raw`\bor\s+(?:\S+\.)?${isNull}|${isNull}\s+or\b`, "i").test(sql);
}

/**
 * Adds the rows whose cursor is null to those of a query, whose own comparison with `$cursor_start` leaves them out. They
 * come from a second form of the query, in the same statement.
 */
export function withNullCursors(relation: Relation, query: string | URL, context: ReaderContext): Relation {
  const { roles, cursor, progress, bind, log } = context;
  const column = roles.cursor;
  if (column === undefined || !cursor?.type.nullable || progress?.last === false) return relation;

  // No text in the query or in a parameter can be taken for these.
  const marker = `_${randomUUID().replaceAll("-", "")}_`;
  const literals = cursorLiterals(context);
  const markers = Object.fromEntries(Object.keys(literals).map((name) => [name, marker + name]));
  const marked = bind(query, postgresDialect, markers);
  if (!marked.includes(marker) || asksForNulls(marked, column)) return relation;
  const admitting = admitNulls(marked, `${marker}cursor_start`, `${marker}cursor_end`);
  if (admitting === marked || !relation.names.includes(column)) {
    log.warn(
      `The query may leave out rows whose "${column}" is null. Add "or ${column} is null" to its condition, or declare the column notNull().`,
    );
    return relation;
  }
  const sql = admitting.replace(
    new RegExp(`${marker}(cursor_start|cursor_end)`, "g"),
    (_, name) => literals[name] ?? "",
  );
  const nulls = `select * from (${sql}\n) as _ss_nulls where ${identifier(column)} is null`;
  return { ...relation, sql: `(${nulls} union all select * from ${relation.sql}) as _ss_query` };
}

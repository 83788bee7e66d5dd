// A stored view fails once a column that it names is gone, so it names only those that its query could use.
import type { Dialect } from "@segmentstream/warehouse";
import { namesAndSymbolsOf } from "./sql-text.js";

const words = (text: string): Set<string | undefined> => new Set(text.split(" "));

const READS_EVERY_COLUMN = words("natural pivot unpivot pivot_wider pivot_longer table summarize describe show #");
const TAKES_PATTERN = words("columns query query_table");
const BEFORE_WILDCARD = words("select distinct all struct value , . (");
const AFTER_WILDCARD = words("from , ) exclude except replace rename like ilike glob similar not union");
const SET_OPERATORS = words("union intersect except");
const ENDS_FROM = words("select where group having window qualify order limit union intersect except");
const NO_ALIAS = words("on using join inner left right full cross asof semi anti positional offset fetch");

/** Those of a table's columns that a query may use. Where its text does not show which, that is all of them. */
export function columnsUsed(
  dialect: Dialect,
  sql: string,
  table: string,
  columns: readonly string[],
): readonly string[] {
  const code = namesAndSymbolsOf(dialect, sql);
  if (hasWildcard(code) || !isReadByColumn(code, table.toLowerCase())) return columns;
  const [names, text] = [new Set(code), sql.toLowerCase()];
  return columns.filter((column) =>
    /^[a-z_]\w*$/i.test(column)
      ? names.has(column.toLowerCase())
      : /["`]/.test(column) || text.includes(column.toLowerCase()),
  );
}

const hasWildcard = (code: readonly string[]): boolean =>
  code.some((token, at) => {
    const [before, next] = [code[at - 1], code[at + 1]];
    if (token !== "*") return READS_EVERY_COLUMN.has(token) || (TAKES_PATTERN.has(token) && next === "(");
    const isCount = before === "(" && code[at - 2] === "count" && next === ")";
    return !isCount && (next === undefined || BEFORE_WILDCARD.has(before) || AFTER_WILDCARD.has(next));
  });

/** False if a query takes a table's rows as values, renames its columns by position, or has a `from` with no `select`. */
function isReadByColumn(code: readonly string[], table: string): boolean {
  const levels = [{ isQuery: true, hasSelect: false, inFrom: false }];
  const names = new Set([table]);
  const declarations = new Set<number>();
  for (const [at, token] of code.entries()) {
    const [level, before, next] = [levels.at(-1), code[at - 1], code[at + 1]];
    if (!level) return false;
    if (token === "(") levels.push({ isQuery: next === "from" || next === "with", hasSelect: false, inFrom: false });
    if (token === ")") levels.pop();
    if (ENDS_FROM.has(token)) level.inFrom = false;
    if (SET_OPERATORS.has(token)) level.hasSelect = false;
    if (token === "select") Object.assign(level, { isQuery: true, hasSelect: true });
    if (token === "from" && level.isQuery && before !== "distinct") {
      if (!level.hasSelect) return false;
      level.inFrom = true;
    }
    if (token !== table || !level.inFrom || next === "." || !["from", "join", ","].includes(before as string)) continue;
    declarations.add(at);
    const aliasAt = next === "as" ? at + 2 : at + 1;
    const alias = code[aliasAt];
    if (alias === undefined || [",", ")"].includes(alias) || ENDS_FROM.has(alias) || NO_ALIAS.has(alias)) continue;
    if (code[aliasAt + 1] === "(") return false;
    declarations.add(aliasAt);
    names.add(alias);
  }
  const isQualifier = (at: number) => code[at + 1] === "." && code[at + 3] !== "(";
  const isOtherName = (at: number) => code[at - 1] === "." || code[at - 1] === "as";
  return code.every((token, at) => !names.has(token) || declarations.has(at) || isQualifier(at) || isOtherName(at));
}

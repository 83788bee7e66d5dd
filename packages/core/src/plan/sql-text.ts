import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { didYouMean, listNames, messageOf, PipelineError } from "@segmentstream/errors";
import { readPinned } from "@segmentstream/runtime/internal";
import type { Dialect } from "@segmentstream/warehouse";

const WORD = String.raw`[\p{L}_][\p{L}\p{N}_$]*`;

/** Just enough of SQL's lexical rules to tell code from strings, comments and quoted names. */
const tokens = ({ comment, text, quotedName }: Record<"comment" | "text" | "quotedName", string>) =>
  new RegExp(
    [
      `(?<comment>${comment})`,
      text,
      String.raw`\$(?<value>\w+)`,
      String.raw`(?<first>${quotedName}|${WORD})(?:\s*\.\s*(?<second>${quotedName}|${WORD}))?`,
      String.raw`(?<end>;)|\S`,
    ].join("|"),
    "gu",
  );

const escapedIn = (quote: string): string => String.raw`${quote}(?:[^\\]|\\[^])*?${quote}`;

/** A block comment in which others may be nested, to some depth. */
const nestedComment = (depth: number): string =>
  String.raw`/\*(?:[^*/]|\*(?!/)|/(?!\*)${depth > 0 ? `|${nestedComment(depth - 1)}` : ""})*\*/`;

const STANDARD = tokens({
  comment: String.raw`--[^\r\n]*|${nestedComment(4)}|/\*[^]*?\*/`,
  text: String.raw`[eE]'(?:[^'\\]|\\[^]|'')*'|'[^']*'|\$(?<tag>\w*)\$[^]*?\$\k<tag>\$`,
  quotedName: '"(?:[^"]|"")*"',
});
const WITH_BACKTICKS = tokens({
  comment: String.raw`(?:--|#)[^\r\n]*|/\*[^]*?\*/`,
  text: ["'''", '"""', "'", '"'].map(escapedIn).join("|"),
  quotedName: escapedIn("`"),
});

const tokensOf = ({ backticks }: Dialect): RegExp => (backticks ? WITH_BACKTICKS : STANDARD);

export const unquoted = (name: string): string => (/^["`]/.test(name) ? name.slice(1, -1).replaceAll('""', '"') : name);

export const isSql = (value: unknown): value is string | URL => typeof value === "string" || value instanceof URL;

export function readSql(source: string | URL): string {
  if (typeof source === "string") return source;
  try {
    return readPinned(source, () => new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(source)));
  } catch (cause) {
    const file = source.protocol === "file:" ? fileURLToPath(source) : source.href;
    throw new PipelineError({
      code: "unreadable_sql",
      subject: { file },
      message: `${file} cannot be read: ${messageOf(cause)}`,
      remedy: 'Name a UTF-8 file, as in new URL("./orders.sql", import.meta.url).',
      cause,
    });
  }
}

export interface BoundSql {
  readonly sql: string;
  /** Every `a.b` in it, which may name a table in a SQL schema. */
  readonly dottedNames: readonly (readonly [string, string])[];
}

/** Replaces each `$name` by its literal and drops the closing semicolon, so that the statement can be nested. */
export function bindSql(dialect: Dialect, text: string, literals: ReadonlyMap<string, () => string>): BoundSql {
  const dottedNames: [string, string][] = [];
  let [hasCode, ended] = [false, false];
  const sql = text.replace(tokensOf(dialect), (token, ...rest) => {
    const { comment, value, first, second, end } = rest.at(-1) as Record<string, string | undefined>;
    if (comment !== undefined) return token;
    if (end !== undefined) {
      ended = true;
      return "";
    }
    if (ended) throw invalidSql("The SQL has more than one statement.");
    hasCode = true;
    if (first !== undefined && second !== undefined) dottedNames.push([unquoted(first), unquoted(second)]);
    if (value === undefined) return token;
    const literal = literals.get(value);
    if (literal) return literal();
    throw new PipelineError({
      code: "unknown_value",
      message: `The SQL uses $${value}, which has no value.${didYouMean(value, literals.keys())}`,
      remedy: `The values here are: ${listNames(literals.keys())}.`,
    });
  });
  if (!hasCode) throw invalidSql("The SQL is empty.");
  return { sql: sql.trimEnd(), dottedNames };
}

/** Each token but for comments, with where it stands. A name is apart from the point before it. */
export function placedTokensOf(dialect: Dialect, text: string): { text: string; start: number; end: number }[] {
  return [...text.matchAll(tokensOf(dialect))].flatMap(({ 0: token, index: start, groups = {} }) => {
    const { comment, first = "", second } = groups;
    const end = start + token.length;
    if (second === undefined) return comment === undefined ? { text: token, start, end } : [];
    return [
      { text: first, start, end: start + first.length },
      { text: ".", start: start + first.length, end: end - second.length },
      { text: second, start: end - second.length, end },
    ];
  });
}

/** Its tokens, without comments. Only digits keep a space between them, which would otherwise join two numbers. */
export function codeOf(dialect: Dialect, text: string): string[] {
  const code: string[] = [];
  let end = 0;
  for (const { 0: token, index, groups = {} } of text.matchAll(tokensOf(dialect))) {
    if (groups.comment !== undefined) continue;
    if (index > end && /^\d$/.test(token) && /^\d$/.test(code.at(-1) ?? "")) code.push(" ");
    if (groups.second !== undefined) code.push(groups.first as string, ".", groups.second);
    else code.push(token);
    end = index + token.length;
  }
  return code;
}

/** The same for two statements that differ only in comments and layout. It is not SQL. */
export const withoutLayout = (dialect: Dialect, text: string): string => codeOf(dialect, text).join("\0");

/** Its tokens in lower case, with names out of their quotes. */
export const namesAndSymbolsOf = (dialect: Dialect, text: string): string[] =>
  codeOf(dialect, text).map((token) => (dialect.backticks && token[0] === '"' ? token : unquoted(token)).toLowerCase());

const MAY_READ_CLOCK = /now|current_|today|tomorrow|yesterday|localtime|_timestamp|timeofday|ag[eo]\W*\(/i;
const CLOCK_KEYWORD = /^(current_(date|time|timestamp|datetime)|localtime(stamp)?)$/;
const CLOCK_FUNCTION =
  /^(now|ago|today|timeofday|(get_current|current_local|transaction|statement|clock)_?time(stamp)?)$/;
const CLOCK_TEXT = /^'(now|today|tomorrow|yesterday)'$/;
const TIME_TYPE = /^(date|timestamp(tz)?)$/;

/** Whether a statement asks for the present time. */
export function readsClock(dialect: Dialect, text: string): boolean {
  if (!MAY_READ_CLOCK.test(text)) return false;
  const code = codeOf(dialect, text.toLowerCase());
  return code.some((token, at) => {
    const [before = "", next = ""] = [code[at - 1], code[at + 1]];
    if (CLOCK_KEYWORD.test(token)) return before !== "." && before !== "as";
    // Postgres reads these texts as times.
    if (CLOCK_TEXT.test(token))
      return [before, code[next === ":" ? at + 3 : next === "as" ? at + 2 : at]].some((type) =>
        TIME_TYPE.test(type ?? ""),
      );
    return next === "(" && (CLOCK_FUNCTION.test(unquoted(token)) || (token === "age" && hasOneArgument(code, at + 1)));
  });
}

const FILE_FUNCTION = /^(read_(csv|json|ndjson|parquet|text|blob|xlsx)\w*|(parquet|delta|iceberg|sqlite)_scan|glob)$/;
const FILE_NAME = /^['"].+\.(csv|tsv|parquet|json|jsonl|ndjson|xlsx)(\.gz|\.zst)?['"]$/;

/** Whether a statement has DuckDB read a file. */
export function readsFiles(dialect: Dialect, text: string): boolean {
  if (!/read_|_scan|glob|\.(csv|tsv|parquet|json|ndjson|xlsx)/i.test(text)) return false;
  const code = codeOf(dialect, text.toLowerCase());
  return code.some((token, at) => {
    const isTable = code[at - 1] === "join" || (code[at - 1] === "from" && code[at - 2] !== "distinct");
    return (isTable && FILE_NAME.test(token)) || (code[at + 1] === "(" && FILE_FUNCTION.test(token));
  });
}

const ENDS_FROM = /^(select|where|group|having|window|qualify|order|limit|union|intersect|except)$/;

/** Whether a statement names a table with its SQL schema, which no input has. */
export function readsTablesDirectly(dialect: Dialect, text: string): boolean {
  if (!text.includes(".")) return false;
  const code = namesAndSymbolsOf(dialect, text);
  // A table's alias may stand before a point too, where an array of its rows is read as a table.
  const aliases = new Set(code.filter((_, at) => code[at + 1] !== "." && code[at - 1] !== "."));
  const levels = [{ isQuery: true, inFrom: false }];
  return code.some((token, at) => {
    const [level = { isQuery: false, inFrom: false }, before, next] = [levels.at(-1), code[at - 1], code[at + 1]];
    if (token === "(" || token === "[" || token === "{") levels.push({ isQuery: next === "from", inFrom: false });
    else if (token === ")" || token === "]" || token === "}") levels.pop();
    else if (token === "from") level.inFrom ||= level.isQuery && before !== "distinct";
    else if (ENDS_FROM.test(token))
      Object.assign(level, { isQuery: level.isQuery || token === "select", inFrom: false });
    if (before !== "join" && !(level.inFrom && (before === "," || (before === "from" && code[at - 2] !== "distinct"))))
      return false;
    return next === "." ? code[at + 3] !== "(" && !aliases.has(token) : dialect.backticks && /^[\w-]+\.\w/.test(token);
  });
}

/** What a statement reads that changes with no commit. */
export function unseenInputOf(dialect: Dialect, text: string): "clock" | "files" | "tables" | undefined {
  if (readsClock(dialect, text)) return "clock";
  return readsFiles(dialect, text) ? "files" : readsTablesDirectly(dialect, text) ? "tables" : undefined;
}

function hasOneArgument(code: readonly string[], opening: number): boolean {
  let depth = 0;
  for (const token of code.slice(opening)) {
    depth += token === "(" ? 1 : token === ")" ? -1 : 0;
    if (depth === 0 || (depth === 1 && token === ",")) return depth === 0;
  }
  return false;
}

const invalidSql = (message: string) =>
  new PipelineError({ code: "invalid_sql", message, remedy: "Write one SELECT." });

import { listNames, preview } from "@segmentstream/errors";
import { fileError } from "../../file-error.js";
import {
  claimField,
  headerFor,
  headersOf,
  loosely,
  type Matches,
  matchColumns,
  refuseAmbiguous,
  refuseMissing,
} from "../../match-columns.js";
import type { ReadSession } from "../../read-session.js";
import { HEAD_BYTES, type Text } from "../../text/read-text.js";
import { isBlank, looksLikeComment } from "../rows/row-kinds.js";
import { chosenTable, skippedTitles } from "./find-tables.js";
import {
  DELIMITERS,
  HEAD_RECORDS,
  type HeadRow,
  headRows,
  repeatedIn,
  type Start,
  TOP,
  UNIT_SEPARATOR,
} from "./head.js";
import { looksLikeData, NO_HEADER, placeName, standInHeader } from "./headless.js";

const MOST_SUBTITLES = 3;

export interface Header extends HeadRow {
  readonly matches: Matches;
}

/** The first row that has every declared name, under whichever separator gives them. For raw records, the first row. */
export async function findHeader(text: Text, session: ReadSession): Promise<Header> {
  // Reading it also tells whether the text is verbatim.
  const head = await text.head();
  const surveyed = session.survey?.csvHeaders.get(text.file);
  if (surveyed) return withColumns(surveyed, text, session);
  if (session.options.header === false) {
    const row = headerOfHeadless(head, text, session);
    return session.raw ? { ...row, matches: new Map() } : withColumns(row, text, session);
  }
  const best = session.raw ? firstRow(head, text, session) : bestMatchInTable(head, text, session);
  if (!best) {
    throw fileError(text.file, {
      code: "invalid_file",
      what:
        head.trim() === ""
          ? "it is empty, with not even a header."
          : `it has no whole row in its first ${HEAD_BYTES / 1000} kB.`,
      remedy: "Check that the file was saved whole, and that its header closes every quote that it opens.",
    });
  }
  if (best.score < 2 && session.options.header === undefined && looksLikeData(head, best)) throw noHeader(text, best);
  return session.raw ? best : withColumns(best, text, session);
}

/** A column with no header is known by its place. So is one that shares its header, if it is `wanted` that way. */
export function withPlaceNames(names: readonly string[], wanted: readonly string[] = []): string[] {
  const repeated = repeatedIn(names);
  return names.map((name, at) =>
    !name || (repeated.has(name) && wanted.includes(placeName(at))) ? placeName(at) : name,
  );
}

export function headerOfHeadless(head: string, text: Text, session: ReadSession): HeadRow {
  const table = chosenTable(head, text, session.options);
  if (table?.titles) session.warnOnce(`${text.file.name}: ${skippedTitles(table, "first row")}`);
  // With no header, an empty file is one with no rows.
  return standInHeader(table?.row ?? (headRows("\n", ",").next().value as HeadRow), session);
}

function withColumns(row: HeadRow, { file }: Text, session: ReadSession): Header {
  const matches = matchColumns(withPlaceNames(row.names, headersOf(session)), session);
  refuseMissing(file, row.names, matches, session, { line: row.line });
  refuseAmbiguous(file, row.names, matches, { line: row.line });
  for (const [column, [at]] of matches)
    if (row.names[at ?? -1]) claimField(file, column, row.names[at ?? -1] as string, session);
  return { ...row, matches };
}

const noHeader = ({ file }: Text, { line, names }: Header): Error =>
  fileError(file, {
    code: "missing_column",
    line,
    what: `it seems to have no header: its first row holds ${listNames(names.map((name) => name.slice(0, 60)))}.`,
    remedy: `${NO_HEADER} The declared columns are then its cells, in order. If that row is one, set header: true.`,
    option: "header",
  });

type Scored = Header & { readonly score: number };

/** Whether the option `table` names one that has to be counted off. */
const isLaterTable = ({ options: { table } }: ReadSession): boolean => typeof table === "number" && table > 1;

function bestMatchInTable(head: string, text: Text, session: ReadSession): Scored | undefined {
  const table = isLaterTable(session) ? chosenTable(head, text, session.options) : undefined;
  return table ? bestMatch(head.slice(0, table.next?.offset), session, table.start) : bestMatch(head, session);
}

export function bestMatch(head: string, session: ReadSession, from: Start = TOP): Scored | undefined {
  const wanted = Object.keys(session.schema).length;
  let best: Scored | undefined;
  for (const header of candidates(head, session, from, () => (best?.score ?? 0) < 2 * wanted)) {
    const found = [...header.matches.values()].filter((indexes) => indexes.length > 0).length;
    // A lone name may be a title, so a row of several beats it.
    const score =
      2 * found +
      Number(header.names.length > 1 && (found > 0 || header.offset === (best ?? header).offset)) -
      Number(isRoughMatch(header, session));
    if (!best || score > best.score) best = { ...header, score };
    if (score > 2 * wanted) break;
  }
  return best;
}

/** Whether a name matches only without its punctuation, as a label such as `Name:` does. The header may be further down. */
const isRoughMatch = ({ names, matches }: Header, session: ReadSession): boolean =>
  [...matches].some(
    ([column, [at]]) => at !== undefined && loosely(names[at] ?? "") !== loosely(headerFor(column, session)),
  );

/** With no names to look for, a title must fail: it becomes a header of one cell, which no row of several fits. */
function firstRow(head: string, text: Text, session: ReadSession): Scored | undefined {
  const { file } = text;
  const table = isLaterTable(session) || /^\s*#/.test(head) ? chosenTable(head, text, session.options) : undefined;
  const belowComments = table && (table.titles === 0 || isLaterTable(session)) ? table.row.line : 0;
  const rows: Header[] = [];
  for (const row of candidates(head, session, table?.start ?? TOP, () => false)) {
    if (row.line < belowComments) continue;
    if (row.line > (rows[0] ?? row).line) break;
    const names = row.names.slice(0, row.names.findLastIndex(Boolean) + 1);
    if (names.length > 0 && !/^[,;|\s]*$/.test(row.text)) rows.push({ ...row, names });
  }
  const [lone, [first, second]] = [rows[0], rows.filter(({ delimiter }) => delimiter !== UNIT_SEPARATOR)];
  if (first && second) {
    throw fileError(file, {
      code: "invalid_file",
      line: first.line,
      what: `its header may be separated by ${listNames([first, second].map(({ delimiter }) => delimiter))}.`,
      remedy: "Set delimiter to the one that separates the cells.",
      option: "delimiter",
    });
  }
  const header = first ?? (lone && { ...lone, delimiter: "," });
  const twice = header?.names.find((name, index) => header.names.indexOf(name) !== index);
  if (twice === undefined) return header && { ...header, score: 0 };
  throw fileError(file, {
    code: "ambiguous_column",
    line: header?.line,
    what: `the header has ${preview(twice)} twice.`,
    remedy: "Give each column a name of its own.",
  });
}

/** The first rows, under each separator. While `goesOn`, also those further down that may begin a table. */
function* candidates(head: string, session: ReadSession, from: Start, goesOn: () => boolean): Generator<Header> {
  const stated = session.options.delimiter;
  const delimiters = stated === undefined ? [...DELIMITERS, UNIT_SEPARATOR] : [stated];
  const cursors = new Set(delimiters.map((delimiter) => ({ rows: headRows(head, delimiter, from), sinceGap: 0 })));
  for (let index = 0; cursors.size > 0 && (index < HEAD_RECORDS || goesOn()); index++) {
    for (const cursor of cursors) {
      const row = cursor.rows.next().value;
      if (!row) cursors.delete(cursor);
      else cursor.sinceGap = isBlank(row) || looksLikeComment(row) ? 0 : cursor.sinceGap + 1;
      if (
        !row ||
        row.isBroken ||
        row.text.trim() === "" ||
        (index >= HEAD_RECORDS && cursor.sinceGap > MOST_SUBTITLES + 1)
      )
        continue;
      const needsSeveral = stated === undefined && row.delimiter !== UNIT_SEPARATOR;
      if (row.names.length > Number(needsSeveral)) yield { ...row, matches: matchColumns(row.names, session) };
    }
  }
}

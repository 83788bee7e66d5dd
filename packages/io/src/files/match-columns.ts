import { listNames, preview } from "@segmentstream/errors";
import { nearestName } from "@segmentstream/errors/internal";
import { loosely, plainName, strictly } from "./field-names.js";
import { fileError, type Place } from "./file-error.js";
import type { LocalFile } from "./local-file.js";
import type { ReadSession } from "./read-session.js";

export { loosely };

/** For each declared column, the indexes of the headers that could be it. One is a match. */
export type Matches = ReadonlyMap<string, readonly number[]>;

/** What a file should call a declared column. */
export function headerFor(column: string, { options: { columns = {} } }: ReadSession): string {
  return Object.hasOwn(columns, column) ? (columns[column] as string) : column;
}

export const headersOf = (session: ReadSession): string[] =>
  Object.keys(session.schema).map((column) => headerFor(column, session));

/** An exact name wins. */
export function matchColumns(headers: readonly string[], session: ReadSession): Matches {
  const matches = [...candidatesAmong(headers, session)].map(([column, indexes]) => {
    const exact = indexes.filter((index) => headers[index] === headerFor(column, session));
    return [column, exact.length > 0 ? exact : indexes] as const;
  });
  return new Map(matches);
}

/**
 * Every header that could be each column. None can that is closer to another column. Failing any other, a declared
 * column takes the header from which its name would be inferred, as `cost_eur` is from `Cost (EUR)`.
 */
export function candidatesAmong(headers: readonly string[], session: ReadSession): Matches {
  const wanted = headersOf(session);
  const [exact, strict, loose] = [String, strictly, loosely].map((form) => new Set(wanted.map((name) => form(name))));
  const [alike, named] = [new Map<string, number[]>(), new Map<string, number[]>()];
  for (const [index, header] of headers.entries()) {
    const key = loosely(header);
    const [indexes, name] = loose?.has(key) ? [alike, key] : [named, loosely(plainName(header, index))];
    if (header !== "") indexes.set(name, [...(indexes.get(name) ?? []), index]);
  }
  function candidatesOf(column: string, name: string): number[] {
    const key = loosely(name);
    const isOurs = (header: string) =>
      header === name ||
      (key !== "" &&
        !exact?.has(header) &&
        (strictly(header) === strictly(name) || !(session.isInferred(column) || strict?.has(strictly(header)))));
    const found = alike.get(key)?.filter((index) => isOurs(headers[index] as string)) ?? [];
    if (found.length > 0 || session.isInferred(column) || Object.hasOwn(session.options.columns ?? {}, column))
      return found;
    return named.get(key)?.filter((index) => !rivalOf(headers[index] as string, column, session)) ?? [];
  }
  return new Map(Object.keys(session.schema).map((column, at) => [column, candidatesOf(column, wanted[at] as string)]));
}

/** The other field that the column has read in an earlier file. A declared name vouches for all its loose spellings. */
function rivalOf(field: string, column: string, session: ReadSession): string | undefined {
  const earlier = session.fields.get(column);
  if (earlier === undefined) return undefined;
  const form = session.isInferred(column) ? strictly : loosely;
  return form(earlier) === form(field) ? undefined : earlier;
}

/** Notes the field that a column reads in a file, and refuses it if the column has read another. */
export function claimField(file: LocalFile, column: string, field: string, session: ReadSession): void {
  const rival = rivalOf(field, column, session);
  if (rival !== undefined) throw sharedName(file, column, field, rival);
  if (!session.fields.has(column)) session.fields.set(column, field);
}

export function unmatched<Header>(headers: readonly Header[], matches: Matches): Header[] {
  const used = new Set([...matches.values()].flat());
  return headers.filter((_, index) => !used.has(index));
}

export function refuseAmbiguous(
  file: LocalFile,
  headers: readonly string[],
  matches: Matches,
  place: Place = {},
): void {
  for (const [column, indexes] of matches) {
    if (indexes.length < 2) continue;
    throw fileError(file, {
      code: "ambiguous_column",
      ...place,
      column,
      what: `it could be any of ${listNames(indexes.map((index) => headers[index] as string))}.`,
      remedy:
        'Name the one to read in columns, exactly as the file spells it. If they are spelt alike, name its place, as in "column_3".',
      option: "columns",
    });
  }
}

export function refuseMissing(
  file: LocalFile,
  headers: readonly string[],
  matches: Matches,
  session: ReadSession,
  place: Place = {},
): void {
  const [column, ...others] = [...matches]
    .filter(([name, indexes]) => indexes.length === 0 && !session.isInferred(name))
    .map(([name]) => name);
  if (column === undefined) return;
  const wanted = headerFor(column, session);
  const spare = unmatched(headers, new Map([...matches].filter(([name]) => !session.isInferred(name))));
  const near = nearestName(wanted, spare) ?? spare.find((header) => loosely(header).includes(loosely(wanted)));
  const also = others.length > 0 ? `, nor ${listNames(others.map((name) => headerFor(name, session)))}` : "";
  const hint = near === undefined ? "" : ` Did you mean ${preview(near)}?`;
  throw fileError(file, {
    code: "missing_column",
    ...place,
    column,
    what: `the file has no column ${preview(wanted)}${also}.${hint} It has ${listNames(headers.map((header) => header.slice(0, 60)))}.`,
    remedy: `Correct the schema, or say which header to read: columns: { ${preview(column)}: ${preview(near ?? "Header")} }.`,
    option: "columns",
  });
}

/** For two different fields that would get one name. */
export const sharedName = (file: LocalFile, column: string, field: string, other: string): Error =>
  fileError(file, {
    code: "ambiguous_column",
    column,
    what: `both ${preview(other)} and ${preview(field)} would be read into it.`,
    remedy: `Give one of them a column of its own: columns: { ${preview(`${column}_2`)}: ${JSON.stringify(field)} }.`,
    option: "columns",
  });

/** Why a source that infers its columns has none for a field. */
export function fieldWithoutColumn(file: LocalFile, field: string, session: ReadSession): Error {
  const rival = Object.keys(session.schema).find((column) => loosely(headerFor(column, session)) === loosely(field));
  if (rival !== undefined) return sharedName(file, rival, field, headerFor(rival, session));
  return fileError(file, {
    code: "invalid_file",
    what: `its field ${preview(field)} was not found when the columns were inferred.`,
    remedy: "If the file was being written, run again. Otherwise declare the column.",
  });
}

import { listNames } from "@segmentstream/errors";
import { type ColumnType, t } from "@segmentstream/schema";
import { areIntegers, isCodeName, isIdName, NO_VALUE, PLAIN_NUMBER } from "@segmentstream/schema/internal";
import type { FromFilesOptions } from "../files/options.js";
import { TOTAL } from "../files/values/advice.js";
import { type BareColumn, bareColumn } from "./read-notation.js";
import { anyNumber, areNumbers, readNumbers } from "./read-numbers.js";
import { areTimes, readTimes } from "./read-times.js";
import type { Note } from "./sample.js";

export interface TextColumn {
  readonly path: string;
  readonly name: string;
  readonly texts: readonly string[];
  /** Whether the file chose to write it as text, as JSON does with quotes. */
  readonly isQuoted: boolean;
}

export interface Verdicts {
  /** By path. What is absent is a string. */
  readonly types: ReadonlyMap<string, ColumnType>;
  readonly options: FromFilesOptions;
  readonly notes: readonly Note[];
}

/** Texts that keep a column from its type, and what to do about them. */
const STRAYS = [
  [NO_VALUE, "If that means null, list it in nulls."],
  [TOTAL, "If that is a row of totals, remove it from the file."],
] as const;

const MOST_ODD_TEXTS = 3;
const BLANK = /^([-–—.]{1,3}|#?n\/a)$/i;

export const isStray = (text: string): boolean => STRAYS.some(([pattern]) => pattern.test(text));

/** Decides what a file's text stands for. The columns are decided together, since they share the options. */
export function readTexts(columns: readonly TextColumn[], stated: FromFilesOptions): Verdicts {
  const blanks = [...new Set(columns.flatMap((column) => blanksAmongNumbers(withoutNulls(column, stated), stated)))];
  const ofBlanks = blanks.length > 0 && { nulls: [...(stated.nulls ?? []), ...blanks.sort()] };
  const given = { ...stated, ...ofBlanks };
  const types = new Map<string, ColumnType>();
  const notes: Note[] = ofBlanks
    ? [{ message: `Among numbers there is ${listNames(blanks)}, which is read as null in every column.` }]
    : [];
  const [numbers, times]: [BareColumn[], TextColumn[]] = [[], []];
  for (const column of columns.map((found) => withoutNulls(found, given))) {
    const kind = kindOf(column, given);
    if (typeof kind === "object") {
      if (kind.doubt) notes.push({ column: column.path, message: `Kept as text: ${kind.doubt}` });
      else numbers.push(kind);
    } else if (kind === "time") times.push(column);
    else if (kind) types.set(column.path, kind === "id" ? t.int64() : t.boolean());
    else notes.push(...strayNotes(column, given));
  }
  const [ofNumbers, ofTimes] = [readNumbers(numbers, given), readTimes(times, given)];
  return {
    types: new Map([...types, ...ofNumbers.types, ...ofTimes.types]),
    options: { ...ofNumbers.options, ...ofTimes.options, ...ofBlanks },
    notes: [...notes, ...ofNumbers.notes, ...ofTimes.notes],
  };
}

const withoutNulls = (column: TextColumn, { nulls }: FromFilesOptions): TextColumn =>
  nulls ? { ...column, texts: column.texts.filter((text) => !nulls.includes(text)) } : column;

/** What a report shows where it has no figure: dashes or dots, and among amounts or percentages also N/A. */
function blanksAmongNumbers(column: TextColumn, given: FromFilesOptions): string[] {
  const blanks = column.texts.filter((text) => BLANK.test(text));
  if (blanks.length === 0 || kindOf(column, given)) return [];
  const rest = kindOf({ ...column, texts: column.texts.filter((text) => !BLANK.test(text)) }, given);
  if (typeof rest !== "object" || rest.doubt) return [];
  const hasUnit = rest.notation.isPercent || rest.notation.currency.length > 0;
  return hasUnit || !/n/i.test(blanks.join()) ? blanks : [];
}

function strayNotes(column: TextColumn, given: FromFilesOptions): Note[] {
  const { path, name, texts } = column;
  const [withPoint, withComma] = [/\.\d\d?\b/, /,\d\d?\b/].map((mark) => texts.find((text) => mark.test(text)));
  if (withPoint && withComma && !isIdName(name) && !isCodeName(name) && texts.every((text) => anyNumber(text, given)))
    return [
      { column: path, message: `Kept as text: ${listNames([withPoint, withComma])} have different decimal marks.` },
    ];
  return STRAYS.flatMap(([pattern, advice]) => {
    const strays = column.texts.filter((text) => pattern.test(text));
    const texts = column.texts.filter((text) => !pattern.test(text));
    if (strays.length === 0 || !kindOf({ ...column, texts }, given)) return [];
    return { column: column.path, message: `Kept as text because of ${listNames(strays)}. ${advice}` };
  });
}

/** Names the few texts, such as `#DIV/0!` or a row of units, that keep a column of mostly numbers from its type. */
export function notesOfOddTexts(column: TextColumn, given: FromFilesOptions): Note[] {
  const { path, texts: all, isQuoted } = withoutNulls(column, given);
  const odd: string[] = [];
  for (const text of isQuoted ? [] : all) if (!anyNumber(text, given) && odd.push(text) > MOST_ODD_TEXTS) return [];
  const texts = all.filter((text) => !odd.includes(text));
  if (odd.length === 0 || texts.length <= odd.length || typeof kindOf({ ...column, texts }, given) !== "object")
    return [];
  return [{ column: path, message: `Kept as text because of ${listNames(odd)}. Its other values are numbers.` }];
}

/** A column of numbers is given without its notation. */
function kindOf(column: TextColumn, given: FromFilesOptions): BareColumn | "id" | "time" | "boolean" | undefined {
  const { name, texts, isQuoted } = column;
  if (texts.length === 0 || isCodeName(name)) return undefined;
  // A pivot table has amounts below `Yes` and `No`.
  if (isIdName(name) && !texts.some((text) => /\p{Sc}/u.test(text)))
    return !isQuoted && areIntegers(texts) && texts.every((text) => PLAIN_NUMBER.test(text)) ? "id" : undefined;
  if (areTimes(texts, given)) return "time";
  const bare = bareColumn(column, given);
  if (!areNumbers(bare.texts)) return !isQuoted && areBooleans(texts) ? "boolean" : undefined;
  // Money is often quoted to keep it from floats. Quoted digits are more often a code.
  return !isQuoted || texts.some((text) => /\d[.,]\d|[\p{Sc}%]/u.test(text)) ? bare : undefined;
}

/** `NO` alone may be Norway, and `F` a sex. */
function areBooleans(texts: readonly string[]): boolean {
  const words = [...new Set(texts.map((text) => text.toLowerCase()))].sort().join();
  return /^((false|no|true|yes),?)+$/.test(words) ? words !== "no" : words === "n,y" || words === "f,t";
}

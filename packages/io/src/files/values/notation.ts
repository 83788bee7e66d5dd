// What a spreadsheet shows around a number's digits. The patterns mean the same to DuckDB, which loads, and to JavaScript,
// which discovers.
import type { FromFilesOptions } from "../options.js";
import { literalPattern } from "../text/strings.js";

/** How one column's numbers are shown. */
export interface Notation {
  /** The ways to write its one currency. */
  readonly currency: readonly string[];
  readonly isPercent: boolean;
  readonly isAccounting: boolean;
}

/** Its replacement refers to groups as `\1`. */
export type Rewrite = readonly [pattern: string, replacement: string];

const SPACES = " \t\u00a0\u202f";
const [GAP, SIGN, DASH] = [`[${SPACES}]*`, "[+−-]", "[-–—]"];

/** `column` is a path, such as `items[].price`. */
export function notationOf(column: string, { currency = [], percent, accounting }: FromFilesOptions): Notation {
  const isPercent = percent?.includes(column) ?? false;
  const isShared = typeof currency === "string" || Array.isArray(currency);
  const own = isShared ? currency : Object.entries(currency).find(([name]) => name === column)?.[1];
  return { currency: isPercent ? [] : [own ?? []].flat(), isPercent, isAccounting: accounting ?? false };
}

/** Applied in turn, each to its first match, these leave a number's digits and marks behind a leading sign. */
export function rewritesOf({ currency, isPercent, isAccounting }: Notation): Rewrite[] {
  const units = isPercent ? ["%"] : currency.toSorted((a, b) => b.length - a.length);
  const unit = `(?:${units.map(literalPattern).join("|")})`;
  // The point of Rs.500 is no decimal mark.
  const next = units.some((each) => /\p{L}$/u.test(each)) ? "[^.,]" : ".";
  const rewrites: (Rewrite | false)[] = [
    currency.length > 0 && [`^(?:${unit}${GAP}${DASH}|${DASH}${GAP}${unit})$`, "0"],
    units.length > 0 && [
      `^((?:[(+−-]${GAP})?)${unit}${GAP}(${next})|([0-9)+−-])${GAP}${unit}((?:${GAP}[)+−-])?)$`,
      String.raw`\1\2\3\4`,
    ],
    isAccounting && [`^${DASH}$`, "0"],
    isAccounting && [`^[(]${GAP}([0-9.,].*?)${GAP}[)]$`, String.raw`-\1`],
    // A digit comes before the sign, since 5,- means 5,00.
    isAccounting && [`^((?:[0-9.,].*?)?[0-9])${GAP}(${SIGN})$`, String.raw`\2\1`],
    (units.length > 0 || isAccounting) && [`^(${SIGN})${GAP}`, String.raw`\1`],
  ];
  return rewrites.filter((rewrite) => rewrite !== false);
}

const AROUND = new RegExp(`^[${SPACES}()+−–—-]+|[${SPACES}()+−–—-]+$`, "g");
const SIGNS = /^[A-Z]{0,3}\p{Sc}(?:\s?[A-Z]{2,3})?$/u;
const WORDS = /^(?:(?:kr|Kr|Rs|Rp|Fr|SFr|лв|руб|р|грн|din|S\/)\.?|zł|Kč|Ft|lei|kn|RM|R|TL|RMB|円|元|원)$/;
const LONGEST_NUMBER = 80;
const NONE: Notation = { currency: [], isPercent: false, isAccounting: false };
let codes: ReadonlySet<string> | undefined;

/** Whether it is a sign such as `R$`, a code such as `EUR`, or a word such as `zł`. */
function isCurrency(unit: string): boolean {
  if (!/^[A-Z]{3}$/.test(unit) || WORDS.test(unit)) return SIGNS.test(unit) || WORDS.test(unit);
  codes ??= new Set(Intl.supportedValuesOf("currency"));
  return codes.has(unit);
}

/** The notation that a text would need to be a number. It may be none even so. */
export function notationIn(text: string): Notation {
  if (text.length > LONGEST_NUMBER || /^-?[\d.,]*$/.test(text)) return NONE;
  const unit = text.replace(/(?:(?<!\p{L})[.,])?\d(?:.*\d)?/u, " ").replace(AROUND, "");
  const isAccounting = /^\D*\(.*\d.*\)\D*$|\d\D*[+−-]\D*$/.test(text);
  return { currency: isCurrency(unit) ? [unit] : [], isPercent: unit === "%", isAccounting };
}

const compiled = new Map<string, (readonly [RegExp, string])[]>();

/** A text without what its notation puts around the number. A percentage is not yet divided. */
export function withoutNotation(text: string, notation: Notation): string {
  if (/^-?\d[\d.,]*$/.test(text)) return text;
  const key = `${notation.isPercent} ${notation.isAccounting} ${notation.currency}`;
  const rewrites =
    compiled.get(key) ??
    rewritesOf(notation).map(([from, to]) => [new RegExp(from), to.replaceAll("\\", "$")] as const);
  compiled.set(key, rewrites);
  return rewrites.reduce((rest, [from, to]) => rest.replace(from, to), text);
}

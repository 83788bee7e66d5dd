import { t } from "@segmentstream/schema";
import { fromText, misfitOf, NOT_FINITE, PLAIN_NUMBER } from "@segmentstream/schema/internal";
import type { FromFilesOptions } from "../../files/options.js";
import { literalPattern } from "../../files/text/strings.js";
import { decimalMark } from "../../files/values/marks.js";
import { anyNumber } from "../read-numbers.js";
import { isStray } from "../read-texts.js";
import { areTimes, clockOf, followsFormat } from "../read-times.js";
import { NumberForms, numberForm } from "./number-forms.js";

/** Each costs a comparison for every value. Texts of any further form are looked at one by one. */
const MOST_PATTERNS = 32;
/** Finding a form costs more than a lookup, and where no pattern helps, most columns repeat their values. */
const [MOST_REMEMBERED, LONGEST_REMEMBERED] = [2000, 32];
/** Stands for every text that only a string can hold. */
const WORD = "word";
const BOOLEAN = /^(true|false|yes|no|[tfyn])$/i;

const YEARLY_DAY = String.raw`(?:0[1-9]|1[0-2])-(?:0[1-9]|1\d|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31`;
const LEAP_YEAR = String.raw`[12]\d(?:0[48]|[2468][048]|[13579][26])|2000`;
const VALID_DAY = String.raw`(?:[12]\d{3}-(?:${YEARLY_DAY})|(?:${LEAP_YEAR})-02-29)`;
const ISO = /^\d{4}-\d\d-\d\d(?:([T ])(\d\d:\d\d(:\d\d(\.\d{1,6})?)?)(Z| UTC|[+-]\d\d(?::?\d\d)?)?)?$/;
/** A time that has one meaning without a format, if it has any. */
const SELF_EVIDENT = /^\d{4}|[a-z]{3}.*\d{4}/i;
const TIME_TYPES = [t.timestamp(), t.localTimestamp()];

interface Form {
  /** Texts that agree in this need the same type. */
  readonly key: string;
  /** Of texts that would not change the type, once this one has been seen. */
  readonly pattern?: (() => string) | undefined;
}

/** Keeps one text of each form, and so as few as need the same type as all that it was given. */
export class TextForms {
  /** Whether it has had a text that only a string can hold. */
  hasWord = false;
  readonly numbers: NumberForms = new NumberForms();
  readonly #first = new Set<string>();
  readonly #examples = new Map<string, string>();
  readonly #patterns: { readonly source: string; readonly example: string }[] = [];

  /** Text that `isQuoted`, as in JSON, is never a number or a boolean. */
  constructor(
    private readonly options: FromFilesOptions,
    private readonly isQuoted: boolean,
  ) {}

  get examples(): Set<string> {
    return new Set([...this.numbers.examples, ...this.#examples.values()]);
  }

  /** Says whether the text's form is new. */
  add(text: string): boolean {
    if (this.#first.has(text) || this.options.nulls?.includes(text)) return false;
    if (this.#first.size < MOST_REMEMBERED && text.length <= LONGEST_REMEMBERED) this.#first.add(text);
    if (this.#isPlainNumber(text)) return this.numbers.add(text);
    const { key, pattern } = this.#formOf(text) ?? { key: WORD };
    if (this.#examples.has(key)) return false;
    this.#examples.set(key, key === WORD ? WORD : text);
    this.hasWord ||= key === WORD;
    if (pattern && this.#patterns.length < MOST_PATTERNS) this.#patterns.push({ source: pattern(), example: text });
    return true;
  }

  /** Of texts that would not change the type, and lack the mark `without`. No text matches two, which keeps a mismatch quick. */
  patterns(without: string): string[] {
    const own = this.#patterns.filter(({ example }) => !example.includes(without));
    const sources = [this.numbers.pattern ?? [], own.map(({ source }) => source)].flat();
    const known = new RegExp(`^(?:${sources.join("|")})$`);
    const nulls = [...new Set(this.options.nulls)].filter(
      (text) => /^[^"\\\r\n]+$/.test(text) && !text.includes(without) && !known.test(text),
    );
    return [...sources, ...nulls.map(literalPattern)];
  }

  #isPlainNumber(text: string): boolean {
    const { options, isQuoted } = this;
    if (isQuoted || !PLAIN_NUMBER.test(text) || followsFormat(text, options)) return false;
    return decimalMark(options) === "." || !text.includes(".");
  }

  /** Undefined for a word. */
  #formOf(text: string): Form | undefined {
    const { options, isQuoted } = this;
    if (areTimes([text], options)) return timeForm(text, options);
    if (!isQuoted && (BOOLEAN.test(text) || NOT_FINITE.test(text)))
      return { key: `=${text}`, pattern: () => literalPattern(text) };
    const number = isQuoted ? undefined : anyNumber(text, options);
    if (number === undefined) return isStray(text) ? { key: `?${text.slice(0, 8)}` } : undefined;
    const outline = text.replace(/\d/g, (digit, at) => (at > text.search(/\d/) ? "9" : digit === "0" ? "0" : "1"));
    const pattern = () => literalPattern(outline).replaceAll("9", "\\d").replace("1", "[1-9]");
    // Whether a longer one fits a float depends on its digits.
    return { key: `${outline} ${numberForm(number)}`, pattern: /^[-\d.]{1,15}$/.test(number) ? pattern : undefined };
  }
}

/** Undefined for what only looks like a time, such as `0000-00-00`. A stated format vouches for the texts that follow it. */
function timeForm(text: string, options: FromFilesOptions): Form | undefined {
  const mustBeValid = SELF_EVIDENT.test(text) && !followsFormat(text, options);
  if (mustBeValid && !isValidTime(text)) return undefined;
  const [outline, clock] = [text.replace(/\d/g, "9"), clockOf(text)];
  const isMidnight = clock !== undefined && !/[1-9]/.test(clock);
  const iso = ISO.exec(text);
  const anyDigits = mustBeValid ? undefined : () => literalPattern(outline).replaceAll("9", "\\d");
  if (isMidnight) return { key: `${outline} midnight`, pattern: iso ? () => isoPattern(iso, "midnight") : undefined };
  return { key: outline, pattern: iso ? () => isoPattern(iso) : anyDigits };
}

function isValidTime(text: string): boolean {
  return TIME_TYPES.some((type) => {
    try {
      return !misfitOf(type, fromText(type, text));
    } catch {
      return false;
    }
  });
}

function isoPattern([, gap, clock, seconds, fraction, zone = ""]: RegExpExecArray, at?: "midnight"): string {
  if (clock === undefined) return VALID_DAY;
  const midnight = literalPattern(clock.replace(/\d/g, "0"));
  const parts = `${seconds ? String.raw`:[0-5]\d` : ""}${fraction ? String.raw`\.\d{${fraction.length - 1}}` : ""}`;
  const time = at ? midnight : String.raw`(?!${midnight})(?:[01]\d|2[0-3]):[0-5]\d${parts}`;
  const offset = literalPattern(zone).replace(/\d\d/g, (_, index) => (index > 2 ? "[0-5]\\d" : "(?:0\\d|1[0-3])"));
  return `${VALID_DAY}${gap}${time}${offset}`;
}

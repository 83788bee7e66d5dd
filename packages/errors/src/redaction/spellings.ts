// Finds a value in text in which each of its characters may be escaped for HTML, a URL or JSON, also twice over.

export type Span = readonly [start: number, end: number];

/** How many characters one expression searches for. That of a whole long token would be too large to compile. */
const HEAD_LENGTH = 48;
/** The least of a value that counts as a part of it. */
const PART_LENGTH = 12;

/** JSON within JSON doubles its backslashes. */
const BACKSLASHES = "\\\\{1,7}";
const AMPERSAND = `(?:&|%26|${BACKSLASHES}u0026)(?:amp;)?`;
const SHORT_ESCAPES: Readonly<Record<string, string>> = {
  ...{ '"': '"', "'": "'", "/": "/", "\b": "b", "\f": "f", "\n": "n", "\r": "r", "\t": "t" },
};
/** What follows a value that was cut short. */
const AFTER_CUT = /[^\w.~+/=-]|\.(?!\w)|$/y;

const anyCase = (hex: string): string => hex.replace(/[a-f]/g, (digit) => `[${digit}${digit.toUpperCase()}]`);
const hexOf = (code: number, width: number): string => code.toString(16).padStart(width, "0");

function patternOf(character: string): string {
  const code = character.codePointAt(0) as number;
  const units = character.split("").map((unit) => hexOf(unit.charCodeAt(0), 4));
  const bytes = [...new TextEncoder().encode(character)];
  // Any name will do, which needs no table of them: the value's other characters must still match.
  const named = /[a-zA-Z\d]/.test(character) ? "" : "|[a-zA-Z][a-zA-Z\\d]{1,31}";
  const spellings = [
    bytes.map((byte) => `%(?:25)?${anyCase(hexOf(byte, 2))}`).join(""),
    `${AMPERSAND}(?:#0{0,8}${code}|#[xX]0{0,8}${anyCase(hexOf(code, 1))}${named});`,
    units.map((unit) => `${BACKSLASHES}u${anyCase(unit)}`).join(""),
    character in SHORT_ESCAPES && BACKSLASHES + SHORT_ESCAPES[character],
    // A form writes a space as a plus, and a server may read a plus as a space.
    (character === " " || character === "+") && "[ +]",
    units.map((unit) => `\\u${unit}`).join(""),
  ];
  return `(?:${spellings.filter(Boolean).join("|")})`;
}

// A run of backslashes is counted as a whole, since trying each way to divide it would take exponential time.
const patternOfText = (text: string): string =>
  (text.match(/\\+|./gsu) ?? [])
    .map((run) => (run[0] === "\\" ? `${patternOf("\\")}{${run.length},${run.length * 4}}` : patternOf(run)))
    .join("");

/** A value in parts that can each match in only one way: what may begin an escape stays with what follows it. */
const partsOf = (value: string): string[] => value.match(/(?:[\\%&]+[^\\%&]{0,6})+|./gsu) ?? [];

/** Searches for the start of a value, and follows the rest of it part by part. */
class Search {
  readonly #head: RegExp;
  readonly #rest: readonly string[];
  readonly #compiled = new Map<string, RegExp>();

  constructor(value: string, headLength: number) {
    const parts = partsOf(value);
    let head = "";
    while (head.length < headLength && parts.length > 0) head += parts.shift();
    this.#head = new RegExp(patternOfText(head), "g");
    this.#rest = parts;
  }

  next(text: string, from: number): { start: number; end: number; isWhole: boolean } | undefined {
    this.#head.lastIndex = from;
    const start = this.#head.exec(text)?.index;
    if (start === undefined) return undefined;
    let end = this.#head.lastIndex;
    for (const part of this.#rest) {
      const expression = this.#compiled.get(part) ?? new RegExp(patternOfText(part), "y");
      this.#compiled.set(part, expression);
      expression.lastIndex = end;
      if (!expression.test(text)) return { start, end, isWhole: false };
      end = expression.lastIndex;
    }
    return { start, end, isWhole: true };
  }
}

const mayHaveEscapes = (text: string): boolean => text.includes("%") || text.includes("&") || text.includes("\\");

/** The spellings of one value. A search takes time in proportion to the length of the text. */
export class Spellings {
  /** Text with no escapes can hold the value, or a part of it, only if it holds this. */
  readonly #plainStart: string;
  #whole: Search | undefined;
  #part: Search | undefined;

  /** With `isWord`, it does not count inside a longer word. */
  constructor(
    private readonly value: string,
    private readonly isWord: boolean,
  ) {
    this.#plainStart = value.slice(0, PART_LENGTH).split(/[ +]/)[0] as string;
  }

  isIn(text: string): boolean {
    return this.#mayBeIn(text) && this.#find(text, 0) !== undefined;
  }

  spansIn(text: string): Span[] {
    const spans: Span[] = [];
    if (!this.#mayBeIn(text)) return spans;
    for (let span = this.#find(text, 0); span; span = this.#find(text, span[1])) spans.push(span);
    return spans;
  }

  /** Where the text has only the value's beginning, as if someone had cut it short. */
  cutSpansIn(text: string): Span[] {
    const spans: Span[] = [];
    if (this.value.length <= PART_LENGTH || !this.#mayBeIn(text)) return spans;
    this.#part ??= new Search(this.value, PART_LENGTH);
    for (let found = this.#part.next(text, 0); found; found = this.#part.next(text, found.end)) {
      AFTER_CUT.lastIndex = found.end;
      if (!found.isWhole && AFTER_CUT.test(text)) spans.push([found.start, found.end]);
    }
    return spans;
  }

  #mayBeIn(text: string): boolean {
    if (text.length < Math.min(this.value.length, PART_LENGTH)) return false;
    return mayHaveEscapes(text) || text.includes(this.#plainStart);
  }

  #find(text: string, from: number): Span | undefined {
    this.#whole ??= new Search(this.value, HEAD_LENGTH);
    for (let found = this.#whole.next(text, from); found; found = this.#whole.next(text, found.start + 1)) {
      const { start, end, isWhole } = found;
      if (isWhole && !(this.isWord && this.#isInsideWord(text, start, end))) return [start, end];
    }
    return undefined;
  }

  #isInsideWord(text: string, start: number, end: number): boolean {
    const before = text.slice(Math.max(0, start - 6), start).replace(/(%(25)?[\da-f]{2}|\\[nrt]|\\u[\da-f]{4})$/i, " ");
    const isJoined = (left: string, right: string) => /^[\p{L}\p{N}]{2}$/u.test(left.slice(-1) + right.slice(0, 1));
    return isJoined(before, this.value) || isJoined(this.value, text.charAt(end));
  }
}

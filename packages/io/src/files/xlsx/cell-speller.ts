import type { FromFilesOptions } from "../options.js";
import { decimalMark } from "../values/marks.js";
import { GENERAL, type NumberFormat } from "./number-formats.js";
import { unescaped } from "./read-xml.js";
import { SerialDates, type SerialRange } from "./serial-dates.js";
import { UNCALCULATED } from "./sheet.js";
import type { StoredCell } from "./sheet-rows.js";
import { type Spelling, spellNumber } from "./spell-number.js";
import type { Lookups, Workbook } from "./workbook.js";

/** Google Sheets stores a formula's error as its text. */
const ERROR_TEXT = /^#(N\/A|DIV\/0!|VALUE!|REF!|NAME\?|NUM!|NULL!|ERROR!)$/;

/** What an earlier pass over a sheet has shown of its cells. */
export interface Hindsight {
  /** Whether a formula whose stored value is 0 has none. */
  readonly distrustsZeros: boolean;
  readonly serials: ReadonlyMap<number, SerialRange>;
}

/** Turns the cells of one sheet into text, and remembers what it has met. */
export class CellSpeller {
  readonly errors: Set<string> = new Set();
  /** For each column that has numbers, the currencies that their formats show. */
  readonly currencies: Map<number, Set<string>> = new Map();
  readonly serials: SerialDates = new SerialDates();
  hasDates = false;
  #zeros = 0;
  #results = 0;
  readonly #spelling: Spelling;

  constructor(
    private readonly workbook: Workbook,
    private readonly lookups: Lookups,
    options: FromFilesOptions,
    private readonly known?: Hindsight,
  ) {
    const dropsMidnight = options.dateFormat !== undefined;
    this.#spelling = { decimal: decimalMark(options), is1904: workbook.is1904, dropsMidnight };
  }

  /** XlsxWriter and its like calculate nothing. They store 0 for every formula, and ask to have them calculated. */
  get hasOnlyPlaceholders(): boolean {
    return this.workbook.awaitsCalculation && this.#zeros > 0 && this.#results === 0;
  }

  /** Undefined for an empty cell. */
  readonly spell = ({ column, attributes, formula, value, inline }: StoredCell): string | undefined => {
    const { t: type = "n", s: style = 0 } = attributes;
    const hasFormula = formula !== undefined;
    if (type !== "n") this.serials.addText(column);
    if (inline !== undefined && (type === "inlineStr" || !value)) return inline;
    if (hasFormula) {
      const isMissing = type === "str" ? value === undefined : !value;
      if (isMissing || (value === "0" && this.known?.distrustsZeros)) return this.#error(UNCALCULATED);
      if (value === "0") this.#zeros++;
      else this.#results++;
    }
    if (!value) return undefined;
    const format = this.lookups.formats[Number(style)] ?? GENERAL;
    switch (type) {
      case "s":
        return this.lookups.strings[Number(value)] ?? missingString(attributes.r);
      case "b":
        return value === "1" || value === "true" ? "true" : "false";
      case "e":
        return this.#error(value);
      case "str":
      case "inlineStr":
        return hasFormula && ERROR_TEXT.test(value) ? this.#error(value) : unescaped(value);
      case "d":
        this.hasDates = true;
        return format.kind === "date" ? value.replace(/T00:00:00(\.0+)?Z?$/, "") : value;
      default:
        return this.#number(column, value.trim(), format);
    }
  };

  #number(column: number, stored: string, own: NumberFormat): string {
    const [value, range] = [Number(stored), this.known?.serials.get(column)];
    const format = own === GENERAL && range && value >= range.low && value <= range.high ? range.format : own;
    this.serials.addNumber(column, value, own);
    this.hasDates ||= format.kind === "date" || format.kind === "dateTime";
    if (format.kind === "number" && !this.currencies.has(column)) this.currencies.set(column, new Set());
    if (format.currency) this.currencies.get(column)?.add(format.currency);
    return spellNumber(stored, format, this.#spelling);
  }

  #error(text: string): string {
    this.errors.add(text);
    return text;
  }
}

function missingString(address = "a cell"): never {
  throw new Error(`${address} refers to a text that the workbook lacks`);
}

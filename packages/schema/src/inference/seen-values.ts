// A summary of all the values at one place of a load's rows. Unlike `Evidence`, its size does not grow with their number.
import { type ColumnType, t } from "../column-types.js";
import { isCodeName, isIdName, isMoneyName } from "../discovery/column-names.js";
import { digitsNeeded, WRITTEN_PLACES } from "../discovery/number-type.js";
import { MAX_DEPTH, MAX_FIELDS } from "../discovery/propose-type.js";
import { INTEGER_DIGITS } from "../evolution.js";
import { deletedKey } from "../values/deletion.js";
import { misfitOf } from "../values/exact-value.js";
import { isRecord } from "../values/json.js";
import { MAX_COLUMNS, MAX_SCALE } from "./limits.js";

// Most times have these forms, which are valid whatever their digits are.
const PLAIN_DAY = String.raw`[12]\d{3}-(?:0[1-9]|1[0-2])-(?:0[1-9]|1\d|2[0-8])`;
const PLAIN_DATE = new RegExp(`^${PLAIN_DAY}$`);
const PLAIN_INSTANT = new RegExp(
  String.raw`^${PLAIN_DAY}T(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d{1,6})?(?:Z|[+-]0\d:[03]0)$`,
);
const [DATE, INSTANT] = [t.date(), t.timestamp()];

const isDate = (text: string): boolean => text.length === 10 && (PLAIN_DATE.test(text) || !misfitOf(DATE, text));
const isInstant = (text: string): boolean => PLAIN_INSTANT.test(text) || !misfitOf(INSTANT, text);

export const isExactNumber = (type: ColumnType | undefined): boolean =>
  type !== undefined && type.inferred === undefined && (type.kind === "decimal" || type.kind in INTEGER_DIGITS);

/** Other integers that meet a fraction become what they would have been in one load with it. */
export const staysExact = (type: ColumnType | undefined, name: string): boolean =>
  isExactNumber(type) && (type?.kind === "decimal" || isIdName(name));

export class SeenValues {
  /** What all its texts are. */
  texts: "none" | "date" | "timestamp" | "string" = "none";
  hasNumbers = false;
  /** The greatest size of a finite number, and of a `bigint`. */
  greatest = 0;
  greatestBigint = 0n;
  /** The most decimal places that a number needs, as far as `#mostPlaces`. One more stands for any more. */
  places = 0;
  hasNonFinite = false;
  readonly others: Set<"boolean" | "instant" | "bytes" | "unknown"> = new Set();
  items: SeenValues | undefined;
  fields: Map<string, SeenValues> | undefined;
  /** Whether its objects have had more keys than `fields` may hold. */
  hasTooManyFields = false;
  /** The least index that its key has had in an object, which orders columns whatever the order of the rows. */
  position: number = Number.POSITIVE_INFINITY;

  readonly #mostPlaces: number;
  readonly #isMoney: boolean;
  readonly #mayBeTime: boolean;
  readonly #isSettled: boolean;
  #power = 1;
  #lastText: string | undefined;
  #hasBoolean = false;
  /** The keys of the last object, in order, which the next mostly shares. */
  readonly #lastKeys: string[] = [];
  readonly #lastFields: (SeenValues | undefined)[] = [];

  /** A row has the depth -1. `nulls` are the texts that stand for null. */
  constructor(
    readonly name: string,
    readonly known: ColumnType | undefined,
    readonly depth: number,
    private readonly nulls: ReadonlySet<string> | undefined,
  ) {
    const isTyped = known !== undefined && known.inferred !== "unknown";
    this.#isMoney = isMoneyName(name);
    this.#mostPlaces = staysExact(known, name) ? MAX_SCALE : this.#isMoney ? WRITTEN_PLACES : 0;
    this.#mayBeTime = !isIdName(name) && !isCodeName(name);
    this.#isSettled = isTyped && !isExactNumber(known) && known.kind !== "struct" && known.kind !== "array";
  }

  add(value: unknown): void {
    if (this.#isSettled && typeof value === "string") this.texts = "string";
    if (this.#isSettled || value === null) return;
    switch (typeof value) {
      case "string":
        if (this.texts !== "string" && value !== this.#lastText) this.#addText(value);
        return;
      case "number":
        this.#addNumber(value);
        return;
      case "boolean":
        if (!this.#hasBoolean) this.#hasBoolean = this.others.add("boolean").size > 0;
        return;
      case "bigint": {
        // The least int64 is one further from zero than the greatest.
        const size = value < 0n ? -value - 1n : value;
        if (size > this.greatestBigint) this.greatestBigint = size;
        this.hasNumbers = true;
        return;
      }
      case "undefined":
        return;
      default:
        this.#addObject(value);
    }
  }

  /** Anything but a record or a deletion is refused when it is loaded. */
  addRow(row: unknown): void {
    const record = deletedKey(row) ?? row;
    if (isRecord(record)) this.addFields(record);
  }

  addFields(record: Record<string, unknown>): void {
    this.fields ??= new Map();
    let index = 0;
    for (const key in record) {
      const field = this.#lastKeys[index] === key ? this.#lastFields[index] : this.#fieldAt(key, index);
      field?.add(record[key]);
      index++;
    }
  }

  #fieldAt(key: string, index: number): SeenValues | undefined {
    const { known, fields = new Map<string, SeenValues>() } = this;
    let field = fields.get(key);
    if (!field) {
      this.hasTooManyFields ||= fields.size === (this.depth < 0 ? MAX_COLUMNS : MAX_FIELDS);
      if (this.hasTooManyFields) return undefined;
      const type = known?.kind === "struct" && Object.hasOwn(known.fields, key) ? known.fields[key] : undefined;
      field = new SeenValues(key, type, this.depth + 1, this.nulls);
      fields.set(key, field);
    }
    field.position = Math.min(field.position, index);
    [this.#lastKeys[index], this.#lastFields[index]] = [key, field];
    return field;
  }

  #addText(text: string): void {
    this.#lastText = text;
    if (this.nulls?.has(text)) return;
    const { texts } = this;
    if (!this.#mayBeTime) this.texts = "string";
    else if (texts !== "timestamp" && isDate(text)) this.texts = "date";
    else this.texts = texts !== "date" && isInstant(text) ? "timestamp" : "string";
  }

  #addNumber(value: number): void {
    this.hasNumbers = true;
    const size = Math.abs(value);
    if (!(size < Number.POSITIVE_INFINITY)) {
      this.hasNonFinite = true;
      return;
    }
    if (size > this.greatest) this.greatest = size;
    if (this.places > this.#mostPlaces || Number.isInteger(value)) return;
    if (size < 1e9 && this.places <= WRITTEN_PLACES && Math.round(value * this.#power) / this.#power === value) return;
    // Money means 0.1 + 0.2 as 0.3, as its decimal can tell. Any other number keeps all its digits, as it would in a float.
    const written = this.#isMoney ? 1 : (digitsNeeded(String(value))?.places ?? 1);
    let places = Math.max(this.places, Math.min(written, this.#mostPlaces + 1, MAX_SCALE));
    while (places <= this.#mostPlaces && misfitOf(t.decimal(38, places), value)) places++;
    // A number that no decimal holds is a misfit, and must not keep the others from theirs.
    if (places > MAX_SCALE) return;
    [this.places, this.#power] = [places, 10 ** places];
  }

  #addObject(value: unknown): void {
    if (value instanceof Date) this.others.add("instant");
    else if (value instanceof Uint8Array) this.others.add("bytes");
    else if (this.depth >= MAX_DEPTH) this.others.add("unknown");
    else if (Array.isArray(value)) {
      const { known } = this;
      this.items ??= new SeenValues(
        this.name,
        known?.kind === "array" ? known.element : undefined,
        this.depth + 1,
        this.nulls,
      );
      for (const item of value) this.items.add(item);
    } else if (isRecord(value)) this.addFields(value);
    else this.others.add("unknown");
  }
}

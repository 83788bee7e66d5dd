import { preview } from "@segmentstream/errors";
import type { ColumnType } from "@segmentstream/schema";
import { isRecord, MAX_COLUMNS, MAX_FIELDS, MAX_JSON_DEPTH } from "@segmentstream/schema/internal";
import { loosely, plainName } from "../field-names.js";
import { candidateFields, type Field } from "../fields.js";
import { headersOf } from "../match-columns.js";
import type { ReadSession } from "../read-session.js";
import { mustKeepDigits } from "../values/numbers.js";
import { outlineOf, parseLax } from "./parse-record.js";
import { type Places, RecordPatterns } from "./record-pattern.js";

export const NOT_JSON = "the line is not valid JSON.";
export const TOO_DEEP: string = `the record is nested more than ${MAX_JSON_DEPTH} levels deep.`;

/** A key that has more odd values than this, in more than this share of the records, is taken to be spelt that way. */
const [FEW_ODD, ODD_SHARE] = [1000, 0.05];
/** After so many changes of the keys' order, the records are taken to have none. */
const MOST_REORDERINGS = 1000;
/** A pattern is costly to compile, so each new one waits for twice as many parsed records. */
const [FIRST_WAIT, LONGEST_WAIT] = [4, 4096];
const LONGEST_PATTERN = 1_000_000;

/** What the values of a key that one column reads are held to. */
interface Check {
  readonly pattern: string;
  readonly regExp: RegExp;
  /** Whether a value that matches has no field to learn, and no digit that matters to lose. */
  readonly isScalar: boolean;
  /** Whether it needs no rule either. DuckDB reads a decimal through a float. */
  readonly isPlain: boolean;
  odd: number;
}

/** Why a record can give no row, or else the keys whose values may not fit. */
export type Verdict = { readonly flaw: string } | { readonly oddKeys: readonly string[] } | undefined;

/**
 * Learns what DuckDB is slow to tell of a file's records, or does not check: which fields they have, and whether their
 * values are plain. One pattern passes over the usual records, and only the others are parsed.
 */
export class RecordScreen {
  /** The objects and arrays of all the records, with "JSON" for any other value. Undefined until there is a record. */
  shape: Record<string, unknown> | undefined;
  /** The fields that each column could read. */
  fields: ReadonlyMap<string, readonly Field[]> = new Map();
  /** How many records it has skipped or taken. */
  count = 0;
  /** Whether a record that may not fit is given as a suspect. Otherwise its odd keys are left to their rules. */
  seeksSuspects: boolean;
  readonly #wanted: readonly string[];
  readonly #keepsDigits: boolean;
  readonly #patterns: RecordPatterns;
  readonly #checks = new Map<string, Check | undefined>();
  /** How many fields each object of the shape has. */
  readonly #sizes = new WeakMap<object, number>();
  /** The columns that read each key of a record, or read from inside it. */
  #readers = new Map<string, string[]>();
  /** For each column that must have a value, the keys that may hold it. */
  #needed: string[][] = [];
  #order: string[] = [];
  #usual: RegExp | undefined;
  /** How much has been learnt since the pattern was compiled. */
  #changes = 0;
  #parsed = 0;
  #wait = FIRST_WAIT;
  #reordered = 0;

  constructor(
    hasLines: boolean,
    private readonly session: ReadSession,
  ) {
    this.seeksSuspects = session.mayReject && !session.filtersBadRecords;
    this.#wanted = headersOf(session).map(loosely);
    this.#keepsDigits = Object.entries(session.schema).some(([column, type]) =>
      mustKeepDigits(type, session.optionsFor(column)),
    );
    this.#patterns = new RecordPatterns(hasLines, session.filtersBadRecords, session.options);
  }

  /** The keys whose every value is plain, but for those in suspects. */
  get plainKeys(): string[] {
    return [...this.#checks].flatMap(([key, check]) => (check?.isPlain ? key : []));
  }

  /** Whether a number that is too long for a float could change what is read from a record that is no suspect. */
  get readsDigits(): boolean {
    for (const key of this.#readers.keys()) if (!this.#checks.get(key)?.isScalar) return true;
    return this.#keepsDigits;
  }

  /** See `Skip`. */
  readonly skip = (text: string, at: number): number => {
    if (!this.#usual || !this.#matches(this.#usual, text, at)) return at;
    this.count++;
    return this.#usual.lastIndex;
  };

  /** Takes a record that was not skipped. */
  take(raw: string): Verdict {
    this.count++;
    const record = parseLax(raw);
    if (record === undefined) return { flaw: NOT_JSON };
    const { depth, members } = outlineOf(raw);
    if (depth > MAX_JSON_DEPTH) return { flaw: TOO_DEEP };
    if (record !== null && !isRecord(record))
      return this.session.raw ? undefined : { flaw: "the record is not an object." };

    const keys = members.map(([key]) => key);
    const before = this.#changes;
    this.shape = this.#merge(this.shape, record ?? {}, MAX_COLUMNS) as Record<string, unknown>;
    if (this.#changes > before) this.#findFields(this.shape);

    const given = new Set(keys);
    const twice = given.size < keys.length && keys.find((key, at) => this.#readers.has(key) && keys.indexOf(key) < at);
    if (typeof twice === "string") return { flaw: `the record has the field ${preview(twice)} twice.` };
    this.#follow(given);
    const oddKeys = members.flatMap(([key, at]) => (this.#isOdd(key, raw, at) ? key : []));
    if (++this.#parsed > this.#wait && this.#changes > 0) this.#compile(this.shape);
    const isLacking = this.#needed.some((spellings) => !spellings.some((key) => given.has(key)));
    return this.seeksSuspects && (oddKeys.length > 0 || isLacking) ? { oddKeys } : undefined;
  }

  #matches(pattern: RegExp, text: string, at: number): boolean {
    try {
      pattern.lastIndex = at;
      return pattern.test(text);
    } catch (error) {
      // The pattern is too large to compile, or the text too long to match.
      if (error instanceof SyntaxError) this.#usual = undefined;
      else if (!(error instanceof RangeError)) throw error;
      return false;
    }
  }

  /** Adds a value's fields to a shape. Past `most` in one object, it adds only those that a column could read. */
  #merge(known: unknown, value: unknown, most = MAX_FIELDS): unknown {
    const isList = Array.isArray(value);
    if (isList ? isRecord(known) : !isRecord(value)) return known ?? "JSON";
    if (isList) {
      if (!Array.isArray(known)) this.#changes++;
      return [value.reduce((all, item) => this.#merge(all, item), Array.isArray(known) ? known[0] : "JSON")];
    }
    if (!isRecord(known)) this.#changes++;
    // With no prototype, a field may be named `__proto__`.
    const merged = isRecord(known) ? known : Object.create(null);
    for (const [key, inner] of Object.entries(value as object)) {
      if (!(key in merged)) {
        const size = this.#sizes.get(merged) ?? 0;
        if (size >= most && !this.#wanted.some((name) => name.includes(loosely(key)))) continue;
        this.#sizes.set(merged, size + 1);
        this.#changes++;
      }
      merged[key] = this.#merge(merged[key], inner);
    }
    return merged;
  }

  #findFields(shape: Record<string, unknown>): void {
    const { schema, raw } = this.session;
    this.fields = raw ? new Map() : candidateFields(shape, this.session);
    [this.#readers, this.#needed] = [new Map(), []];
    for (const [column, fields] of this.fields) {
      const keys = fields.map(({ path }) => path[0] as string);
      for (const key of keys) this.#readers.set(key, [...(this.#readers.get(key) ?? []), column]);
      if (!schema[column]?.nullable) this.#needed.push(keys);
    }
    for (const [column, fields] of this.fields) {
      for (const { path } of fields) {
        const key = path[0] as string;
        if (path.length > 1 || this.#readers.get(key)?.length !== 1) this.#checks.set(key, undefined);
        else if (!this.#checks.has(key)) this.#checks.set(key, this.#checkOf(schema[column] as ColumnType));
      }
    }
    const placed = new Set(this.#order);
    this.#order.push(...Object.keys(shape).filter((key) => !placed.has(key)));
  }

  #checkOf(type: ColumnType): Check | undefined {
    const isScalar = type.kind !== "array" && type.kind !== "struct";
    const held = this.seeksSuspects ? type : isScalar && { ...type, nullable: true };
    const pattern = held && this.#patterns.fitting(held);
    if (!pattern) return undefined;
    const regExp = new RegExp(String.raw`\s*${pattern}\s*[,}]`, "y");
    return { pattern, regExp, isScalar, isPlain: isScalar && type.kind !== "decimal", odd: 0 };
  }

  #isOdd(key: string, raw: string, at: number): boolean {
    const check = this.#checks.get(key);
    if (!check || this.#matches(check.regExp, raw, at)) return false;
    if (!this.seeksSuspects || ++check.odd > Math.max(FEW_ODD, this.count * ODD_SHARE)) {
      this.#checks.set(key, undefined);
      this.#changes++;
    }
    return true;
  }

  /** Puts a record's keys in its own order, in the places that they have. Records that leave some out soon settle it. */
  #follow(keys: ReadonlySet<string>): void {
    const next = [...keys].filter((key) => key in (this.shape as object)).values();
    const order = this.#order.map((key) => (keys.has(key) ? (next.next().value as string) : key));
    if (order.every((key, index) => key === this.#order[index])) return;
    this.#order = order;
    this.#changes++;
    this.#reordered++;
  }

  #compile(shape: Record<string, unknown>): void {
    const { schema, options, filtersBadRecords } = this.session;
    const types = new Map<string, ColumnType | undefined>();
    for (const [column, fields] of this.fields) for (const { name } of fields) types.set(name, schema[column]);
    const starts = (name: string) => this.#wanted.some((wanted) => wanted !== name && wanted.startsWith(name));
    const places: Places = {
      typeAt: (path) => types.get(path.join(".")),
      isOpen: (path) =>
        options.flatten === true && [path.join("."), plainName(path.join("."), 0)].map(loosely).some(starts),
    };
    const needed = new Set(this.seeksSuspects ? this.#needed.filter((keys) => keys.length === 1).flat() : []);
    const members = this.#order.map((key) => {
      const [check, known] = [this.#checks.get(key), this.#patterns.known(shape[key], [key], places)];
      const value = !check ? known : check.isScalar ? check.pattern : `(?=${check.pattern}\\s*[,}])${known}`;
      return { key, value, isNeeded: needed.has(key) };
    });
    const length = members.reduce((sum, { value }) => sum + value.length, 0);
    const inOrder = filtersBadRecords || this.#reordered < MOST_REORDERINGS;
    this.#usual = length < LONGEST_PATTERN ? this.#patterns.record(members, inOrder) : undefined;
    [this.#changes, this.#parsed, this.#wait] = [0, 0, Math.min(2 * this.#wait, LONGEST_WAIT)];
  }
}

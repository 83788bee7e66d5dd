// Patterns of the records that need no closer look. No text matches two of any choices, or a mismatch late in a record
// would try every combination of them.
import type { ColumnType } from "@segmentstream/schema";
import { isRecord } from "@segmentstream/schema/internal";
import { keyPattern } from "../../discover/infer/json-pattern.js";
import { anyOf } from "../../discover/infer/patterns.js";
import type { FromFilesOptions } from "../options.js";
import { IS_SHORT, plainNumberText } from "../values/numbers.js";
import { plainJsonValue } from "../values/plain.js";
import { hasFields } from "./shapes.js";

const CHARACTERS = String.raw`[^"\\\0-\x1f]*`;
const HEX = "[\\da-fA-F]";
const ESCAPE = String.raw`\\(?:["\\/bfnrt]|u(?:[dD][89abAB]${HEX}{2}\\u[dD][c-fC-F]${HEX}{2}|(?![dD][89a-fA-F])${HEX}{4}))`;
const STRING = `"${CHARACTERS}(?:${ESCAPE}${CHARACTERS})*"`;
const LITERAL = String.raw`-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|true|false`;
const MATCHED_DEPTH = 8;

export interface Member {
  readonly key: string;
  readonly value: string;
  readonly isNeeded?: boolean;
}

export class RecordPatterns {
  readonly #gap: string;
  /** A string, a number, a boolean or null. */
  readonly #scalar = anyOf([STRING, LITERAL, "null"]);
  /** An array or an object. Only its brackets are checked, so it matches nothing where a match must prove valid JSON. */
  readonly #nested: string;

  constructor(
    private readonly hasLines: boolean,
    provesValid: boolean,
    private readonly options: FromFilesOptions,
  ) {
    this.#gap = hasLines ? "[ \\t]*" : "[ \\t\\r\\n]*";
    const between = String.raw`[^"[\]{}${hasLines ? "\\r\\n" : ""}]*`;
    const string = String.raw`"[^"\\\r\n]*(?:\\.[^"\\\r\n]*)*"`;
    let nested = "(?!)";
    for (let depth = 0; depth < (provesValid ? 0 : MATCHED_DEPTH); depth++)
      nested = String.raw`[[{]${between}(?:(?:${string}|${nested})${between})*[\]}]`;
    this.#nested = nested;
  }

  /** Of values that are likely to fit a type, and are plain if it is a scalar but a decimal. Undefined if it has no usual form. */
  fitting(type: ColumnType): string | undefined {
    const value = this.#fitting(type);
    return value && anyOf(type.nullable ? [value, "null"] : [value]);
  }

  #fitting(type: ColumnType): string | undefined {
    const inner = (of: ColumnType) => this.fitting(of) ?? anyOf([this.#scalar, this.#nested]);
    if (type.kind === "array") return this.#list("\\[", inner(type.element), "\\]");
    if (type.kind === "struct") {
      const fields = Object.entries<ColumnType>(type.fields);
      const other = `(?!${anyOf(fields.map(([key]) => keyPattern(key)))})${STRING}`;
      const members = fields.map(([key, field]) => this.#member(keyPattern(key), inner(field)));
      return this.#list("\\{", anyOf([...members, this.#member(other, anyOf([this.#scalar, this.#nested]))]), "\\}");
    }
    if (type.kind === "string") return this.options.nulls?.length ? undefined : STRING;
    const digits = type.kind === "decimal" && plainNumberText(type, {});
    const value = digits ? `${IS_SHORT}${digits}|"${digits}"` : plainJsonValue(type, this.options);
    return value && String.raw`(?!-?0\d)(?:${value})`;
  }

  /** Of values that add no field to `shape` where one could be read: in a struct, or at a path that `isOpen`. */
  known(shape: unknown, path: readonly string[], places: Places, inside?: ColumnType): string {
    if (typeof shape !== "object") return this.#scalar;
    const type = inside ?? places.typeAt(path);
    const isOpen = !inside && places.isOpen(path);
    if (!isOpen && !(type && hasFields(type))) return anyOf([this.#scalar, this.#nested]);
    if (!isRecord(shape)) {
      const item = type?.kind === "array" && this.known((shape as unknown[])[0], path, places, type.element);
      return anyOf([this.#scalar, item ? this.#list("\\[", item, "\\]") : `(?=\\[)${this.#nested}`]);
    }
    const fields = new Map(type?.kind === "struct" ? Object.entries<ColumnType>(type.fields) : []);
    const members = Object.entries(shape).map(([key, inner]) =>
      this.#member(keyPattern(key), this.known(inner, [...path, key], places, fields.get(key))),
    );
    return anyOf([this.#scalar, this.#list("\\{", anyOf(members), "\\}")]);
  }

  /** Matches one record and what ends it. Only one whose members are `inOrder` is sure to have each needed one, and once. */
  record(members: readonly Member[], inOrder: boolean): RegExp {
    const gap = this.#gap;
    const each = members.map(
      ({ key, value }) => `${this.#member(keyPattern(key), value)}${gap}(?:,${gap}(?=")|(?=\\}))`,
    );
    const ordered = each.map((member, index) => (members[index]?.isNeeded ? member : `(?:${member})?`)).join("");
    // Most records have every member and no spaces, which is matched in half the time.
    const compact = members.map(({ key, value }) => `${keyPattern(key)}:${value}`).join(",");
    const body = inOrder ? anyOf([compact, ordered]) : `${anyOf(each)}*`;
    return new RegExp(String.raw`${gap}\{${gap}${body}\}${gap}${this.hasLines ? "\\r?\\n" : ",?"}`, "y");
  }

  #member(key: string, value: string): string {
    return `${key}${this.#gap}:${this.#gap}${value}`;
  }

  #list(opener: string, item: string, closer: string): string {
    return `${opener}${this.#gap}(?:${item}${this.#gap}(?:,${this.#gap}(?!${closer})|(?=${closer})))*${closer}`;
  }
}

/** What the declared columns want of the paths in a record. */
export interface Places {
  typeAt(path: readonly string[]): ColumnType | undefined;
  /** Whether a column may read a field inside it, under `flatten`. */
  isOpen(path: readonly string[]): boolean;
}

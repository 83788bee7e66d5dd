import type { ReaderContext } from "@segmentstream/core";
import { PipelineError, preview } from "@segmentstream/errors";
import { toJsonText } from "@segmentstream/schema";
import { deletion } from "@segmentstream/warehouse";
import { DELETED_AT, isTime, isUnset } from "./deletion-mark.js";
import { fitterOf } from "./fit-values.js";

/** How many keys are remembered, to tell that a deleted record does not follow a row that was loaded. */
const MOST_KEYS = 100_000;

type Fields = Record<string, unknown>;

export type RecordContext = Pick<
  ReaderContext,
  "schema" | "nulls" | "raw" | "shapeSql" | "roles" | "incremental" | "sampling"
>;

/** Turns a stream's records into rows, and those that are marked as deleted into deletions. */
export class DeletedRecords {
  readonly #fit: (record: unknown) => unknown;
  /** Whether the source reads the mark itself, to keep deleted rows or to delete them its own way. */
  readonly #readsMark: boolean;
  #keyProperties: readonly string[] = [];
  readonly #loaded = new Set<string>();

  constructor(private readonly context: RecordContext) {
    const { schema, raw, shapeSql } = context;
    this.#fit = raw ? (record) => ({ record }) : fitterOf(schema);
    this.#readsMark = raw ? Boolean(shapeSql?.includes(DELETED_AT)) : Object.hasOwn(schema, DELETED_AT);
  }

  /** Takes the `key_properties` of a SCHEMA. */
  keyOn(given: unknown): void {
    const { roles, incremental } = this.context;
    if (Array.isArray(given) && roles.key.length === 0 && !incremental) this.#keyProperties = given.map(String);
  }

  /** Why a record's mark does not tell whether its row was deleted. */
  doubtAbout({ [DELETED_AT]: mark }: Fields): [reason: string, remedy: string] | undefined {
    const { raw, nulls, sampling } = this.context;
    if (isUnset(mark, nulls) || sampling || isTime(mark) || this.#judgesItself(mark)) return undefined;
    const remedy = raw
      ? `If it means that the row is not deleted, say so in the shape: nullif(record ->> '${DELETED_AT}', ${preview(String(mark)).replace(/^"|"$/g, "'")}).`
      : typeof mark === "string"
        ? `If it means that the row is not deleted, say so on the source: .nulls([${preview(mark)}]).`
        : `Have the tap write a time or null, or declare the column ${DELETED_AT} to load it as it is.`;
    return [`its ${DELETED_AT} is ${preview(mark)}, which is not the time of a deletion`, remedy];
  }

  /** Undefined for a record that is left out. */
  rowOf(record: Fields, line: number): unknown {
    const { schema, nulls, raw, roles, incremental, sampling } = this.context;
    const isDeleted = !isUnset(record[DELETED_AT], nulls);
    if (this.#readsMark) {
      // So that "is not null" tells a deleted row.
      if (!isDeleted && DELETED_AT in record && (raw || schema[DELETED_AT]?.kind !== "boolean"))
        record[DELETED_AT] = null;
      return this.#fit(record);
    }
    if (!isDeleted) {
      // It is not an undeclared field that was ignored.
      if (!raw && DELETED_AT in record) delete record[DELETED_AT];
      if (this.#keyProperties.length > 0 && this.#loaded.size < MOST_KEYS) this.#loaded.add(this.#keyOf(record));
      return this.#fit(record);
    }
    if (sampling) return undefined;
    if (roles.key.length > 0 && !raw) return deletion(this.#fit(record) as Fields);
    const mayBeLoaded = this.#loaded.size === MOST_KEYS || this.#loaded.has(this.#keyOf(record));
    if (roles.key.length === 0 && !incremental && !mayBeLoaded) return undefined;
    throw new PipelineError({
      code: "outdated_rows",
      subject: { line },
      message: `Line ${line} of the tap's output deletes a row by ${DELETED_AT}, but ${raw ? "the shape does not read that" : "the source has no key to find it by"}.`,
      remedy: raw
        ? `Select "(record ->> '${DELETED_AT}') is not null as deleted", and give mergeOn() { deleteWhen: "deleted" }.`
        : `Add mergeOn(key). To keep deleted rows instead, declare the column ${DELETED_AT}.`,
    });
  }

  /** A declared column's type judges any mark. A shape judges `true`, and those that it names. */
  #judgesItself(mark: unknown): boolean {
    const { raw, shapeSql } = this.context;
    return this.#readsMark && (!raw || mark === true || Boolean(shapeSql?.includes(`'${String(mark)}'`)));
  }

  #keyOf(record: Fields): string {
    return toJsonText(this.#keyProperties.map((name) => record[name] ?? null));
  }
}

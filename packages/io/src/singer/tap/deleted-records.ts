import type { ReaderContext } from "@segmentstream/core";
import { PipelineError } from "@segmentstream/errors";
import { toJsonText } from "@segmentstream/schema";
import { deletion } from "@segmentstream/warehouse";
import { fitterOf } from "./fit-values.js";

/** Set on the record of a row that was deleted. The record may have little else than its key. */
export const DELETED_AT = "_sdc_deleted_at";

/** How many keys are remembered, to tell that a deleted record does not follow a row that was loaded. */
const MOST_KEYS = 100_000;

type Fields = Record<string, unknown>;

export type RecordContext = Pick<ReaderContext, "schema" | "raw" | "shapeSql" | "roles" | "incremental" | "sampling">;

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

  /** Undefined for a record that is left out. */
  rowOf(record: Fields, line: number): unknown {
    if (this.#readsMark) return this.#fit(record);
    const { raw, roles, incremental, sampling } = this.context;
    const isDeleted = (record[DELETED_AT] ?? "") !== "";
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

  #keyOf(record: Fields): string {
    return toJsonText(this.#keyProperties.map((name) => record[name] ?? null));
  }
}

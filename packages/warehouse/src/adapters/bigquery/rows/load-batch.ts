import { createReadStream } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { removeHeldFolder } from "@segmentstream/runtime/internal/state-files";
import { type ColumnType, type Schema, t } from "@segmentstream/schema";
import { DELETED } from "../../../contract/adapter.js";
import type { Data, WriteOptions } from "../../../contract/change.js";
import { makeTemporaryFolder } from "../../../load/temporary-folders.js";
import { stagedLocally } from "../../../local/local-engine.js";
import { functions } from "../../../local/sql/functions.js";
import { type Changes, withScalarsChanged } from "../../../local/sql/map-scalars.js";
import { POSITION, withPositions } from "../../../local/sql/row-order.js";
import * as local from "../../../local/sql/spelling.js";
import type { LocalWriterOptions } from "../../../local/table-writer.js";

/** In staged rows, a number that grows in the order that they came. */
export const ORDER = "_ss_order";

/** BigQuery cannot read these as DuckDB prints them. */
const AS_LOADED: Changes = {
  interval: (value) => functions.textOf(value, "interval"),
  bytes: (value) => functions.textOf(value, "bytes"),
};

/** With `change` applied to each scalar type, at any depth. */
export function mapScalars(schema: Schema, change: (type: ColumnType) => ColumnType): Schema {
  const map = (type: ColumnType): ColumnType => {
    if (type.kind === "array") return { ...type, element: map(type.element) };
    return type.kind === "struct" ? { ...type, fields: mapScalars(type.fields, change) } : change(type);
  };
  return Object.fromEntries(Object.entries(schema).map(([name, type]) => [name, map(type)]));
}

/**
 * Rows on their way to one load job. The local engine validates them and writes them as JSON Lines, with every value as
 * text so that no digit passes through a float.
 */
export class LoadBatch {
  rows = 0;
  #folder: string | undefined;
  readonly #files: string[] = [];

  constructor(private readonly options: LocalWriterOptions) {}

  /** Its columns, in a table. */
  get schema(): Schema {
    return { ...this.options.schema, ...(this.options.key && { [DELETED]: t.boolean() }), [ORDER]: t.int64() };
  }

  /** Numbers its rows from `first`. */
  async add(data: Exclude<Data, { warehouseSql: string }>, options: WriteOptions = {}, first = 0n): Promise<void> {
    this.#folder ??= makeTemporaryFolder();
    const file = join(this.#folder, `${this.#files.length}.jsonl`);
    const { schema } = this;
    const columns = Object.entries(mapScalars(schema, () => t.string())).map(([name, type]) => {
      const value =
        name === ORDER
          ? `${POSITION} + ${first}`
          : withScalarsChanged(local.identifier(name), schema[name] as ColumnType, AS_LOADED);
      return `cast(${value} as ${local.sqlType(type)}) as ${local.identifier(name)}`;
    });
    this.rows += await stagedLocally(data, { ...this.options, ...options }, (engine, table) =>
      engine.run(
        `copy (select ${columns.join(", ")} from ${withPositions(table, this.schema)}) to ${local.literal(file)} (format json)`,
      ),
    );
    this.#files.push(file);
  }

  /** Ends early once the signal has aborted: an upload cannot be withdrawn, only finished. */
  open(): Readable {
    const [files, { signal }] = [this.#files, this.options];
    async function* chunks() {
      for (const file of files) {
        for await (const chunk of createReadStream(file)) {
          if (signal.aborted) return;
          yield chunk;
        }
      }
    }
    return Readable.from(chunks(), { objectMode: false });
  }

  async discard(): Promise<void> {
    if (this.#folder) removeHeldFolder(this.#folder);
  }
}

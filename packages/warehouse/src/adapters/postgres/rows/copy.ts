import { createReadStream } from "node:fs";
import { join } from "node:path";
import { removeHeldFolder } from "@segmentstream/runtime/internal/state-files";
import { deletedKey, deletion } from "@segmentstream/schema/internal";
import { DELETED, type WriterOptions } from "../../../contract/adapter.js";
import type { Data, RowStream, WriteOptions } from "../../../contract/change.js";
import { drainRows, rejecting, strayDeletion } from "../../../load/drain-rows.js";
import { makeTemporaryFolder } from "../../../load/temporary-folders.js";
import { stagedLocally } from "../../../local/local-engine.js";
import { identifier, literal as localLiteral } from "../../../local/sql/spelling.js";
import { columnList } from "../../../sql/column-list.js";
import type { Session } from "../session.js";
import { rowEncoder } from "./encode.js";

const CHUNK_LENGTH = 1 << 16;

export interface CopyOptions extends WriterOptions, WriteOptions {
  readonly signal: AbortSignal;
}

export const columnsFor = (session: Session, { schema, key }: Pick<CopyOptions, "schema" | "key">): string =>
  columnList(session.dialect, [...Object.keys(schema), ...(key ? [DELETED] : [])]);

/** Validates rows, copies them into a table and counts them. */
export function copyRows(session: Session, table: string, rows: RowStream, options: CopyOptions): Promise<number> {
  const { schema, key, onUndeclared = () => {}, reject, signal } = options;
  const [encode, encodeKey] = [rowEncoder(schema, onUndeclared), key && rowEncoder(schema, () => {}, key)];
  const end = key ? "\tf\n" : "\n";
  return session.copy(`copy ${table} (${columnsFor(session, options)}) from stdin`, async (sink) => {
    let chunk = "";
    function add(row: unknown): void {
      const deleted = (row as object | undefined)?.constructor === Object ? undefined : deletedKey(row);
      if (!deleted) chunk += encode(row) + end;
      else if (encodeKey) chunk += `${encodeKey(deleted)}\tt\n`;
      else throw strayDeletion(deleted);
      if (chunk.length < CHUNK_LENGTH) return;
      sink.write(chunk);
      chunk = "";
    }
    await drainRows(rows, rejecting(add, reject), signal, sink.drained);
    if (chunk !== "") sink.write(chunk);
  });
}

/** Has the local engine read and filter data, and copies what it leaves: as a file, unless a column is nested. */
export function copyThroughLocal(
  session: Session,
  table: string,
  data: Exclude<Data, { warehouseSql: string }>,
  options: CopyOptions,
): Promise<number> {
  const { schema, key, signal } = options;
  return stagedLocally(data, options, async (engine, staged) => {
    if (Object.values(schema).some(({ kind }) => kind === "array" || kind === "struct")) {
      const rows = async function* () {
        for await (const page of engine.pages(`from ${staged}`))
          yield page.map((row) => (row[DELETED] ? deletion(row) : row));
      };
      return copyRows(session, table, rows(), { schema, key, signal });
    }
    const folder = makeTemporaryFolder();
    try {
      const file = join(folder, "rows.csv");
      const hex = Object.keys(schema)
        .filter((name) => schema[name]?.kind === "bytes")
        .map((name) => `'\\x' || hex(${identifier(name)}) as ${identifier(name)}`);
      const rows = hex.length > 0 ? `(select * replace (${hex}) from ${staged})` : staged;
      await engine.run(`copy ${rows} to ${localLiteral(file)} (format csv, header false, force_quote *)`);
      return await session.copy(
        `copy ${table} (${columnsFor(session, options)}) from stdin (format csv)`,
        async (sink) => {
          for await (const chunk of createReadStream(file, { highWaterMark: 1 << 20 })) {
            sink.write(chunk);
            await sink.drained();
          }
        },
      );
    } finally {
      removeHeldFolder(folder);
    }
  });
}

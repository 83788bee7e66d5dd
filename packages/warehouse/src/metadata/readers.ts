import type { Adapter } from "../contract/adapter.js";
import { LEDGER_FORMAT, scopeKey, WHOLE_TABLE } from "../contract/ledger.js";
import type { WarehouseHandle } from "../contract/warehouse.js";
import { countDeadLetters, readDeadLetters } from "./dead-letters.js";
import { Format1Ledger } from "./format-1.js";
import { readFields, readHistory, readLastCommits, readRecords, readWork } from "./read-ledger.js";
import { readState } from "./source-states.js";
import type { Metadata } from "./tables.js";

type Readers = Pick<
  WarehouseHandle,
  | "ledger"
  | "work"
  | "pipelinesWith"
  | "history"
  | "lastCommits"
  | "deadLetters"
  | "countDeadLetters"
  | "state"
  | "fields"
  | "draftSchema"
>;

/** What a handle tells of the metadata. Looking creates and migrates nothing. */
export function metadataReaders(adapter: Adapter, metadata: Metadata): Readers {
  async function fromLedger<Item>(
    read: () => Promise<Item[]>,
    readOld: (ledger: Format1Ledger) => Item[],
  ): Promise<Item[]> {
    const format = await adapter.format();
    if (format !== 1) return format === undefined ? [] : read();
    return readOld(await Format1Ledger.read(adapter, metadata.sql("ledger")));
  }

  return {
    async ledger(tables, keys) {
      if (tables?.length === 0) return [];
      const all = await fromLedger(
        () => readRecords(adapter, metadata, tables, keys),
        (old) => old.records(tables),
      );
      const records = tables ? all : all.filter(({ table }) => table.schema !== metadata.schema);
      const exist = records.length > 0 ? await adapter.exist(records.map(({ table }) => table)) : [];
      return records.filter((_, index) => exist[index]);
    },
    work: async (names, keys) =>
      names.length === 0
        ? []
        : fromLedger(
            () => readWork(adapter, metadata, names, keys),
            (old) => old.work(names),
          ),
    async pipelinesWith(kinds) {
      if ((await adapter.format()) !== LEDGER_FORMAT) return [];
      const wanted = kinds.map((kind) => adapter.dialect.literal(kind));
      const rows = await adapter.all(`select distinct pipeline from ${metadata.sql("work")} where kind in (${wanted})`);
      return rows.map(({ pipeline }) => pipeline as string);
    },
    history: (of) =>
      fromLedger(
        () => readHistory(adapter, metadata, of),
        (old) => old.history(of),
      ),
    lastCommits: async (of, keys) =>
      keys.length === 0
        ? []
        : fromLedger(
            () => readLastCommits(adapter, metadata, of, keys),
            // The next run migrates it.
            (old) => old.history(of).flatMap((entry) => (keys.includes(entry.key) ? { ...entry, runId: "" } : [])),
          ),
    fields: async (table) =>
      (await adapter.format()) === LEDGER_FORMAT ? readFields(adapter, metadata, table) : new Map(),
    async deadLetters(table, limit) {
      const format = await adapter.format();
      return format ? readDeadLetters(adapter, metadata, table, { format, limit }) : [];
    },
    countDeadLetters: async (tables) =>
      tables.length > 0 && (await adapter.format()) ? countDeadLetters(adapter, metadata, tables) : tables.map(() => 0),
    async draftSchema(table) {
      const draft = adapter.draftOf(table);
      const isThere = (await adapter.format()) === LEDGER_FORMAT && (await adapter.exist([draft]))[0];
      return isThere ? (await readRecords(adapter, metadata, [draft], [WHOLE_TABLE]))[0]?.schema : undefined;
    },
    async state(asked, { scope, draft }) {
      const table = draft ? adapter.draftOf(asked) : asked;
      const isThere = (await adapter.format()) && (await adapter.exist([table]))[0];
      return isThere ? readState(adapter, metadata, table, scopeKey(scope)) : undefined;
    },
  };
}

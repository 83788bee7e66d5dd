import type { Adapter, CommitSession } from "../contract/adapter.js";
import type { Change, Receipt } from "../contract/change.js";
import { isCopyName } from "../contract/copies.js";
import { tableKey } from "../contract/ledger.js";
import type { TableName, WarehouseHandle } from "../contract/warehouse.js";
import type { Operation } from "../metadata/operation.js";
import { metadataReaders } from "../metadata/readers.js";
import { planAmendments, tablesAmended } from "./amend.js";
import { applyProperties } from "./apply-properties.js";
import { copyTables, promoteDraft } from "./copy/copy-tables.js";
import { afterUnfinishedCopy } from "./copy/finish-copy.js";
import { UnfinishedCopy } from "./copy/unfinished-copy.js";
import { dropTables } from "./drop-tables.js";
import { emptyAmong } from "./empty-tables.js";
import { Engine, type Permit } from "./engine.js";
import { examine } from "./examine.js";
import { GroupCommit } from "./group-commit.js";
import { propertiesFrom } from "./plan/properties.js";
import { planPruning } from "./prune-ledger.js";
import { publishAsScript } from "./publish-as-script.js";
import { publishInTransaction } from "./publish-in-transaction.js";
import { ScriptCommit } from "./script-commit.js";
import { TransactionCommit } from "./transaction-commit.js";

const adapters = new WeakMap<WarehouseHandle, Adapter>();

/** Puts the publish engine on an adapter. This is what a `Warehouse`'s `open` gives. */
export function createHandle(adapter: Adapter): WarehouseHandle {
  const engine = new Engine(adapter);
  const { metadata } = engine;
  const { commits, sharing } = adapter;
  const groups = commits.kind === "transactions" ? new GroupCommit(engine, commits) : undefined;

  async function publishAll(changes: readonly Change[], permit: Permit): Promise<Receipt[]> {
    if (changes.length === 0) return [];
    if (new Set(changes.map(({ table }) => tableKey(table))).size < changes.length)
      throw new Error("One commit cannot hold two changes to one table.");
    return commits.kind === "scripts"
      ? publishAsScript(engine, commits, changes, permit)
      : publishInTransaction(engine, commits, changes, permit);
  }

  /** Commits operations on the metadata, which may be repeated. */
  async function write(
    token: string,
    leased: readonly TableName[],
    plan: (session: CommitSession) => Promise<readonly Operation[]>,
  ): Promise<void> {
    const options = { token, leased, commitIds: [], signal: new AbortController().signal };
    if (commits.kind === "scripts") {
      return ScriptCommit.use(engine, commits, options, async (commit) => {
        await commit.script.transact(await commit.statementsOf(await plan(commit.script)), "false");
      });
    }
    return TransactionCommit.use(engine, commits, options, async (commit) => {
      commit.transaction.begin();
      await commit.apply(await plan(commit.transaction));
      await commit.transaction.commit();
    });
  }

  const handle: WarehouseHandle = {
    query: (sql, options) => adapter.query(sql, options),
    columnsOf: (sql, schema) => adapter.columnsOf(sql, schema),
    estimate: adapter.estimate?.bind(adapter),
    scratch: (data, options) => adapter.scratch(data, options),
    unload: (sql, options) => adapter.unload(sql, options),
    site: () => adapter.site(),
    requireLease: (name, token) => adapter.requireLease(name, token),
    turns: adapter.turns,
    sharing: sharing && {
      ...sharing,
      async take(lease) {
        const taken = { release: () => sharing.release(lease) };
        await afterUnfinishedCopy(engine, { holder: lease.holder, waitMs: 0 }, () =>
          sharing.take(lease).then(() => taken),
        );
      },
    },
    close: () => adapter.close(),
    has: async (table) => (await adapter.exist([table]))[0] as boolean,
    emptyAmong: (tables) => emptyAmong(adapter, metadata.dialect, tables),
    reach: async (other) => (adapters.has(other) ? adapter.reach(adapters.get(other) as Adapter) : undefined),

    ...metadataReaders(adapter, metadata),

    async lease(items, options) {
      const { token, release } = await afterUnfinishedCopy(engine, options, () => adapter.lease(items, options));
      return { token, release: () => release().finally(() => engine.forget(token)) };
    },
    async publish(change, token, signal, grouping) {
      if (groups && grouping && change.mode.kind === "replace")
        return groups.publish(change, { token, signal }, grouping);
      return (await publishAll([change], { token, signal }))[0] as Receipt;
    },
    publishAll: (changes, token, signal) => publishAll(changes, { token, signal }),
    promote: (promotion, token, signal) => promoteDraft(engine, promotion, { token, signal }),
    copy: (commit, token, signal) => copyTables(engine, commit, { token, signal }),
    hasUnfinishedCopy: async () => commits.kind === "scripts" && (await handle.has(new UnfinishedCopy(engine).table)),
    hasCopies: async () => (await adapter.metadataTables()).some(isCopyName),

    async definitionOf({ table, properties }) {
      const { view, comments } = await adapter.describe(table);
      return { view, properties: properties && propertiesFrom(properties, comments) };
    },

    applyProperties: (claim, properties, token, signal) =>
      applyProperties(engine, claim, properties, { token, signal }),
    examine: (records) => examine(engine, records),
    drop: (tables, token, signal) => dropTables(engine, tables, { token, signal }),

    note: (notes) => write("", [], (session) => engine.noting(session, notes)),

    forget: (work, key) =>
      write("", [], async () => [
        `delete from ${metadata.sql("work")} where ${metadata.aboutWork([work])} and partition_key = ${adapter.dialect.literal(key)}`,
      ]),

    // One at a time, since two would delete the same rows of work.
    pruneLedger: (pruning, { runId, token }) =>
      engine.exclusively(["pruning"], async () => {
        const plan = await planPruning(engine, pruning, runId);
        if (plan) await write(token, pruning.tables, plan);
      }),

    async amend(amendments, { runId, token }) {
      const given = amendments.filter(({ entries }) => entries.length > 0);
      if (given.length === 0) return;
      const plan = (session: CommitSession) => planAmendments(engine, session, given, runId);
      // An entry that was emptied is no longer what the cache builds on.
      await write(token, tablesAmended(given), plan).finally(
        () => given.some((each) => each.forgetsState) && engine.distrust(token),
      );
    },
    reassign(tables, pipeline, token) {
      const isTheirs = tables.map((table) => `(${metadata.about(table)})`).join(" or ");
      engine.distrust(token);
      return write(token, tables, async () => [
        `update ${metadata.sql("ledger")} set pipeline = ${adapter.dialect.literal(pipeline)} where ${isTheirs}`,
      ]);
    },
  };
  adapters.set(handle, adapter);
  return handle;
}

import type { Schema } from "@segmentstream/schema";
import type { Change, Data, Receipt } from "../contract/change.js";
import { tableKey } from "../contract/ledger.js";
import type { Transactions } from "../contract/transaction.js";
import { commitOptionsOf, type Engine, type Permit } from "./engine.js";
import type { Incoming } from "./plan/exchange.js";
import { requireRebuilt } from "./require-kept.js";
import { gather } from "./stage.js";
import { findTargets, receiptsOf } from "./targets.js";
import { TransactionCommit } from "./transaction-commit.js";
import { requireValid } from "./validate.js";

/**
 * Publishes changes in a transaction of their own. With `instead`, which is for a lone change, rows that are few enough to
 * keep in memory are given to that and not written.
 */
export async function publishInTransaction(
  engine: Engine,
  transactions: Transactions,
  changes: readonly Change[],
  permit: Permit,
  instead?: (rows: Data) => Promise<Receipt>,
): Promise<Receipt[]> {
  const { token, signal } = permit;
  const outcome = await TransactionCommit.use(
    engine,
    transactions,
    commitOptionsOf(changes, permit),
    async (commit) => {
      const { transaction } = commit;
      async function select(schema: Schema, rows: readonly object[]): Promise<string> {
        const table = await transaction.stagingTable({ schema });
        await table.write({ rows });
        return `select * from ${(await table.finish()).sql}`;
      }

      let targets = await findTargets(engine, transaction, changes, token);
      const gathered = new Map<Change, Incoming>();
      for (const target of targets) {
        const { change, asked, isApplied } = target;
        if (isApplied || change.mode.kind === "view" || commit.isInPlace(target)) continue;
        const incoming = await gather(transaction, change, signal, select);
        await requireValid(transaction, change, incoming);
        await requireRebuilt(engine, transaction, target, incoming, select);
        gathered.set(asked, incoming);
      }

      // Slices that are replaced in place do not conflict. Any other change depends on the rest of its table.
      const locked = targets
        .filter(({ asked }) => gathered.has(asked) || asked.mode.kind === "append")
        .map(({ change }) => change.table)
        .sort((a, b) => (tableKey(a) < tableKey(b) ? -1 : 1));
      async function write(): Promise<Receipt[] | Data> {
        for (const table of locked) await transaction.lock(table);
        if (locked.length > 0) targets = await findTargets(engine, transaction, changes, token);
        transaction.begin();
        for (const target of targets.filter(({ isApplied }) => !isApplied)) {
          const incoming = gathered.get(target.asked);
          if (incoming) await commit.writeGathered(target, incoming);
          else if (target.change.mode.kind === "view") await commit.writeView(target);
          else {
            const buffered = await commit.writeInPlace(target, instead !== undefined);
            if (buffered) return buffered;
          }
        }
        return receiptsOf(engine, targets, await commit.finish());
      }
      // The transaction must be gone before the next one's turn.
      return engine.exclusively(locked.map(tableKey), () => write().finally(() => transaction.close()));
    },
  );
  return Array.isArray(outcome) ? outcome : [await (instead as NonNullable<typeof instead>)(outcome)];
}

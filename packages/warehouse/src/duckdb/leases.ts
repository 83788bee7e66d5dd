import { tableKey } from "../contract/ledger.js";
import type { Lease, TableName, WaitOptions } from "../contract/warehouse.js";
import { waitForHolder } from "../load/wait-for-holder.js";
import { leaseLost } from "../publish/refusals.js";

/** Who in this process may write which tables. DuckDB's file lock keeps other processes out, and dies with its holder. */
export class Leases {
  readonly #held = new Map<string, { token: string; holder: string }>();
  #issued = 0;

  /** `meanwhile` is called whenever another holds one of the tables. */
  take(tables: readonly TableName[], options: WaitOptions, meanwhile: () => Promise<void>): Promise<Lease> {
    const keys = tables.map(tableKey);
    return waitForHolder<Lease>("A table that this run writes", options, () => {
      for (const key of keys) {
        const other = this.#held.get(key);
        if (other) return meanwhile().then(() => ({ heldBy: other.holder }));
      }
      const token = `lease-${++this.#issued}`;
      for (const key of keys) this.#held.set(key, { token, holder: options.holder });
      const release = async () => {
        for (const key of keys) if (this.#held.get(key)?.token === token) this.#held.delete(key);
      };
      return { taken: { token, release } };
    });
  }

  isHeld(table: TableName): boolean {
    return this.#held.has(tableKey(table));
  }

  require(table: TableName, token: string): void {
    if (this.#held.get(tableKey(table))?.token !== token) throw leaseLost(table);
  }
}

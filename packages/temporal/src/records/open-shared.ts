import { UsageError } from "@segmentstream/core";
import type { Project } from "@segmentstream/core/internal";
import type { Sharing, WarehouseHandle } from "@segmentstream/warehouse";

export type SharedHandle = WarehouseHandle & { readonly sharing: Sharing };

/** Opens a warehouse that several machines can write to. */
export async function openShared({ warehouse }: Project, stateDir: string, holder: string): Promise<SharedHandle> {
  // Opening a file would create it.
  const handle =
    warehouse.kind === "duckdb" ? undefined : await warehouse.open({ access: "write", holder, waitMs: 0, stateDir });
  if (handle?.sharing) return handle as SharedHandle;
  await handle?.close();
  const reason = handle
    ? "its adapter cannot be shared among machines"
    : "only one process at a time can write to a DuckDB file";
  throw new UsageError({
    code: "unshared_warehouse",
    message: `Temporal's workers cannot use the warehouse ${warehouse.location}: ${reason}.`,
    remedy: "Use Postgres or BigQuery, perhaps as a target, or run without Temporal.",
  });
}

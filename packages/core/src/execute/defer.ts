import { PipelineError } from "@segmentstream/errors";
import type { WarehouseHandle } from "@segmentstream/warehouse";
import { tableLabel } from "@segmentstream/warehouse/internal";
import { labelOf, type TableDefinition } from "../define/definitions.js";
import type { Published } from "../plan/freshness/published.js";
import { readPublished } from "../plan/freshness/read-published.js";
import type { Project } from "../plan/project.js";
import { selectRows } from "./read-table.js";

export interface Place {
  readonly project: Project;
  readonly handle: WarehouseHandle;
}

/** Has `own` read some tables from another target: in place where its warehouse can reach them, else from copies. */
export async function deferTo(
  other: Place,
  own: Place & { readonly published: Published },
  tables: readonly TableDefinition[],
  { now, signal }: { now: Date; signal: AbortSignal },
): Promise<void> {
  const nameOf = await own.handle.reach(other.handle);
  for (const asset of tables) {
    const table = other.project.tableOf(asset);
    if (!(await other.handle.has(table))) {
      throw new PipelineError({
        code: "missing_input",
        subject: { input: asset.name, table: tableLabel(table) },
        message: `${labelOf(asset)} is not in this run, and target "${other.project.setting.target}" has no table ${tableLabel(table)}.`,
        remedy:
          asset.kind === "external"
            ? "Create the table there, or correct the external's tier() or table()."
            : `Select "${asset.name}" too, or build it in that target first.`,
      });
    }
    const copy = () =>
      own.handle.scratch(
        { rows: selectRows(other.project, other.handle, asset, signal) },
        { schema: asset.schema, signal },
      );
    own.project.elsewhere.set(asset.name, nameOf ? nameOf(table) : (await copy()).sql);
  }
  await readPublished(other.project, other.handle, tables, now, own.published);
}

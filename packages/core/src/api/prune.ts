import { listNames, PipelineError, preview } from "@segmentstream/errors";
import type { TableRecord } from "@segmentstream/warehouse";
import { tableKey } from "@segmentstream/warehouse/internal";
import type { PipelineDefinition } from "../define/definitions.js";
import { invalidOption } from "../errors.js";
import { removeNote } from "../execute/export/batches/sender-notes.js";
import { assess, findUndeclared, type UndeclaredTable } from "../inspect/prunable.js";
import { undeclaredAmong } from "../plan/ownership/undeclared.js";
import type { Project } from "../plan/project.js";
import { leasing } from "../preview/writing.js";
import { type AccessOptions, requireBoolean } from "./options.js";
import { look, resolvedProjectOf, write } from "./place.js";

export interface PruneOptions extends AccessOptions {
  /** Drops them. Without it, they are only listed. */
  readonly yes?: boolean;
  /** Tables, as `schema.table`, or the assets that wrote them. Default: all. */
  readonly select?: readonly string[];
}

export interface PruneResult {
  readonly pipeline: string;
  readonly target: string | null;
  /** Whether those of `tables` that are not `kept` have been dropped. */
  readonly dropped: boolean;
  readonly tables: readonly UndeclaredTable[];
}

export async function prune(definition: PipelineDefinition, options: PruneOptions): Promise<PruneResult> {
  // Another machine may have loaded a table that this one has not seen its reader list.
  const project = await resolvedProjectOf(definition, options, definition.readers.length > 0 ? "run" : "describe");
  const [unlisted] = project.resolution.unlisted ?? [];
  if (unlisted) throw new PipelineError(unlisted);
  const { yes = false, select } = options;
  requireBoolean("yes", yes);
  if (select !== undefined && !Array.isArray(select))
    throw invalidOption(`The option select cannot be ${preview(select)}.`, "Give a list of names.");
  const about = { pipeline: project.name, target: project.setting.target, dropped: yes };
  if (yes) {
    const records = await look(project, "read", options, (handle) => findUndeclared(project, handle, select));
    return { ...about, tables: records.length > 0 ? await drop(project, records, options) : [] };
  }
  return look(project, "read", options, async (handle) => {
    const prunable = await assess(project, handle, await findUndeclared(project, handle, select));
    return { ...about, tables: prunable.map(({ shown }) => shown) };
  });
}

function drop(project: Project, seen: readonly TableRecord[], options: PruneOptions): Promise<UndeclaredTable[]> {
  const tables = seen.map(({ table }) => table);
  return write(project, "a prune", options, (writing) =>
    leasing(writing, tables, async (token) => {
      const { handle, waiting } = writing;
      // The holder that this has waited for may have taken a table over, or written to it.
      const records = undeclaredAmong(project, await handle.ledger(tables));
      const written = writtenSince(seen, records);
      const prunable = (await assess(project, handle, records)).map(({ shown, found }) => ({
        found,
        shown: written.has(tableKey(found.table)) ? { ...shown, kept: "A run has just written to it." } : shown,
      }));
      const going = prunable.filter(({ shown }) => !shown.kept);
      requireNoDependents(going.map(({ shown }) => shown));
      await handle.drop(
        going.map(({ found }) => found),
        token,
        waiting.signal,
      );
      for (const { found } of going) removeNote(project, found.table);
      return prunable.map(({ shown }) => shown);
    }),
  );
}

function writtenSince(seen: readonly TableRecord[], now: readonly TableRecord[]): Set<string> {
  const latest = new Map(seen.map(({ table, entries }) => [tableKey(table), entries.at(-1)?.commitId]));
  const written = now.filter(({ table, entries }) => latest.get(tableKey(table)) !== entries.at(-1)?.commitId);
  return new Set(written.map(({ table }) => tableKey(table)));
}

function requireNoDependents(tables: readonly UndeclaredTable[]): void {
  const needed = tables.filter(({ dependents }) => dependents.length > 0);
  if (needed.length === 0) return;
  throw new PipelineError({
    code: "would_cascade",
    subject: { table: needed[0]?.table, reaches: needed[0]?.dependents[0] },
    message: needed.map(({ table, dependents }) => `${table} is needed by ${listNames(dependents)}.`).join(" "),
    remedy:
      "Change or drop those first; a view of this pipeline changes when it is run. Or name the other tables to prune. Nothing was dropped.",
  });
}

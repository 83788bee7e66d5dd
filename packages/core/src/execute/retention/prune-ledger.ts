import type { TableName, WaitOptions, WarehouseHandle } from "@segmentstream/warehouse";
import { CLOCK_SKEW_MS, LEDGER_PRUNING, prunedWorkOf } from "@segmentstream/warehouse/internal";
import type { AssetDefinition } from "../../define/definitions.js";
import { retentionOf } from "../../define/retention.js";
import { invalidOption } from "../../errors.js";
import type { Published } from "../../plan/freshness/published.js";
import { readPublished } from "../../plan/freshness/read-published.js";
import { leasedBy, writtenBy } from "../../plan/ownership/leased.js";
import type { Project } from "../../plan/project.js";
import { namesOf, type Step } from "../../plan/steps/step.js";
import { newRunId, startOfRun } from "../record/run-file.js";
import { scanRuns } from "../record/run-history.js";
import { runIdsIn } from "../record/run-ids.js";

const DAY_MS = 86_400_000;
const MOST_RUNS_READ = 10_000;

/**
 * The tables to prune before some assets are written, or undefined if it is not the time. An asset's first commit of a day in
 * UTC is the time, which costs nothing to tell and needs no state folder.
 */
export function dueForPruning(
  project: Project,
  written: Iterable<AssetDefinition>,
  published: Published,
): TableName[] | undefined {
  if (retentionOf(project.definition.retention, "ledger") === Number.POSITIVE_INFINITY) return undefined;
  const today = newRunId(new Date()).slice(0, 8);
  const built = [...written].filter(({ kind, name }) => kind !== "external" && published.countOf(name) > 0);
  const due = built.filter(({ name }) => {
    const isOfToday = (key: string) =>
      published.entriesAt(name, key).some(({ commitId }) => commitId.startsWith(today));
    return published.keysOf(name).findLast(isOfToday) === undefined;
  });
  const tables = leasedBy(project, due, null).filter((item) => typeof item !== "string");
  // Work is pruned for the whole pipeline at once, and a task that is reused from a cache never has a commit of today.
  return tables.length > 0 || (due.length > 0 && due.length === built.length) ? tables : undefined;
}

/** Deletes the old, superseded rows of some leased tables and of the pipeline's work. */
export async function pruneLedger(
  project: Project,
  handle: WarehouseHandle,
  tables: readonly TableName[],
  by: { readonly runId: string; readonly token: string },
): Promise<void> {
  const old = Math.max(0, Date.now() - retentionOf(project.definition.retention, "ledger"));
  const before = Math.min(old, (await earliestToRerun(project, old)) - CLOCK_SKEW_MS);
  // By whole days, so that a run that keeps failing finds nothing more to delete.
  const pruning = { tables, before: new Date(before - (before % DAY_MS)), mostRows: LEDGER_PRUNING.mostRows };
  await handle.pruneLedger({ pipeline: project.name, ...pruning }, by);
}

/** The same before a run on other machines, which takes its own lease. */
export async function pruneLedgerApart(
  project: Project,
  handle: WarehouseHandle,
  steps: readonly Step[],
  waiting: WaitOptions,
): Promise<void> {
  const [now, written] = [new Date(), [...writtenBy(project, steps)].filter(({ kind }) => kind !== "external")];
  const tables = dueForPruning(project, written, await readPublished(project, handle, written, now));
  if (!tables) return;
  const { token, release } = await handle.lease(tables, waiting);
  await pruneLedger(project, handle, tables, { runId: newRunId(now), token }).finally(release);
}

/** No run that began before this, and before `until`, can be rerun from here. A rerun asks the ledger what its run committed. */
async function earliestToRerun({ name, setting }: Project, until: number): Promise<number> {
  let read = 0;
  for await (const { id, run } of scanRuns(setting.stateDir, (await runIdsIn(setting.stateDir)).oldestFirst())) {
    const start = startOfRun(id);
    if (start >= until + CLOCK_SKEW_MS) break;
    const isUndone = run?.pipeline === name && run.status !== "succeeded" && !run.detached;
    if (!Number.isNaN(start) && (isUndone || ++read >= MOST_RUNS_READ)) return start;
  }
  return Number.POSITIVE_INFINITY;
}

/** Refuses a rerun that could commit twice, since a run from another state folder has pruned the proof. */
export async function requireUnpruned(
  project: Project,
  handle: WarehouseHandle,
  steps: readonly Step[],
): Promise<void> {
  const repeats = steps.filter(({ commitsAs }) => commitsAs);
  const names = [...new Set(repeats.flatMap(namesOf))].map((asset) => prunedWorkOf(project.name, asset));
  for (const { work, entries } of await handle.work(names)) {
    const [runId = ""] = repeats.flatMap((step) => (namesOf(step).includes(work.asset) && step.commitsAs) || []).sort();
    if (Date.parse(entries.at(-1)?.version ?? "") >= startOfRun(runId) - CLOCK_SKEW_MS)
      throw invalidOption(
        `The ledger no longer tells whether run ${runId} added its rows to "${work.asset}", so a rerun could add them twice.`,
        "Start a new run. To rerun later than this, raise the ledger's retention.",
        { run: runId, asset: work.asset },
      );
  }
}

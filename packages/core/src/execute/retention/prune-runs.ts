import { readFileSync, writeFileSync } from "node:fs";
import { unlink } from "node:fs/promises";
import { join } from "node:path";
import { isLocked, OWNER_ONLY } from "@segmentstream/runtime/internal/state-files";
import { retentionOf } from "../../define/retention.js";
import { digest } from "../../plan/digest.js";
import type { Project } from "../../plan/project.js";
import { runFileOf, runsFolder, startOfRun } from "../record/run-file.js";
import { scanRuns } from "../record/run-history.js";
import { type RunIds, runIdsIn } from "../record/run-ids.js";
import { isUnsettled } from "../record/unsettled.js";

const ALWAYS_KEPT = 1000;
/** How many old files one run looks at. The next goes on from there. */
const MOST_FILES = 10_000;
const DELETED_AT_ONCE = 200;
const EVERY_MS = 3_600_000;

/** The last pass over a pipeline's runs, and the last id that it looked at if it left some. */
interface Pass {
  readonly at: number;
  readonly keptMs: number;
  readonly after?: string | undefined;
}

const underWay = new Set<string>();

/** Deletes the pipeline's old runs, at most once an hour unless there is a backlog. It never fails. */
export async function pruneRuns(project: Project, signal: AbortSignal | undefined): Promise<void> {
  const { stateDir } = project.setting;
  const note = join(runsFolder(stateDir), `${digest(project.name)}.pruned`);
  const [at, keptMs] = [Date.now(), retentionOf(project.definition.retention, "runs")];
  if (keptMs === Number.POSITIVE_INFINITY || underWay.has(note) || signal?.aborted) return;
  const last = passIn(note);
  if (last?.keptMs === keptMs && last.after === undefined && Math.abs(at - last.at) < EVERY_MS) return;
  underWay.add(note);
  try {
    const ids = await runIdsIn(stateDir);
    if (ids.count <= ALWAYS_KEPT) return;
    const old: string[] = [];
    for (const id of ids.oldestFirst()) {
      if (old.length === MOST_FILES || startOfRun(id) >= at - keptMs) break;
      // A name with no time in it is not ours.
      if (id > (last?.after ?? "") && !Number.isNaN(startOfRun(id))) old.push(id);
    }
    const floor = old.length > 0 ? await oldestKept(project, ids) : "";
    const going = old.filter((id) => id < floor);
    await deleteEnded(project, going, signal);
    const pass: Pass = { at, keptMs, after: going.length === MOST_FILES ? going.at(-1) : undefined };
    if (!signal?.aborted) writeFileSync(note, JSON.stringify(pass), { mode: OWNER_ONLY });
  } catch {
    // The run has ended, and its outcome stands. The next one tries again.
  } finally {
    underWay.delete(note);
  }
}

function passIn(note: string): Pass | undefined {
  try {
    return JSON.parse(readFileSync(note, "utf8"));
  } catch {
    return undefined;
  }
}

/** The oldest of the runs that always stay. Empty if the pipeline has no more than those. */
async function oldestKept({ name, setting }: Project, ids: RunIds): Promise<string> {
  let count = 0;
  for await (const { id, run } of scanRuns(setting.stateDir, ids.newestFirst()))
    if (run?.pipeline === name && ++count === ALWAYS_KEPT) return id;
  return "";
}

async function deleteEnded(project: Project, ids: readonly string[], signal: AbortSignal | undefined): Promise<void> {
  const { stateDir } = project.setting;
  const deleting: Promise<void>[] = [];
  for await (const { id, run } of scanRuns(stateDir, ids)) {
    if (signal?.aborted) break;
    const file = runFileOf(stateDir, id);
    // Other pipelines have their own limits. A file with no first event is nobody's, unless its run is about to write that.
    const hasEnded = run ? run.pipeline === project.name && run.status !== "running" : !isLocked(file);
    if (hasEnded && !isUnsettled(stateDir, id)) deleting.push(unlink(file).catch(() => {}));
    if (deleting.length >= DELETED_AT_ONCE) await Promise.all(deleting.splice(0));
  }
  await Promise.all(deleting);
}

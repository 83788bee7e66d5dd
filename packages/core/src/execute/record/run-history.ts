import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as pause } from "node:timers/promises";
import { preview } from "@segmentstream/errors";
import { requireKnownFormat } from "@segmentstream/errors/internal";
import { isLocked } from "@segmentstream/runtime/internal/state-files";
import { invalidOption, UsageError } from "../../errors.js";
import { namesOf } from "../../plan/steps/step.js";
import { RUN_EXTENSION, RUN_FORMAT, runFileOf, runsFolder } from "./run-file.js";
import { runIdsIn } from "./run-ids.js";
import { linesFrom, outerLines } from "./run-lines.js";
import type { RunEvent, RunExcerpt, RunRecord, RunSummary } from "./run-types.js";

const EXCERPT_BYTES = 2 ** 20;
const MOST_REMEMBERED = 2000;
/** How many are read before other work gets a turn. */
const FILES_A_TURN = 100;

/** A pipeline's runs, newest first. */
export async function listRuns(stateDir: string, pipeline: string, limit: number): Promise<RunSummary[]> {
  const runs: RunSummary[] = [];
  let read = 0;
  for (const id of (await runIdsIn(stateDir)).newestFirst()) {
    const summary = summarize(runFileOf(stateDir, id), rememberedEvents);
    if (summary?.pipeline === pipeline && runs.push(summary) >= limit) break;
    if (++read % FILES_A_TURN === 0) await pause();
  }
  return runs;
}

/** Reads many runs once. `run` is undefined for a file with no first event, and one that cannot be read is left out. */
export async function* scanRuns(
  stateDir: string,
  ids: Iterable<string>,
): AsyncGenerator<{ id: string; run: RunSummary | undefined }> {
  let read = 0;
  for (const id of ids) {
    if (++read % FILES_A_TURN === 0) await pause();
    try {
      yield { id, run: summarize(runFileOf(stateDir, id), (file) => parseEvents(outerLines(file))) };
    } catch {
      // A later version may have written it.
    }
  }
}

/** One run, by its id or by a beginning that only it has. */
export function readRun(stateDir: string, wanted: string): RunRecord {
  let events: RunEvent[] = [];
  const readAll = (file: string) => (events = parseEvents(linesFrom(file, 0, Number.POSITIVE_INFINITY).lines));
  const summary = summarize(findFile(stateDir, wanted), readAll) ?? unknownRun(wanted);
  const results = new Map(
    events.flatMap((event) => (event.type === "step.finished" ? [[event.step, event.result]] : [])),
  );
  const planned = events[0]?.type === "run.started" ? events[0].steps : [];
  return { ...summary, steps: planned.flatMap((step) => results.get(step.id) ?? []), events };
}

export const readSummary = (stateDir: string, wanted: string): RunSummary =>
  summarize(findFile(stateDir, wanted), rememberedEvents) ?? unknownRun(wanted);

export function readExcerpt(stateDir: string, wanted: string, position: number): RunExcerpt {
  if (!Number.isSafeInteger(position) || position < 0)
    throw invalidOption(`position is ${preview(position)}.`, "Give the position of the excerpt before.");
  const file = findFile(stateDir, wanted);
  // First, so that no event is still to come when it says that the run has ended.
  const summary = summarize(file, rememberedEvents) ?? unknownRun(wanted);
  const { lines, end } = linesFrom(file, position, EXCERPT_BYTES);
  return { ...summary, events: parseEvents(lines), position: end };
}

function findFile(stateDir: string, wanted: string): string {
  if (/^[\w-]+$/.test(wanted) && existsSync(runFileOf(stateDir, wanted))) return runFileOf(stateDir, wanted);
  const folder = runsFolder(stateDir);
  // A whole id begins no other, and a watcher may go on asking for one that has been pruned.
  const names = /^\d{8}-\d{6}-\w{7}$/.test(wanted) || !existsSync(folder) ? [] : readdirSync(folder);
  const found = names.filter((name) => name.endsWith(RUN_EXTENSION) && name.startsWith(wanted));
  return found.length === 1 ? join(folder, found[0] as string) : unknownRun(wanted, found.length);
}

function unknownRun(wanted: string, matches = 0): never {
  throw new UsageError({
    code: "unknown_run",
    subject: { run: String(wanted) },
    message: matches > 1 ? `${matches} runs begin with ${preview(wanted)}.` : `There is no run ${preview(wanted)}.`,
    remedy:
      "Take an id from the list of runs, from which old ones are pruned. For one that another machine submitted to Temporal, add --temporal.",
  });
}

// A watcher lists the same runs every second, and a backfill's first line has megabytes.
const remembered = new Map<string, { stamp: string; events: RunEvent[] }>();

/** A file's first and last events, which are all that a summary needs. Of the steps, one of each asset is kept. */
function rememberedEvents(file: string): RunEvent[] {
  const stats = statSync(file, { throwIfNoEntry: false });
  if (!stats) return [];
  const [stamp, known] = [`${stats.size} ${stats.mtimeMs}`, remembered.get(file)];
  if (known?.stamp === stamp) return known.events;
  const events = parseEvents(outerLines(file)).map((event) =>
    event.type === "run.started" && event.format <= RUN_FORMAT
      ? { ...event, steps: [...new Map(event.steps.map((step) => [step.asset, step])).values()] }
      : event,
  );
  if (remembered.size >= MOST_REMEMBERED) remembered.clear();
  remembered.set(file, { stamp, events });
  return events;
}

function parseEvents(lines: readonly string[]): RunEvent[] {
  return lines.flatMap((line) => {
    try {
      return JSON.parse(line) ?? [];
    } catch {
      // Run files are not synced, so a power cut can damage one. That must not hide the rest of the history.
      return [];
    }
  });
}

function summarize(file: string, read: (file: string) => readonly RunEvent[]): RunSummary | undefined {
  const events = read(file);
  if (events.length === 0 || events.at(-1)?.type === "run.finished") return summaryOf(events, false);
  // Read again, since the run may have finished just before it gave up its lock.
  return isLocked(file) ? summaryOf(events, true) : summaryOf(read(file), false);
}

function summaryOf(events: readonly RunEvent[], isAlive: boolean): RunSummary | undefined {
  const [first, last] = [events[0], events.at(-1)];
  if (first?.type !== "run.started" || !last) return undefined;
  requireKnownFormat(`The file of run ${first.runId}`, first.format, RUN_FORMAT, { run: first.runId });
  const run = {
    runId: first.runId,
    pipeline: first.pipeline,
    job: first.job,
    target: first.target,
    startedAt: first.time,
    ...(first.executor !== undefined && { executor: first.executor }),
    ...(first.preview !== undefined && { preview: first.preview }),
    ...(first.steps[0]?.action === "replay" && { replay: true as const }),
    ...(first.steps[0]?.action === "accept" && { accept: true as const }),
    assets: [...new Set(first.steps.flatMap(namesOf))],
  };
  if (last.type === "run.finished") {
    return { ...run, status: last.status, durationMs: last.durationMs, ...(last.error && { error: last.error }) };
  }
  const durationMs = Date.parse(last.time) - Date.parse(first.time);
  if (last.type !== "run.left" && isAlive) return { ...run, status: "running", durationMs };
  return first.executor === undefined
    ? { ...run, status: "crashed", durationMs }
    : { ...run, status: "running", detached: true, durationMs };
}

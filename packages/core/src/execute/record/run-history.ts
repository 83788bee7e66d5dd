import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { preview } from "@segmentstream/errors";
import { requireKnownFormat } from "@segmentstream/errors/internal";
import { invalidOption, UsageError } from "../../errors.js";
import { namesOf } from "../../plan/steps/step.js";
import { isAlive } from "./liveness.js";
import { RUN_EXTENSION, RUN_FORMAT, runsFolder } from "./run-file.js";
import { linesFrom, outerLines } from "./run-lines.js";
import type { RunEvent, RunExcerpt, RunRecord, RunSummary } from "./run-types.js";

const EXCERPT_BYTES = 2 ** 20;
const MOST_REMEMBERED = 2000;

/** A pipeline's runs, newest first. */
export function listRuns(stateDir: string, pipeline: string, limit: number): RunSummary[] {
  const runs: RunSummary[] = [];
  for (const id of runIds(stateDir)) {
    if (runs.length >= limit) break;
    const summary = summarize(stateDir, outerEvents(fileOf(stateDir, id)));
    if (summary?.pipeline === pipeline) runs.push(summary);
  }
  return runs;
}

/** One run, by its id or by a beginning that only it has. */
export function readRun(stateDir: string, wanted: string): RunRecord {
  const events = parseEvents(linesFrom(findFile(stateDir, wanted), 0, Number.POSITIVE_INFINITY).lines);
  const summary = summarize(stateDir, events) ?? unknownRun(wanted);
  const results = new Map(
    events.flatMap((event) => (event.type === "step.finished" ? [[event.step, event.result]] : [])),
  );
  const planned = events[0]?.type === "run.started" ? events[0].steps : [];
  return { ...summary, steps: planned.flatMap((step) => results.get(step.id) ?? []), events };
}

export const readSummary = (stateDir: string, wanted: string): RunSummary =>
  summarize(stateDir, outerEvents(findFile(stateDir, wanted))) ?? unknownRun(wanted);

export function readExcerpt(stateDir: string, wanted: string, position: number): RunExcerpt {
  if (!Number.isSafeInteger(position) || position < 0)
    throw invalidOption(`position is ${preview(position)}.`, "Give the position of the excerpt before.");
  const file = findFile(stateDir, wanted);
  // First, so that no event is still to come when it says that the run has ended.
  const summary = summarize(stateDir, outerEvents(file)) ?? unknownRun(wanted);
  const { lines, end } = linesFrom(file, position, EXCERPT_BYTES);
  return { ...summary, events: parseEvents(lines), position: end };
}

const fileOf = (stateDir: string, id: string): string => join(runsFolder(stateDir), id + RUN_EXTENSION);

function findFile(stateDir: string, wanted: string): string {
  if (/^[\w-]+$/.test(wanted) && existsSync(fileOf(stateDir, wanted))) return fileOf(stateDir, wanted);
  const ids = runIds(stateDir).filter((candidate) => candidate.startsWith(wanted));
  return ids.length === 1 ? fileOf(stateDir, ids[0] as string) : unknownRun(wanted, ids.length);
}

function unknownRun(wanted: string, matches = 0): never {
  throw new UsageError({
    code: "unknown_run",
    subject: { run: String(wanted) },
    message: matches > 1 ? `${matches} runs begin with ${preview(wanted)}.` : `There is no run ${preview(wanted)}.`,
    remedy: "Take an id from the list of runs. For one that another machine submitted to Temporal, add --temporal.",
  });
}

function runIds(stateDir: string): string[] {
  const files = existsSync(runsFolder(stateDir)) ? readdirSync(runsFolder(stateDir)) : [];
  const ids = files.filter((file) => file.endsWith(RUN_EXTENSION)).map((file) => file.slice(0, -RUN_EXTENSION.length));
  return ids.sort().reverse();
}

// A watcher lists the same runs every second, and a backfill's first line has megabytes.
const remembered = new Map<string, { stamp: string; events: RunEvent[] }>();

/** A file's first and last events, which are all that a summary needs. Of the steps, one of each asset is kept. */
function outerEvents(file: string): RunEvent[] {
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

function summarize(stateDir: string, events: readonly RunEvent[]): RunSummary | undefined {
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
  const heardAt = statSync(fileOf(stateDir, first.runId), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  const durationMs = Date.parse(last.time) - Date.parse(first.time);
  if (last.type !== "run.left" && isAlive({ ...first, heardAt })) return { ...run, status: "running", durationMs };
  return first.executor === undefined
    ? { ...run, status: "crashed", durationMs }
    : { ...run, status: "running", detached: true, durationMs };
}

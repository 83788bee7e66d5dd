import { opendirSync, statSync } from "node:fs";
import { setImmediate as pause } from "node:timers/promises";
import { RUN_EXTENSION, runsFolder } from "./run-file.js";

/** How many names are read before other work gets a turn. */
const SLICE = 2000;
/** A folder's time has coarse steps, so a listing made just after one change may miss another that leaves the time as it is. */
const settlingMs = (changedAt: number): number => (changedAt % 1000 === 0 ? 2000 : 50);

/** The ids of the files in a folder of runs, by day, so that only those that are looked at are sorted. */
export class RunIds {
  count = 0;
  readonly #days = new Map<string, string[]>();

  add(id: string): void {
    const day = id.slice(0, 8);
    this.#days.get(day)?.push(id) ?? this.#days.set(day, [id]);
    this.count++;
  }

  *oldestFirst(): Generator<string> {
    for (const day of [...this.#days.keys()].sort()) yield* this.#sorted(day);
  }

  *newestFirst(): Generator<string> {
    for (const day of [...this.#days.keys()].sort().reverse()) yield* this.#sorted(day).toReversed();
  }

  #sorted(day: string): string[] {
    return (this.#days.get(day) as string[]).sort();
  }
}

/** Of each long folder. A page asks every second, and a folder changes only when a run begins or is pruned. */
const listed = new Map<string, { readonly changedAt: number; readonly ids: RunIds }>();

/** It never holds up the process, however many there are. */
export async function runIdsIn(stateDir: string): Promise<RunIds> {
  const [folder, ids] = [runsFolder(stateDir), new RunIds()];
  const changedAt = statSync(folder, { throwIfNoEntry: false })?.mtimeMs;
  const known = listed.get(folder);
  if (known && known.changedAt === changedAt) return known.ids;
  listed.delete(folder);
  if (changedAt === undefined) return ids;
  const isSettled = Math.abs(Date.now() - changedAt) > settlingMs(changedAt);
  const entries = opendirSync(folder, { bufferSize: SLICE / 8 });
  try {
    for (let entry = entries.readSync(), read = 1; entry; entry = entries.readSync(), read++) {
      if (entry.name.endsWith(RUN_EXTENSION)) ids.add(entry.name.slice(0, -RUN_EXTENSION.length));
      if (read % SLICE === 0) await pause();
    }
  } finally {
    entries.closeSync();
  }
  if (isSettled && ids.count > SLICE / 2) listed.set(folder, { changedAt, ids });
  return ids;
}

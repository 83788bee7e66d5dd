import { DAY_MS } from "@segmentstream/schema/internal";

// Arithmetic on "YYYY-MM-DD", which involves no time zone.

// Planning asks about the same few thousand days for every asset, and Date is slow to parse and to print.
const MOST_KEPT = 50_000;
const keys = new Map<number, string>();
const midnights = new Map<string, number>();

function kept<Key, Value>(known: Map<Key, Value>, key: Key, value: Value): Value {
  if (known.size >= MOST_KEPT) known.clear();
  known.set(key, value);
  return value;
}

/** The key of the UTC day that holds an instant. */
export function keyAt(epochMs: number): string {
  const day = Math.floor(epochMs / DAY_MS);
  return keys.get(day) ?? kept(keys, day, new Date(epochMs).toISOString().slice(0, 10));
}

/** NaN for a key that is no date. */
const midnightAt = (key: string): number =>
  midnights.get(key) ?? kept(midnights, key, /^\d{4}-\d\d-\d\d$/.test(key) ? Date.parse(key) : Number.NaN);

export const addDays = (day: string, count: number): string =>
  count === 0 ? day : keyAt(midnightAt(day) + count * DAY_MS);

/** Splits ordered keys wherever one is not the day after the one before. */
export function consecutiveRuns(keys: readonly string[]): string[][] {
  const runs: string[][] = [];
  let expected = Number.NaN;
  for (const key of keys) {
    const time = midnightAt(key);
    if (time === expected) runs.at(-1)?.push(key);
    else runs.push([key]);
    expected = time + DAY_MS;
  }
  return runs;
}

/** `2024-03-01..2024-03-09, 2024-03-12`, for people. */
export function describeKeys(keys: readonly string[], mostRuns = 6): string {
  const runs = consecutiveRuns(keys);
  const shown = runs.slice(0, mostRuns).map((run) => (run.length > 1 ? `${run[0]}..${run.at(-1)}` : run[0]));
  const more = runs.slice(mostRuns).flat().length;
  return shown.join(", ") + (more > 0 ? ` and ${more} more` : "");
}

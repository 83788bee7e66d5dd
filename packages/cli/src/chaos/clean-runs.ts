import { listNames } from "@segmentstream/schema/internal";
import { columnOf, DEAD_LETTER_FILE, type Facts, isOfBooks, ROW_COUNT, type Sight } from "./observer.js";
import type { Turn } from "./setup.js";

export type Sights = ReadonlyMap<string, Sight>;

/** What a run with no fault did. */
export interface CleanRun {
  readonly boundaries: readonly string[];
  /** What was there before it, and after each commit. */
  readonly shown: readonly Sights[];
  readonly end: Sights;
  readonly durationMs: number;
}

export type CleanPass = Readonly<Record<Turn, CleanRun>>;

/** What cannot be compared, since two clean runs disagree on it. */
export interface Unsteady {
  readonly asset: string;
  /** Null if even the number of rows differs. */
  readonly columns: readonly string[] | null;
}

/** Says how what was seen differs from what clean runs show. */
export class CleanRuns {
  /** Facts by asset, with those of a source's file of dead letters apart. */
  readonly #unsteady = new Map<string, Set<string>>();
  readonly #unsteadyLetters = new Map<string, Set<string>>();

  constructor(readonly pass: CleanPass) {}

  /** Leaves out of all comparisons whatever another pass did differently. */
  learn(other: CleanPass): void {
    for (const turn of ["first", "second", "third"] as const) {
      for (const [asset, ours] of this.pass[turn].end) {
        const theirs = other[turn].end.get(asset) as Sight;
        for (const part of partsOf(ours, theirs))
          for (const fact of this.#differences(asset, part, ours, theirs)) this.#unsteadyIn(asset, part).add(fact);
      }
    }
  }

  get unsteady(): Unsteady[] {
    return [...this.#unsteady]
      .sort(([a], [b]) => (a < b ? -1 : 1))
      .flatMap(([asset, facts]): Unsteady[] => {
        const columns = [...facts].flatMap((fact) => columnOf(fact) ?? []).sort();
        return facts.has(ROW_COUNT) ? [{ asset, columns: null }] : columns.length > 0 ? [{ asset, columns }] : [];
      });
  }

  /** Whether running it again changes nothing, which an `append` would. */
  get isRepeatable(): boolean {
    return this.unlikeEnd("second", this.pass.third.end) === undefined;
  }

  unlikeEnd(turn: Turn, seen: Sights): string | undefined {
    for (const [asset, sight] of seen) {
      const clean = this.pass[turn].end.get(asset) as Sight;
      for (const part of partsOf(sight, clean)) {
        const facts = this.#differences(asset, part, sight, clean);
        if (facts.length > 0)
          return `${placeText(asset, part)} differs from a clean run's ${unlike(facts, part, sight, clean)}.`;
      }
    }
    return undefined;
  }

  /** Names a part that is as it never was during the clean runs of these turns. */
  neverShown(turns: readonly Turn[], seen: Sights, { books }: { books: boolean }): string | undefined {
    for (const [asset, sight] of seen) {
      const shown = turns.flatMap((turn) => this.pass[turn].shown.flatMap((sights) => sights.get(asset) ?? []));
      for (const part of partsOf(sight, ...shown)) {
        // It lists the letters of several steps, which end in any order.
        if (part === DEAD_LETTER_FILE) continue;
        const [nearest] = shown
          .map((clean) => ({ clean, facts: this.#differences(asset, part, sight, clean) }))
          .map(({ clean, facts }) => ({ clean, facts: facts.filter((fact) => books || !isOfBooks(fact)) }))
          .sort((a, b) => a.facts.length - b.facts.length);
        if (!nearest || nearest.facts.length === 0) continue;
        return `${placeText(asset, part)} was neither old nor new. It differed from the nearer ${unlike(nearest.facts, part, sight, nearest.clean)}.`;
      }
    }
    return undefined;
  }

  #unsteadyIn(asset: string, part: string): Set<string> {
    const all = part === DEAD_LETTER_FILE ? this.#unsteadyLetters : this.#unsteady;
    const facts = all.get(asset) ?? new Set();
    all.set(asset, facts);
    return facts;
  }

  #differences(asset: string, part: string, one: Sight, other: Sight): string[] {
    const unsteady = this.#unsteadyIn(asset, part);
    if (unsteady.has(ROW_COUNT)) return [];
    const [ours, theirs]: Facts[] = [one.get(part) ?? {}, other.get(part) ?? {}];
    return Object.keys({ ...ours, ...theirs }).filter((fact) => !unsteady.has(fact) && ours?.[fact] !== theirs?.[fact]);
  }
}

const partsOf = (...sights: Sight[]): Set<string> => new Set(sights.flatMap((sight) => [...sight.keys()]));

const placeText = (asset: string, part: string): string => `"${asset}"${part && ` (${part})`}`;

function unlike(facts: readonly string[], part: string, seen: Sight, clean: Sight): string {
  const [found, expected] = [seen, clean].map((sight) => sight.get(part)?.[ROW_COUNT] ?? 0);
  return found === expected ? `in ${listNames(facts)}` : `in its number of rows: ${found}, not ${expected}`;
}

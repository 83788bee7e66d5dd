import { hasLongFraction } from "./number-forms.js";
import type { Progress } from "./summary.js";

/** Of records that would teach a survey nothing. */
export interface RecordsPattern {
  /** For `endOfRun`. */
  readonly run: RegExp;
  /** See `NumberForms`. */
  readonly missesLongFractions: boolean;
}

/** Where the matches of a sticky pattern end, one after another. One match of them all would overflow the stack. */
function endOfRun(pattern: RegExp, text: string, from: number): number {
  for (let end = from; ; end = pattern.lastIndex) {
    pattern.lastIndex = end;
    pattern.test(text);
    if (pattern.lastIndex === end) return end;
  }
}

/** Compiling a pattern costs as much as parsing some hundreds of records, so it waits for ever more of them. */
export const FIRST_WAIT = 32;
export const LONGEST_WAIT = 4096;

/**
 * Passes over the records whose values all have forms that were seen before. That takes a small part of the time of
 * parsing them, and is what lets a survey take in every row.
 */
export class FamiliarRecords {
  #pattern: RecordsPattern | undefined;
  #changes = -1;
  #parsed = 0;
  #wait = FIRST_WAIT;
  /** A stretch that matched, but has to be parsed all the same. */
  #doubtful = { text: "", end: 0 };

  constructor(
    private readonly progress: Progress,
    private readonly compile: () => RecordsPattern | undefined,
  ) {}

  /** Where those from `from` on end. The caller then parses one record, and asks again. */
  end(text: string, from: number): number {
    try {
      if (++this.#parsed > this.#wait && this.#changes !== this.progress.changes) {
        [this.#changes, this.#parsed, this.#wait] = [this.progress.changes, 0, Math.min(2 * this.#wait, LONGEST_WAIT)];
        this.#pattern = this.compile();
      }
      if (!this.#pattern || (from < this.#doubtful.end && text === this.#doubtful.text)) return from;
      const end = endOfRun(this.#pattern.run, text, from);
      if (!this.#pattern.missesLongFractions || !hasLongFraction(text.slice(from, end))) return end;
      this.#doubtful = { text, end };
    } catch (error) {
      // The pattern is too large to compile, or the record too long to match.
      if (error instanceof SyntaxError) this.#pattern = undefined;
      else if (!(error instanceof RangeError)) throw error;
    }
    return from;
  }
}

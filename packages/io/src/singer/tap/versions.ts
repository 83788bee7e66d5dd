import { PipelineError } from "@segmentstream/errors";

/** A version as text, since one may have more digits than a number holds. Null for rows that came with none. */
export type Version = string | null;

/**
 * The versions of the stream that the source's rows belong to. By ACTIVATE_VERSION a tap says that the rows of all other
 * versions are gone. A source cannot tell those from the rest, so it must not take the message while it has any.
 */
export class Versions {
  readonly #held: Set<Version>;
  /** What a record that names no version belongs to. */
  #active: Version;
  /** Whether this run has had such a record with none active. The first activation is theirs. */
  #hasUnclaimed = false;

  constructor(private readonly earlier: readonly Version[]) {
    this.#held = new Set(earlier);
    this.#active = earlier.length === 1 ? (earlier[0] as Version) : null;
  }

  /** For the next run. */
  get held(): Version[] {
    return [...new Set(this.#hasUnclaimed ? [...this.#held, null] : this.#held)];
  }

  /** Takes the `version` of a record. */
  add(given: unknown): void {
    const version = given === undefined || given === null ? this.#active : String(given);
    if (version === null) this.#hasUnclaimed = true;
    // Two refuse every activation, and a tap may have a new one for each run.
    else if (this.#held.size < 2) this.#held.add(version);
  }

  activate(given: unknown): void {
    const version = String(given);
    if ([...this.#held].some((held) => held !== version)) throw this.#outdated(version);
    if (this.#hasUnclaimed) this.#held.add(version);
    [this.#active, this.#hasUnclaimed] = [version, false];
  }

  #outdated(version: string): PipelineError {
    const isStored = this.earlier.some((held) => held !== version);
    return new PipelineError({
      code: "outdated_rows",
      message: `The tap sent ACTIVATE_VERSION ${version}, which deletes the rows of every other version, and ${isStored ? "the source has" : "it had sent"} some.`,
      remedy: isStored
        ? "If the tap sends the whole stream each time, drop incremental() and mergeOn(), so that each run replaces the table. If it has started over once, run with --full-refresh."
        : "Have the tap send one version of the stream in a run.",
    });
  }
}

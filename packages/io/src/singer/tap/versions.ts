import { PipelineError } from "@segmentstream/errors";

/** A version as text, since one may have more digits than a number holds. Null for rows that came with none. */
export type Version = string | null;

/** Enough to tell one version, with or without rows that named none, from several. A tap may have a new one for each run. */
const MOST_HELD = 3;

/**
 * The versions of the stream that the source's rows belong to. By ACTIVATE_VERSION a tap says that the rows of all other
 * versions are gone. A row does not carry its version, so a new one is loaded in one commit, which replaces the earlier ones.
 */
export class Versions {
  /** Whether the rows of the open commit are all that the stream has. */
  replacesCommitted = false;
  /** Whether committed rows may be of the activated version or of another. Only the whole stream can tell. */
  areMixed = false;
  /** Those of earlier runs' rows, oldest first. Undefined if the tap has no state, and so sends the whole stream. */
  #earlier: readonly Version[] | undefined;
  readonly #sent = new Set<string>();
  #active: string | undefined;
  /** Whether this run has had a record with no version, and none active. The first activation is theirs. */
  #hasUnclaimed = false;
  #hasCommitted = false;

  constructor(earlier: readonly Version[] | undefined) {
    this.#earlier = earlier;
  }

  /** For the next run. */
  get held(): Version[] {
    return [...new Set([...(this.#earlier ?? []), ...this.#sent, ...(this.#hasUnclaimed ? [null] : [])])].slice(
      0,
      MOST_HELD,
    );
  }

  get hasActive(): boolean {
    return this.#active !== undefined;
  }

  /** Whether a commit would leave a part of a new version in place of the old one, or among its rows. */
  get isChanging(): boolean {
    if (this.#earlier === undefined) return false;
    const only = this.#onlyEarlier;
    return (
      this.replacesCommitted || this.areMixed || (only !== undefined && [...this.#sent].some((sent) => sent !== only))
    );
  }

  /** Takes the `version` of a record. */
  add(given: unknown): void {
    const version = given === undefined || given === null ? this.#active : String(given);
    if (version === undefined) this.#hasUnclaimed = true;
    else if (this.#sent.size < MOST_HELD) this.#sent.add(version);
  }

  activate(given: unknown): void {
    const version = String(given);
    if ([...this.#sent].some((sent) => sent !== version)) {
      throw new PipelineError({
        code: "outdated_rows",
        message: `The tap sent ACTIVATE_VERSION ${version}, which deletes the rows of every other version, and it had sent some in the same run.`,
        remedy: "Have the tap send one version of the stream in a run.",
      });
    }
    if (this.#hasUnclaimed) this.#sent.add(version);
    [this.#active, this.#hasUnclaimed] = [version, false];

    const earlier = this.#earlier;
    // Rows with no version that came after those of this one belong to it.
    const isOurs = (held: Version) => held === version || (held === null && earlier?.[0] === version);
    if (earlier === undefined) this.replacesCommitted = !this.#hasCommitted;
    else if (earlier.every(isOurs)) this.#earlier = earlier.slice(0, 1);
    else if (this.#onlyEarlier === undefined || this.#hasCommitted) this.areMixed = true;
    else [this.#earlier, this.replacesCommitted] = [[], true];
  }

  /** Starts on the next commit. */
  committed(): void {
    [this.#hasCommitted, this.replacesCommitted] = [true, false];
  }

  get #onlyEarlier(): string | undefined {
    return this.#earlier?.length === 1 ? (this.#earlier[0] ?? undefined) : undefined;
  }
}

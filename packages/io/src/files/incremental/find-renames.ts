import type { Entry, FoundFile } from "./entry.js";

/** A file that has the place or the content of one that was loaded under another key. */
export interface Match {
  readonly from: string;
  readonly to: string;
  /**
   * `renamed` is certain. `likely` has the content of a file that has just gone, with nothing else to go by. `rewritten` has
   * such content too, but is known to be another file.
   */
  readonly kind: "renamed" | "likely" | "rewritten";
}

export interface RenameSearch {
  /** The files that are new, or no longer have their entry's content. */
  readonly arrivals: readonly FoundFile[];
  /** The entries whose content is no longer at their key. */
  readonly departures: ReadonlyMap<string, Entry>;
  /** False where all files have been written anew, as by a checkout, so that another identity means nothing. */
  readonly trustsIdentities: boolean;
  /** Whether a file is still there, though the path may no longer match it. */
  exists(key: string): Promise<boolean>;
}

/** Pairs each arrival with at most one departure, and each departure with at most one arrival. */
export async function findRenames({ arrivals, departures, trustsIdentities, exists }: RenameSearch): Promise<Match[]> {
  const unclaimed = new Map(departures);
  const keyByIdentity = new Map([...departures].map(([key, { identity }]) => [identity, key]));
  const matches: Match[] = [];
  const strangers: FoundFile[] = [];
  for (const file of arrivals) {
    const isEdited = departures.get(file.key)?.identity === file.identity;
    const from = file.identity && (isEdited ? file.key : keyByIdentity.get(file.identity));
    if (!from || !unclaimed.delete(from)) strangers.push(file);
    else if (from !== file.key) matches.push({ from, to: file.key, kind: "renamed" });
  }

  // A file that was missing before its like arrived has been deleted, not renamed.
  const keysByDigest = new Map<string, string[]>();
  const sizes = new Set<number | undefined>();
  for (const [key, { digest, size, isGone }] of unclaimed) {
    if (digest === null || isGone) continue;
    keysByDigest.get(digest)?.push(key) ?? keysByDigest.set(digest, [key]);
    sizes.add(size);
  }
  const overwritten = new Set(arrivals.map(({ key }) => key));
  for (const file of strangers) {
    // A digest may cost a download.
    if (!sizes.has(file.size) && !sizes.has(undefined)) continue;
    const keys = keysByDigest.get(await file.digest()) ?? [];
    let from = keys.shift();
    while (from !== undefined && !overwritten.has(from) && (await exists(from))) from = keys.shift();
    if (from === undefined) continue;
    const isAnother = trustsIdentities && file.identity && departures.get(from)?.identity;
    matches.push({ from, to: file.key, kind: isAnother ? "rewritten" : "likely" });
  }
  return matches;
}

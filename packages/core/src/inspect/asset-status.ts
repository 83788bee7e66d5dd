import { plural } from "@segmentstream/errors";
import type { PartitionUnit } from "@segmentstream/partitions";
import { compareKeys, isCalendar, unitOf } from "@segmentstream/partitions/internal";
import { WHOLE_TABLE } from "@segmentstream/warehouse/internal";
import { type AssetDefinition, type AssetKind, isOwnTable } from "../define/definitions.js";
import type { Late } from "../monitor/lateness.js";
import type { Failed } from "../monitor/report.js";
import { uncheckedReasons } from "../plan/checks/pending-checks.js";
import type { Freshness, MissingPartitions } from "../plan/freshness/freshness.js";
import type { Needs } from "../plan/freshness/needs.js";
import { layoutOf } from "../plan/tables.js";

/**
 * `"stale"` and `"missing"` are what a stale run builds or checks. `"outdated"` was built by an earlier definition, and is left as it is.
 * `"unknown"` reads something that changes unseen. `"partial"` read a table whole while it lacked partitions. `"waiting"` is
 * up to date with its inputs, of which one is not fresh.
 */
export type AssetState = "fresh" | "stale" | "missing" | "outdated" | "unknown" | "partial" | "waiting";

/** The first that one of its keys has is the asset's. */
const BY_URGENCY: readonly AssetState[] = ["stale", "outdated", "unknown", "partial", "waiting", "fresh"];

/** Under the name of each state, its keys in that state, up to the last that is over. All are empty if it is unpartitioned. */
export interface AssetStatus extends Readonly<Record<AssetState, readonly string[]>> {
  readonly asset: string;
  readonly kind: AssetKind;
  readonly partitioned: boolean;
  /** What one of its partitions is. Null if it has none. */
  readonly unit: PartitionUnit | null;
  /** `"missing"` if none of it has been built, and `"stale"` if only some has. */
  readonly state: AssetState;
  /** Partitions that the table holds and its calendar or key set no longer has. `fromAll` reads them until a full refresh drops them. */
  readonly outside: readonly string[];
  /** For a source, the fields that its records have had and its schema lacks. */
  readonly undeclaredFields: readonly string[];
  /** Set if it has missed its `freshWithin` or `dueBy`. */
  readonly late: Late | null;
  /** Set if the last attempt at it failed, in a run that used this state folder. */
  readonly failed: Failed | null;
  /** The tables that it, or something that it is built from, reads whole although they lack partitions. */
  readonly lacks: readonly MissingPartitions[];
  /** Why it is not fresh, and in which keys; or why it cannot be built. `remedy` is there if a stale run does not mend that. */
  readonly reasons: readonly { readonly reason: string; readonly keys: readonly string[]; readonly remedy?: string }[];
}

interface Verdict {
  readonly state: AssetState;
  readonly reason?: string;
  readonly remedy?: string | undefined;
}

const [FRESH, MISSING]: [Verdict, Verdict] = [{ state: "fresh" }, { state: "missing" }];

/** `earlier` has the status of each asset that it reads. */
export function assetStatus(
  asset: AssetDefinition,
  needs: Needs,
  earlier: ReadonlyMap<string, AssetStatus>,
): AssetStatus {
  const { freshness } = needs;
  const { project, published } = freshness;
  const set = project.graph.partitioningOf(asset);
  const [partitioned, unit] = [set !== undefined, set ? unitOf(set) : null];
  const isBuilt = published.schemaOf(asset.name) !== undefined;
  const lacks = isBuilt && asset.kind !== "external" ? freshness.lackedBy(asset) : [];
  const about = {
    asset: asset.name,
    kind: asset.kind,
    partitioned,
    unit,
    lacks,
    undeclaredFields: [],
    late: null,
    failed: null,
  };
  const keys: Record<AssetState, string[]> = {
    fresh: [],
    stale: [],
    missing: [],
    outdated: [],
    unknown: [],
    partial: [],
    waiting: [],
  };
  const uncheckedAt = uncheckedReasons(freshness, asset);
  const isUnwatched =
    asset.kind === "external" && (!isBuilt || (partitioned && published.layoutOf(asset.name) !== layoutOf(asset)));
  if (isUnwatched && !(uncheckedAt && freshness.dueKeys(asset).some(uncheckedAt)))
    return {
      ...about,
      state: asset.watermark === undefined ? "unknown" : "missing",
      ...keys,
      outside: [],
      reasons: [],
    };

  const partial = lacks.length > 0 ? partialVerdict(lacks) : undefined;
  const waitingAt = waitingFor(asset, freshness, earlier);
  const reasons = new Map<string, { reason: string; keys: string[]; remedy?: string }>();
  const due = freshness.dueKeys(asset);
  for (const key of due) {
    const need = asset.kind === "external" ? undefined : needs.of(asset, key);
    const unchecked = need?.build ? undefined : uncheckedAt?.(key);
    const verdict: Verdict = unchecked
      ? { state: "stale", reason: unchecked }
      : asset.kind !== "external"
        ? (need ?? partial ?? waitingAt(key) ?? FRESH)
        : isUnwatched
          ? { state: "unknown" }
          : !partitioned || published.entriesAt(asset.name, key).length > 0
            ? FRESH
            : MISSING;
    const { state, reason, remedy } = verdict;
    keys[state].push(key);
    if (reason === undefined || state === "missing") continue;
    if (!reasons.has(reason)) reasons.set(reason, { reason, keys: [], ...(remedy && { remedy }) });
    if (key !== WHOLE_TABLE) reasons.get(reason)?.keys.push(key);
  }
  const found = BY_URGENCY.find((each) => keys[each].length > 0);
  // No run can fill a partition that an external lacks.
  const hasGaps = keys.missing.length > 0 && asset.kind !== "external";
  const state = found ? (hasGaps ? "stale" : found) : hasGaps || asset.kind === "external" ? "missing" : "fresh";
  const outside = keysOutside(freshness, asset, due.length - keys.missing.length);
  if (!partitioned) for (const list of Object.values(keys)) list.length = 0;
  return { ...about, state, ...keys, outside, reasons: [...reasons.values()] };
}

const partialVerdict = (lacks: readonly MissingPartitions[]): Verdict => ({
  state: "partial",
  reason: `it lacks ${lacks.map(({ asset, count, unit }) => `${plural(count, unit)} of "${asset}"`).join(" and ")}`,
  remedy: `Build them with "segmentstream run --stale --select ${lacks.map(({ asset }) => asset)} --with-upstream --with-downstream".`,
});

/** Gives the function that says whether a key reads something that is not fresh. */
function waitingFor(
  asset: AssetDefinition,
  freshness: Freshness,
  earlier: ReadonlyMap<string, AssetStatus>,
): (key: string) => Verdict | undefined {
  const waits = freshness.edgesOf(asset).flatMap((edge) => {
    const input = earlier.get(edge.asset) as AssetStatus;
    if (input.kind === "external" || input.state === "fresh") return [];
    // A partition that was never built makes what reads them all partial, and what reads that one missing or stale.
    const states = BY_URGENCY.filter(
      (state) => state !== "fresh" && (input.partitioned ? input[state].length > 0 : input.state === state),
    );
    return states.map((state) => ({
      edge,
      keys: edge.byKey ? new Set(input[state]) : undefined,
      verdict: { state: "waiting", reason: `it reads "${input.asset}", which is ${state}` } as Verdict,
    }));
  });
  if (waits.length === 0) return () => undefined;
  return (key) =>
    waits.find(({ edge, keys }) => !keys || freshness.keysRead(edge, key).some((read) => keys.has(read)))?.verdict;
}

/** `built` is how many of its due keys it has. */
function keysOutside({ published, now }: Freshness, asset: AssetDefinition, built: number): string[] {
  if (published.countOf(asset.name) === built) return [];
  if (!isOwnTable(asset) || !asset.partition || published.layoutOf(asset.name) !== layoutOf(asset)) return [];
  const { set } = asset.partition;
  const members = isCalendar(set) ? undefined : new Set(set.keys(now));
  const isOutside = (key: string) =>
    isCalendar(set)
      ? compareKeys(key, set.first) < 0 || (set.last !== undefined && compareKeys(key, set.last) > 0)
      : !members?.has(key);
  const hasRows = (key: string) => published.entriesAt(asset.name, key).some((entry) => entry.rows > 0);
  return published
    .keysOf(asset.name)
    .filter((key) => isOutside(key) && hasRows(key))
    .sort(compareKeys);
}

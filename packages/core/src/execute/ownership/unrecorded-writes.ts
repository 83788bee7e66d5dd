// Format 1 stored no owner with what it wrote. The ledger and the run files are the evidence of what that was.
import type { HistoryEntry, LedgerEntry } from "@segmentstream/warehouse";
import type { Unrecorded } from "../../define/ownership.js";
import { startOfRun } from "../record/run-file.js";
import type { StepContext } from "../step/step-context.js";
import { type Attempt, PastAttempts } from "./past-attempts.js";

/** Only a delivery of format 1 left no record of its owner. */
const isUnrecorded = ({ migratedFrom }: LedgerEntry): boolean => migratedFrom === 1;

/** Postgres timed an entry by its own clock. */
const CLOCK_SKEW_MS = 2000;

const runOf = ({ commitId }: LedgerEntry): string => commitId.split("/")[0] as string;

function isDuring(time: number, { from, to }: Pick<Attempt, "from" | "to">): boolean {
  // S3, archives and some disks keep whole seconds, and S3 has its own clock. Other file times lag by a clock tick.
  const [early, late] = time % 1000 === 0 ? [2000, 2000] : [20, 0];
  return time >= from - early && time <= to + late;
}

/** Judges what has no record. `digests` are of the definition that says where the asset writes now, if that matters. */
export async function unrecordedWrites(
  history: readonly HistoryEntry[],
  digests: readonly string[] | undefined,
  context: StepContext,
): Promise<(found?: Unrecorded) => boolean> {
  // Any commit of a source counts, since one such as a replay may come before it could record anything.
  if (digests === undefined) return () => history.length > 0;
  const { freshness, step, keys } = context;
  const past = await PastAttempts.of(context);
  const ours = (attempts: readonly Attempt[]) => attempts.filter(({ asset }) => asset === step.asset);
  // A parameter may be part of a path.
  const isAsDefined = (entry: LedgerEntry) =>
    digests.includes(entry.fingerprint.digest) && freshness.changedParamOf(entry) === undefined;
  const deliveries = history.filter((entry) => isUnrecorded(entry) && (keys?.includes(entry.key) ?? true)).reverse();

  function wasDeliveringAt(time: number, isListed: boolean): boolean {
    const entry = deliveries.find((each) => isDuring(time, { from: startOfRun(runOf(each)), to: Infinity }));
    if (!entry) return false;
    const attempts = ours(past.inRun(runOf(entry)));
    if (attempts.some(({ succeeded }) => succeeded)) return attempts.some((attempt) => isDuring(time, attempt));
    // So vague a time counts only where something else says that the path is the asset's.
    return (
      (isListed || isAsDefined(entry)) &&
      isDuring(time, { from: startOfRun(runOf(entry)), to: entry.committedAt + CLOCK_SKEW_MS })
    );
  }

  const wasFailingAt = (time: number) => ours(past.partial()).some((attempt) => isDuring(time, attempt));

  function deliveredRows(): number | undefined {
    if (history.length === 0 || !history.every(isUnrecorded)) return undefined;
    // The partitions of one step each have the rows of them all.
    const latest = [...new Map(history.map((entry) => [entry.key, entry])).values()];
    return [...new Map(latest.map(({ commitId, rows }) => [commitId, rows])).values()].reduce((a, b) => a + b);
  }

  return (found) => {
    if (found?.kind === "file")
      return wasDeliveringAt(found.modifiedAt, found.isListed) || wasFailingAt(found.modifiedAt);
    const last = history.findLast(isAsDefined);
    if (last) return isUnrecorded(last);
    if (!found) return false;
    return found.rows === deliveredRows() || (found.modifiedAt !== undefined && wasFailingAt(found.modifiedAt));
  };
}

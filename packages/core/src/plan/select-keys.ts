import { PipelineError, preview } from "@segmentstream/errors";
import type { Partitioning } from "@segmentstream/partitions";
import { isDaily } from "@segmentstream/partitions/internal";
import { isRecord } from "@segmentstream/schema/internal";
import { invalidOption, UsageError } from "../errors.js";

/** Which days, or other keys, a run builds. */
export type Partitions =
  /** Both are included. */
  | { readonly from: string; readonly to: string }
  | { readonly keys: readonly string[] }
  /** The newest days that are over. With `includeToday` the last of them is today, which stays stale. */
  | { readonly latest: number; readonly includeToday?: boolean }
  /** Whatever is missing or stale, and what that makes stale. It applies to unpartitioned assets too. */
  | "stale";

const FORMS =
  'Give { from, to }, { keys }, { latest } or "stale": on the command line --from with --to, --day, --latest or --stale.';

export function requireKnownForm(partitions: unknown): void {
  if (partitions === undefined || partitions === "stale") return;
  const given = isRecord(partitions) ? partitions : {};
  const form = Object.keys(given)
    .filter((key) => given[key] !== undefined)
    .sort()
    .join();
  const { keys, latest } = given;
  if (form === "from,to" || (form === "keys" && Array.isArray(keys) && keys.length > 0)) return;
  if (/^(includeToday,)?latest$/.test(form) && Number.isInteger(latest) && (latest as number) > 0) return;
  throw invalidOption(`${preview(partitions)} is not a selection of partitions.`, FORMS);
}

export function noPartitions(asset: string): UsageError {
  const message = `"${asset}" is partitioned, and the run does not say which partitions to build.`;
  return new UsageError({ code: "partitions_required", subject: { asset }, message, remedy: FORMS });
}

/**
 * The chosen keys of each set, in order. Where there are several, each takes what it has, and a key is refused only if
 * none has it. A set that is no calendar runs whole when the choice is about the others.
 */
export function selectKeys(
  sets: readonly Partitioning[],
  partitions: Exclude<Partitions, "stale">,
  now: Date,
): Map<string, readonly string[]> {
  const named = "keys" in partitions ? partitions.keys : "from" in partitions ? [partitions.from, partitions.to] : [];
  const usable = "keys" in partitions ? sets : sets.filter((set) => set.hasRanges);
  if (usable.length === 0 && sets[0]) {
    throw invalid(
      `The partitions (${sets[0].domain}) have no ranges and no latest.`,
      'Name the keys: --key, or { keys }. "stale" works too.',
    );
  }
  const normalized = named.map((key) => {
    const answers = usable.map((set) => normalize(set, key, now));
    if (answers.length > 0 && answers.every((answer) => typeof answer !== "string")) throw answers[0];
    return answers.map((answer) => (typeof answer === "string" ? answer : undefined));
  });

  function chosen(set: Partitioning): string[] {
    const index = usable.indexOf(set);
    if (index < 0) return [];
    if ("latest" in partitions) {
      return isDaily(set) ? set.latest(partitions.latest, now, partitions) : set.keys(now).slice(-partitions.latest);
    }
    const own = normalized.map((answers) => answers[index]);
    if ("keys" in partitions) {
      const keys = [...new Set(own.filter((key) => key !== undefined))];
      return isDaily(set) ? keys.sort() : keys;
    }
    const [from, to] = isDaily(set)
      ? normalized.map((answers) => answers.find((key, at) => key && isDaily(usable[at])))
      : own;
    if (from === undefined || to === undefined) return [];
    const all = isDaily(set) ? [...new Set([from, to])].sort() : set.keys(now);
    if (all.indexOf(from) > all.indexOf(to))
      throw invalid(`The range ${from}..${to} is reversed.`, "Give the earlier one first.");
    return isDaily(set) ? set.within(from, to) : all.slice(all.indexOf(from), all.indexOf(to) + 1);
  }

  return new Map(
    sets.map((set) => {
      const keys = chosen(set);
      return [set.domain, keys.length > 0 || isDaily(set) ? keys : set.keys(now)];
    }),
  );
}

function normalize(set: Partitioning, key: string, now: Date): string | UsageError {
  try {
    const normal = set.normalize(key);
    if (!isDaily(set) || set.window(normal).start <= now) return normal;
    return invalid(`${normal} has not begun in ${set.zone}.`, `Choose a day up to ${set.keyOf(now)}.`, normal);
  } catch (error) {
    const remedy = PipelineError.is(error) ? error.remedy : `Write a key as ${set.keyFormat}.`;
    return invalid((error as Error).message, remedy, String(key));
  }
}

const invalid = (message: string, remedy: string, partition?: string): UsageError =>
  new UsageError({ code: "invalid_partition", subject: { partition }, message, remedy });

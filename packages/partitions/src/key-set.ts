import { didYouMean, listNames, PipelineError, preview } from "@segmentstream/errors";
import type { Partitioning } from "./partitioning.js";

/**
 * A fixed set of keys, with no ranges.
 *
 * @example
 * const regions = keySet(["eu", "us"]);
 */
export function keySet<const Key extends string>(keys: readonly Key[]): Partitioning<Key> {
  const isKey = (key: unknown) => typeof key === "string" && /^[^\p{Cc}]+$/u.test(key);
  const members = new Set<string>(Array.isArray(keys) ? keys : []);
  if (members.size === 0 || members.size < keys.length || !keys.every(isKey)) {
    throw new PipelineError({
      code: "invalid_partition",
      message: `${preview(keys)} is not a set of keys.`,
      remedy: "Give one or more different strings, each on one line.",
    });
  }
  return Object.freeze({
    kind: "keys",
    domain: `keys ${JSON.stringify(keys.toSorted())}`,
    keyFormat: "text",
    hasRanges: false,
    keys: () => [...members] as Key[],
    normalize(key: string) {
      if (members.has(key)) return key as Key;
      throw new PipelineError({
        code: "invalid_partition",
        subject: { partition: String(key) },
        message: `${preview(key)} is not one of the keys.${didYouMean(key, members)}`,
        remedy: `The keys are ${listNames(members)}.`,
      });
    },
  });
}

import { toMilliseconds } from "@segmentstream/runtime";
import { checkKnown, checkObject, refuse } from "../check-options.js";
import type { DeterministicKey, IdentityRules, ProbabilisticKey } from "./options.js";

/** A key whose rules are checked and complete. */
export interface Key {
  readonly name: string;
  readonly exclusive: boolean;
  readonly maxVisitors: number | undefined;
  readonly placeholders: readonly string[];
  /** Undefined for a deterministic key. */
  readonly windowMicros: number | undefined;
}

/** Its microseconds still fit a JavaScript number exactly. */
const MAX_WINDOW = "100000d";

export const isProbabilistic = (key: Key): boolean => key.windowMicros !== undefined;

export function readKeys({ keys, placeholders }: IdentityRules): Key[] {
  const wanted = 'at least one key, such as { user_id: { kind: "deterministic" } }';
  checkObject("keys", keys, wanted);
  if (Object.keys(keys).length === 0) refuse("keys", keys, wanted);
  const common = ["", ...readPlaceholders("placeholders", placeholders)];
  return Object.entries(keys).map(([name, key]) => readKey(name, key, common));
}

export function readLimit(option: string, limit: number | undefined): number | undefined {
  if (limit === undefined || (Number.isSafeInteger(limit) && limit >= 1)) return limit;
  return refuse(option, limit, "a whole number of 1 or more, or leave it out for no limit");
}

function readKey(name: string, key: DeterministicKey | ProbabilisticKey, common: readonly string[]): Key {
  const path = `keys.${name}`;
  checkKnown(path, key, ["kind", "window", "exclusive", "maxVisitors", "placeholders"]);
  const { kind, exclusive = false } = key;
  if (kind !== "deterministic" && kind !== "probabilistic")
    refuse(`${path}.kind`, kind, '"deterministic" or "probabilistic"');
  if (typeof exclusive !== "boolean") refuse(`${path}.exclusive`, exclusive, "true or false");
  return {
    name,
    exclusive,
    maxVisitors: readLimit(`${path}.maxVisitors`, key.maxVisitors),
    placeholders: [...common, ...readPlaceholders(`${path}.placeholders`, key.placeholders)],
    windowMicros: readWindow(`${path}.window`, key),
  };
}

function readPlaceholders(option: string, values: readonly string[] = []): readonly string[] {
  if (Array.isArray(values) && values.every((value) => typeof value === "string")) return values;
  return refuse(option, values, "an array of strings");
}

function readWindow(option: string, { kind, window }: DeterministicKey | ProbabilisticKey): number | undefined {
  if (kind === "deterministic")
    return window === undefined ? undefined : refuse(option, window, "a window only to a probabilistic key");
  if (window === undefined) refuse(option, window, 'a probabilistic key a window, such as "30m"');
  const micros = Math.round(toMilliseconds(window) * 1000);
  return micros <= toMilliseconds(MAX_WINDOW) * 1000 ? micros : refuse(option, window, `at most "${MAX_WINDOW}"`);
}

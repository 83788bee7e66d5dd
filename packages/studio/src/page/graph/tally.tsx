import type { AssetManifest } from "@segmentstream/core";
import { plural } from "@segmentstream/errors";
import { countText } from "@segmentstream/errors/internal";
import type { ComponentChild } from "preact";
import type { AssetTally, KeyState } from "../../protocol.js";
import { toneOf } from "../parts/basics.js";

export const KEY_STATES: readonly KeyState[] = ["fresh", "stale", "missing", "failed"];

export const unitOf = ({ partitioning }: AssetManifest): string => (partitioning?.calendar ? "day" : "key");

/** The worst that is to be said of an asset, such as `3 days missing`. */
export function tallyText(asset: AssetManifest, { state, keys }: AssetTally): string {
  const worst = (["failed", "stale", "missing"] as const).find((each) => keys[each] > 0);
  return worst && state !== "missing" ? `${plural(keys[worst], unitOf(asset))} ${worst}` : state;
}

/** The share of its partitions in each state. */
export function TallyBar({ keys }: Pick<AssetTally, "keys">): ComponentChild {
  const present = KEY_STATES.filter((state) => keys[state] > 0);
  if (present.length === 0) return null;
  return (
    <span class="tally" title={present.map((state) => `${countText(keys[state])} ${state}`).join(", ")}>
      {present.map((state) => (
        <i key={state} data-tone={toneOf(state)} style={{ flexGrow: keys[state] }} />
      ))}
    </span>
  );
}

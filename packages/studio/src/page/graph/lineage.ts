import type { AssetManifest } from "@segmentstream/core";
import { upstreamOf } from "./layout.js";

/** These assets, all that they depend on and all that depends on them. Each of `assets` comes after its inputs. */
export function lineageOf(assets: readonly AssetManifest[], names: readonly string[]): Set<string> {
  const [above, below] = [new Set(names), new Set(names)];
  for (const asset of assets) if (upstreamOf(asset).some((name) => below.has(name))) below.add(asset.name);
  for (const asset of assets.toReversed())
    if (above.has(asset.name)) for (const name of upstreamOf(asset)) above.add(name);
  return new Set([...above, ...below]);
}

import type { AssetManifest } from "@segmentstream/core";
import { countText } from "@segmentstream/errors/internal";
import type { ComponentChild } from "preact";
import type { AssetTally } from "../../protocol.js";
import { linkTo } from "../data/route.js";
import { useSession } from "../data/session.js";
import { toneOf } from "../parts/basics.js";
import { ShortName } from "./short-name.js";
import { tallyText } from "./tally.js";

interface Props {
  assets: readonly AssetManifest[];
  tallies: ReadonlyMap<string, AssetTally>;
}

const GROUPS = ["bronze", "silver", "gold", "tasks", "exports"];

/** Hundreds of assets at a glance, which a graph cannot give. */
export function Tiles({ assets, tallies }: Props): ComponentChild {
  const building = new Set(useSession().pulse.active.flatMap((run) => run.building));
  const sorted = assets.toSorted((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
  const groups = Map.groupBy(sorted, ({ storage, kind }) => storage?.tier ?? `${kind}s`);

  function tile(asset: AssetManifest) {
    const { name } = asset;
    const tally = tallies.get(name);
    const label = [name, building.has(name) ? "running" : tally && tallyText(asset, tally)].filter(Boolean).join(": ");
    const tone = toneOf(building.has(name) ? "running" : (tally?.state ?? ""));
    return (
      <a key={name} href={linkTo("assets", name)} title={label} aria-label={label} data-tone={tone}>
        <ShortName name={name} />
      </a>
    );
  }

  return GROUPS.filter((group) => groups.has(group)).map((group) => (
    <section key={group} class="stack">
      <h2 class="tier">
        {group} · {countText(groups.get(group)?.length ?? 0)}
      </h2>
      <div class="tiles">{groups.get(group)?.map(tile)}</div>
    </section>
  ));
}

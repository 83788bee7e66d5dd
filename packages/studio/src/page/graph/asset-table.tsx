import type { AssetManifest } from "@segmentstream/core";
import { countText } from "@segmentstream/errors/internal";
import type { ComponentChild } from "preact";
import type { AssetTally } from "../../protocol.js";
import { capitalized, lacksText } from "../data/format.js";
import { AssetLinks, Badge, numbers, Table } from "../parts/basics.js";
import { statesToCount } from "./tally.js";

interface Props {
  assets: readonly AssetManifest[];
  tallies: ReadonlyMap<string, AssetTally>;
}

export function AssetTable({ assets, tallies }: Props): ComponentChild {
  const states = statesToCount((state) => assets.some(({ name }) => tallies.get(name)?.keys[state]));
  return (
    <Table columns={["Asset", "State", "Tier", "Kind", ...states.map(capitalized).map(numbers), "Description"]}>
      {assets.map(({ name, kind, storage, description, partitioning }) => {
        const tally = tallies.get(name);
        return (
          <tr key={name}>
            <td>
              <AssetLinks names={[name]} />
            </td>
            <td>
              {tally && <Badge state={tally.state} />}
              {tally?.state === "partial" && <span class="muted"> lacks {lacksText(tally.lacks)}</span>}
            </td>
            <td>{storage?.tier}</td>
            <td>{kind}</td>
            {states.map((state) => (
              <td key={state} class={tally?.keys[state] ? "number" : "number muted"}>
                {partitioning && tally && countText(tally.keys[state])}
              </td>
            ))}
            <td class="muted">{description}</td>
          </tr>
        );
      })}
    </Table>
  );
}

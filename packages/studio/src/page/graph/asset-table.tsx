import type { AssetManifest } from "@segmentstream/core";
import { countText } from "@segmentstream/errors/internal";
import type { ComponentChild } from "preact";
import type { AssetTally } from "../../protocol.js";
import { AssetLinks, Badge, numbers, Table } from "../parts/basics.js";
import { KEY_STATES } from "./tally.js";

interface Props {
  assets: readonly AssetManifest[];
  tallies: ReadonlyMap<string, AssetTally>;
}

export const AssetTable = ({ assets, tallies }: Props): ComponentChild => (
  <Table
    columns={["Asset", "State", "Tier", "Kind", ...["Fresh", "Stale", "Missing", "Failed"].map(numbers), "Description"]}
  >
    {assets.map(({ name, kind, storage, description, partitioning }) => {
      const tally = tallies.get(name);
      return (
        <tr key={name}>
          <td>
            <AssetLinks names={[name]} />
          </td>
          <td>{tally && <Badge state={tally.state} />}</td>
          <td>{storage?.tier}</td>
          <td>{kind}</td>
          {KEY_STATES.map((state) => (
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

import type { AssetManifest } from "@segmentstream/core";
import type { ComponentChild } from "preact";
import { Table } from "../parts/basics.js";

export function Schema({ asset: { columns, storage, partitioning } }: { asset: AssetManifest }): ComponentChild {
  const rolesOf = (name: string) => [
    name === partitioning?.column && "partition",
    storage?.key.includes(name) && "key",
  ];
  return (
    <Table columns={["Column", "Type", "Nulls", "Role"]}>
      {columns.map(({ name, type, nullable }) => (
        <tr key={name}>
          <td class="mono">{name}</td>
          <td class="mono">{type}</td>
          <td class={nullable ? "muted" : undefined}>{nullable ? "allowed" : "not null"}</td>
          <td>{rolesOf(name).filter(Boolean).join(", ")}</td>
        </tr>
      ))}
    </Table>
  );
}

import { OPENED_BY_RUN } from "@segmentstream/runtime/internal";
import type { Connection } from "../define/connection.js";
import { type AssetDefinition, isAsset, type PipelineDefinition } from "../define/definitions.js";

export interface ConnectionUse {
  readonly connection: Connection;
  readonly assets: string[];
}

/** A valid pipeline's connections, one a key. */
export function connectionsOf({ connections, definitions }: PipelineDefinition): ConnectionUse[] {
  const uses = new Map(connections.map((connection) => [connection.key, { connection, assets: [] as string[] }]));
  for (const { name, connections } of definitions.filter(isAsset)) {
    for (const connection of connections) {
      const use = uses.get(connection.key) ?? { connection, assets: [] };
      if (!use.assets.includes(name)) use.assets.push(name);
      uses.set(connection.key, use);
    }
  }
  return [...uses.values()];
}

export const clientsOf = (
  asset: AssetDefinition,
  { stateDir, signal, log }: Parameters<Connection["open"]>[0],
): Record<string, unknown> => {
  const options = { stateDir, signal, log, [OPENED_BY_RUN]: true };
  return Object.fromEntries(asset.connections.map((connection) => [connection.key, connection.open(options)]));
};

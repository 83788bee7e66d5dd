import type { AssetStatus } from "@segmentstream/core";
import { countText } from "@segmentstream/errors/internal";
import { describeKeys } from "@segmentstream/partitions/internal";
import type { Command } from "commander";
import { loadPipeline } from "../load/load-pipeline.js";
import { accessOf, addWarehouseOptions, type WarehouseFlags } from "../options.js";
import type { Context, Outcome } from "../outcome.js";
import { table } from "../output/table.js";
import { onTarget } from "../output/text.js";
import type { Act } from "../program.js";

export function defineStatus(program: Command, act: Act): void {
  act(
    addWarehouseOptions(
      program.command("status").description("show which assets and days are fresh, stale and missing"),
    ),
    status,
  );
}

async function status(flags: WarehouseFlags, context: Context): Promise<Outcome> {
  const found = await (await loadPipeline(flags, context)).status(accessOf(flags, context));
  const { pipeline, target, assets, undeclared } = found;
  const rowOf = (asset: AssetStatus) => {
    const counts = [asset.fresh, asset.stale, asset.missing].map((keys) =>
      asset.partitioned && asset.state !== "unknown" ? countText(keys.length) : "",
    );
    return [asset.asset, asset.state, ...counts, whatToBuild(asset)];
  };
  return {
    json: found,
    text: async () => [
      `Pipeline "${pipeline}"${onTarget(target)}`,
      "",
      ...(await table(["asset", "state", "fresh", "stale", "missing", "why"], assets.map(rowOf))),
      ...(undeclared.length > 0 ? ["", "Tables that the pipeline no longer declares, and has left as they are:"] : []),
      ...undeclared.map(({ table: name, asset }) => `  ${name} (asset "${asset}")`),
    ],
  };
}

function whatToBuild({ reasons, missing, outside }: AssetStatus): string {
  const others = [
    { reason: "missing", keys: missing },
    { reason: "kept, but outside its calendar", keys: outside },
  ];
  const all = [...reasons, ...others.filter(({ keys }) => keys.length > 0)];
  return all.map(({ reason, keys }) => (keys.length > 0 ? `${describeKeys(keys, 3)}: ${reason}` : reason)).join("; ");
}

import type { AssetState, AssetStatus, PipelineStatus } from "@segmentstream/core";
import { listNames } from "@segmentstream/errors";
import { countText } from "@segmentstream/errors/internal";
import { describeKeys } from "@segmentstream/partitions/internal";
import type { Command } from "commander";
import { EXIT } from "../errors.js";
import { loadPipeline } from "../load/load-pipeline.js";
import { accessOf, addWarehouseOptions, type WarehouseFlags } from "../options.js";
import type { Context, Outcome } from "../outcome.js";
import { table } from "../output/table.js";
import { onTarget } from "../output/text.js";
import type { Act } from "../program.js";

const STATES: readonly AssetState[] = ["fresh", "stale", "missing", "outdated", "unknown", "partial", "waiting"];

export function defineStatus(program: Command, act: Act): void {
  act(
    addWarehouseOptions(
      program
        .command("status")
        .description("show which assets and partitions are fresh, and why the others are not")
        .option("--check", "exit 1 if anything is late or failed"),
    ),
    status,
  );
}

async function status(flags: WarehouseFlags & { check?: boolean }, context: Context): Promise<Outcome> {
  const found = await (await loadPipeline(flags, context)).status(accessOf(flags, context));
  const { pipeline, target, assets, undeclared } = found;
  // The rarer states get a column only when some partition has them.
  const states = STATES.filter((state, index) => index < 3 || assets.some((asset) => asset[state].length > 0));
  const rowOf = (asset: AssetStatus) => {
    const hasKeys = asset.partitioned && STATES.some((state) => asset[state].length > 0);
    const counts = states.map((state) =>
      hasKeys || (asset.partitioned && asset.state !== "unknown") ? countText(asset[state].length) : "",
    );
    return [asset.asset, asset.state, ...counts, whatToBuild(asset)];
  };
  const remedies = assets.flatMap(({ asset, reasons }) =>
    [...new Set(reasons.flatMap(({ remedy }) => remedy ?? []))].map((remedy) => `${asset}: ${remedy}`),
  );
  const drifting = assets.filter(({ undeclaredFields }) => undeclaredFields.length > 0);
  const troubles = troublesIn(found);
  return {
    json: found,
    exitCode: flags.check && troubles.length > 0 ? EXIT.failed : 0,
    text: async () => [
      `Pipeline "${pipeline}"${onTarget(target)}`,
      "",
      ...(await table(["asset", "state", ...states, "why"], assets.map(rowOf))),
      ...(troubles.length > 0 ? ["", ...troubles] : []),
      ...found.detachedRuns.map(
        (id) => `Run ${id} is detached, and may have failed. "segmentstream runs show ${id} --temporal" finds out.`,
      ),
      ...(remedies.length > 0 ? ["", ...remedies] : []),
      ...(drifting.length > 0 ? ["", "Fields that are ignored, since a schema does not declare them:"] : []),
      ...drifting.map(({ asset, undeclaredFields: fields }) => `  ${asset}: ${listNames(fields, fields.length)}`),
      ...(undeclared.length > 0 ? ["", "Tables that the pipeline no longer declares, which prune can drop:"] : []),
      ...undeclared.map(({ table: name, asset }) => `  ${name} (asset "${asset}")`),
    ],
  };
}

function troublesIn({ assets, failedJobs }: PipelineStatus): string[] {
  const firstLine = (text = "") => text.split("\n")[0];
  return [
    ...assets.flatMap(({ asset, late }) => (late ? `${asset} is late since ${late.since}: ${late.reason}.` : [])),
    ...assets.flatMap(({ asset, failed, unit }) => {
      const keys = failed?.keys.length ? ` for ${describeKeys(failed.keys, 3, unit)}` : "";
      return failed ? `${asset} failed${keys}, last in run ${failed.runId}. ${firstLine(failed.error?.message)}` : [];
    }),
    ...failedJobs.map(
      ({ job, since, error }) =>
        `${job === null ? "A run" : `Job "${job}"`} failed at ${since}. ${firstLine(error.message)}`,
    ),
  ];
}

function whatToBuild({ reasons, missing, outside, unit }: AssetStatus): string {
  const others = [
    { reason: "missing", keys: missing },
    { reason: `kept, but outside its ${unit === "key" ? "key set" : "calendar"}`, keys: outside },
  ];
  const all = [...reasons, ...others.filter(({ keys }) => keys.length > 0)];
  return all
    .map(({ reason, keys }) => (keys.length > 0 ? `${describeKeys(keys, 3, unit)}: ${reason}` : reason))
    .join("; ");
}

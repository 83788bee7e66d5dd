import { scopeKey, WHOLE_TABLE } from "@segmentstream/warehouse/internal";
import type { AssetDefinition } from "../define/definitions.js";
import { isBuild, type StepFailure } from "../execute/record/failures.js";
import { ledgerNameOf } from "../plan/freshness/corrections.js";
import type { Look } from "./lateness.js";

/** An asset's failures, but for those that a run on another machine, a promotion or an edit of the pipeline has mended. */
export async function standingFailures(asset: AssetDefinition, look: Look): Promise<StepFailure[]> {
  const { project, handle, outcomes } = look;
  const { graph } = project;
  const isPartitioned = graph.partitioningOf(asset) !== undefined;
  const failures = (outcomes.assets.get(asset.name)?.failures ?? []).filter(
    ({ each, keys, action }) =>
      (each === undefined || project.scopeOf(asset, each)) &&
      (keys.length === 0 || isPartitioned) &&
      (action !== "check" || graph.checksOn(asset.name).length > 0),
  );
  const keysOf = ({ keys }: StepFailure) => (keys.length > 0 ? keys : [WHOLE_TABLE]);
  const commits = await handle.lastCommits(ledgerNameOf(project, asset), failures.filter(isBuild).flatMap(keysOf));
  const byPlace = new Map(commits.map((commit) => [JSON.stringify([commit.key, commit.scope]), commit]));
  return failures.flatMap((failure) => {
    const scope = scopeKey(project.scopeOf(asset, failure.each));
    const left = keysOf(failure).filter((key) => {
      const commit = isBuild(failure) && byPlace.get(JSON.stringify([key, scope]));
      return !commit || commit.runId <= failure.runId || commit.committedAt <= Date.parse(failure.at);
    });
    return left.length === 0 ? [] : { ...failure, keys: failure.keys.length > 0 ? left : [] };
  });
}

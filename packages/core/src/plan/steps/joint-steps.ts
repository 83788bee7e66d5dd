// The tables of one reader are planned as any others, and their steps are then made one.
import { WHOLE_TABLE } from "@segmentstream/warehouse/internal";
import type { AssetDefinition, SourcesDefinition } from "../../define/definitions.js";
import type { Graph } from "../graph.js";
import { sortByDependency } from "../sort.js";
import { everyStepOf, namesOf, type Step } from "./step.js";
import { itemsOf, type Work } from "./work.js";

export const assetsIn = (graph: Graph, steps: readonly Pick<Step, "asset" | "assets">[]): AssetDefinition[] =>
  [...new Set(steps.flatMap(namesOf))].map((name) => graph.asset(name));

export function readerOf(graph: Graph, name: string): SourcesDefinition | undefined {
  const asset = graph.asset(name);
  return asset.kind === "source" ? asset.member?.of : undefined;
}

/** If one of a reader's tables has work, gives the others among `assets` some too, so that they go on agreeing. */
export function addJointWork(graph: Graph, work: Work, name: string, assets: ReadonlySet<string>): void {
  const [item] = work.get(name)?.values() ?? [];
  for (const other of item ? graph.loadedWith(name) : []) {
    if (other === name || !assets.has(other) || work.get(other)?.size) continue;
    itemsOf(work, other).set(WHOLE_TABLE, {
      reason: `it loads with "${name}"`,
      ...(item?.only && { only: item.only }),
    });
  }
}

export function withJointSteps(graph: Graph, steps: Step[]): Step[] {
  const parts = new Map<SourcesDefinition, Step[]>();
  for (const step of steps) {
    const reader = step.action === "build" && readerOf(graph, step.asset);
    if (reader) parts.get(reader)?.push(step) ?? parts.set(reader, [step]);
  }
  if (parts.size === 0) return steps;

  const joints = new Map<string, Step>();
  for (const [{ reader }, own] of parts) {
    const joint = jointOf(reader.name, own);
    for (const { id, asset } of own) joints.set(id, joint).set(everyStepOf(asset), joint);
  }
  const linked = (step: Step, ids: readonly string[]) =>
    [...new Set(ids.map((id) => joints.get(id)?.id ?? id))].filter((id) => id !== step.id);
  const relinked = (step: Step): Step => ({
    ...step,
    dependsOn: linked(step, step.dependsOn),
    ...(step.follows && { follows: linked(step, step.follows) }),
  });
  const all = [...new Set(steps.map((step) => joints.get(step.id) ?? step))].map(relinked);
  // What came between the parts may have depended on an early one, and a late one on that.
  const byId = new Map(all.map((step) => [step.id, step]));
  const { order } = sortByDependency(byId.keys(), (id) => {
    const { dependsOn, follows = [] } = byId.get(id) as Step;
    return [...dependsOn, ...follows].flatMap((each) =>
      byId.has(each)
        ? each
        : all.flatMap((step) => (everyStepOf(step.asset) === each && step.action === "build" ? step.id : [])),
    );
  });
  return order.map((id) => byId.get(id) as Step);
}

function jointOf(id: string, parts: readonly Step[]): Step {
  const assets = parts.map(({ asset }) => asset);
  const rebuilds = parts.flatMap((part) => part.rebuilds ?? []);
  const infersAnew = parts.flatMap((part) => part.infersAnew ?? []);
  const follows = parts.flatMap((part) => part.follows ?? []);
  const commitsAs = parts.find((part) => part.commitsAs)?.commitsAs;
  const cause = parts.find(({ reason }) => !reason.startsWith("it loads with")) ?? (parts[0] as Step);
  return {
    id,
    asset: assets[0] as string,
    assets,
    action: "build",
    dependsOn: parts.flatMap(({ dependsOn }) => dependsOn),
    reason: parts.every(({ reason }) => reason === cause.reason) ? cause.reason : `"${cause.asset}": ${cause.reason}`,
    ...(follows.length > 0 && { follows }),
    ...(commitsAs && { commitsAs }),
    ...(rebuilds.length > 0 && { rebuilds }),
    ...(infersAnew.length > 0 && { infersAnew }),
    ...(parts.every(({ only }) => only === "stale") && { only: "stale" }),
  };
}

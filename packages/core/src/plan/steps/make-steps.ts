import { compareKeys, consecutiveRuns, sortedKeys } from "@segmentstream/partitions/internal";
import { scopeKey, WHOLE_TABLE } from "@segmentstream/warehouse/internal";
import { type AssetDefinition, isInferringSource, isOwnTable, isTable } from "../../define/definitions.js";
import { type Graph, isSameKey } from "../graph.js";
import type { Project } from "../project.js";
import { keepsRows } from "../tables.js";
import { batchId, everyStepOf, type Step } from "./step.js";
import type { Work, WorkItem } from "./work.js";

type Unlinked = Omit<Step, "dependsOn">;

/** What a later step waits for when it depends on an asset. */
interface Gate {
  readonly whole: readonly string[];
  readonly byKey?: ReadonlyMap<string, readonly string[]>;
  /** The asset's steps, in the order of their keys. */
  readonly steps?: readonly Unlinked[];
}

/** Cuts work into steps and links them. Each comes after those it depends on. `isRefreshed` says which are built anew. */
export function makeSteps(
  project: Project,
  work: Work,
  order: readonly AssetDefinition[],
  isRefreshed: (asset: AssetDefinition) => boolean = () => false,
): Step[] {
  const { graph } = project;
  const gates = new Map<string, Gate>();
  const migrations = new Map<string, Step>();
  const built = order.flatMap((asset): Step[] => {
    const planned = work.get(asset.name);
    if (!planned) return [];
    const migration = migrationOf(asset, planned);
    const items = migration ? new Map([...planned].filter(([, { migrates }]) => migrates !== "only")) : planned;
    if (migration) migrations.set(asset.name, migration);
    const first = [asset.name, ...graph.readBy(asset)].flatMap((name) => migrations.get(name)?.id ?? []);
    const refresh = isRefreshed(asset) ? refreshOf(asset) : {};
    const hasWork = asset.kind !== "external" || graph.stagedChecksOn(asset.name).length > 0;
    const steps = (hasWork ? batchesOf(project, asset, items) : []).map((step) => ({
      ...step,
      ...readsOf(graph, asset, step),
      ...linksOf(graph, asset, step, gates, first),
      ...refresh,
    }));
    const whole = steps.length === 1 ? steps.map((step) => step.id) : [everyStepOf(asset.name)];

    if (steps.length === 0) {
      // An external may be written by a task that it comes after, so it passes on what it would wait for.
      if (!hasWork) gates.set(asset.name, { whole: linksOf(graph, asset, {}, gates).dependsOn });
      return [];
    }
    if (refresh.draft) {
      const id = `${asset.name}(swap)`;
      gates.set(asset.name, { whole: [id] });
      return [...steps, { id, asset: asset.name, action: "swap", dependsOn: whole, reason: "full refresh" }];
    }
    const byKey = new Map<string, string[]>();
    for (const { id, keys = [] } of steps) for (const key of keys) byKey.get(key)?.push(id) ?? byKey.set(key, [id]);
    gates.set(asset.name, byKey.size > 0 ? { whole, byKey, steps } : { whole });
    return steps;
  });
  return [...migrations.values(), ...built];
}

function refreshOf(asset: AssetDefinition): Pick<Step, "draft" | "rebuilds" | "infersAnew"> {
  const isKept = isOwnTable(asset) && keepsRows(asset);
  // A swap of its own would come after the commit of its reader's other tables.
  if (isKept && !(asset.kind === "source" && asset.member)) return { draft: true };
  return { ...(isKept && { rebuilds: [asset.name] }), ...(isInferringSource(asset) && { infersAnew: [asset.name] }) };
}

function migrationOf({ name }: AssetDefinition, items: ReadonlyMap<string, WorkItem>): Step | undefined {
  for (const [key, { migrates }] of items) {
    if (!migrates) continue;
    const keys = key === WHOLE_TABLE ? undefined : [key];
    return {
      id: `${name}(migrate)`,
      asset: name,
      action: "migrate",
      ...(keys && { keys }),
      dependsOn: [],
      reason: "its columns changed",
    };
  }
  return undefined;
}

/** How many consecutive partitions a step may have. */
function batchSizeOf(graph: Graph, asset: AssetDefinition): number {
  if (asset.kind === "external") return Number.POSITIVE_INFINITY;
  if (asset.kind === "export") return graph.table(asset.inputs[0] as string).batch ?? 1;
  return (isTable(asset) && asset.batch) || 1;
}

function batchesOf(project: Project, asset: AssetDefinition, items: ReadonlyMap<string, WorkItem>): Unlinked[] {
  const { graph } = project;
  const size = batchSizeOf(graph, asset);
  const calendar = items.has(WHOLE_TABLE) ? undefined : graph.calendarOf(asset);
  const all = items.has(WHOLE_TABLE) ? [WHOLE_TABLE] : calendar ? sortedKeys(items.keys()) : [...items.keys()];
  const itemAt = (key: string) => items.get(key) as WorkItem;

  const steps = (project.scopesOf(asset) ?? [undefined]).flatMap((scope) => {
    const wanted = all.filter((key) => itemAt(key).scopes?.has(scopeKey(scope)) ?? true);
    const batches: string[][] = [];
    for (const run of consecutiveRuns(size > 1 ? calendar : undefined, wanted)) {
      let batch: string[] = [];
      for (const key of run) {
        const [first, { only, kept }] = [itemAt(batch[0] ?? key), itemAt(key)];
        if (batch.length === size || first.only !== only || first.kept !== kept) batch = [];
        if (batch.push(key) === 1) batches.push(batch);
      }
    }
    return batches.map((keys): Unlinked => {
      const first = keys[0] as string;
      const { only, kept, reason } = itemAt(first);
      return {
        id: batchId(asset.name, keys) + (scope ? `{${scope.column}=${scope.value}}` : ""),
        asset: asset.name,
        action: "build",
        ...(first !== WHOLE_TABLE && { keys }),
        ...(scope && { each: String(scope.value) }),
        reason: keys.length === 1 ? reason : [...new Set(keys.map((key) => itemAt(key).reason))].join("; "),
        ...(only && { only }),
        ...(kept && { kept }),
      };
    });
  });
  return calendar && project.scopesOf(asset) ? steps.sort((a, b) => compare(a.keys?.[0], b.keys?.[0])) : steps;
}

const compare = (a = "", b = ""): number => compareKeys(a, b);

export function readsOf(graph: Graph, asset: AssetDefinition, { keys }: Pick<Step, "keys">): Pick<Step, "reads"> {
  // An input's edge comes first, and is the only one that can be wider.
  const edges = keys
    ? graph
        .edgesOf(asset)
        .filter((edge) => edge.byKey && !isSameKey(edge))
        .toReversed()
    : [];
  if (!keys || edges.length === 0) return {};
  const spanOf = (read: readonly string[]) => (read[0] ? ([read[0], read.at(-1) as string] as const) : null);
  return {
    reads: Object.fromEntries(
      edges.map((edge) => [edge.asset, keys.map((key) => spanOf(graph.keysRead(edge, [key])))]),
    ),
  };
}

function linksOf(
  graph: Graph,
  asset: AssetDefinition,
  { keys }: Pick<Step, "keys">,
  gates: ReadonlyMap<string, Gate>,
  first: readonly string[] = [],
): Pick<Step, "dependsOn" | "follows"> {
  const dependsOn = new Set(first);
  const follows: string[] = [];
  for (const edge of graph.edgesOf(asset)) {
    const gate = gates.get(edge.asset);
    if (!gate) continue;
    const { byKey, steps } = gate;
    if (!keys || !edge.byKey || !byKey || !steps) {
      for (const id of gate.whole) dependsOn.add(id);
      continue;
    }
    const read = graph.keysRead(edge, keys);
    for (const key of read) for (const id of byKey.get(key) ?? []) dependsOn.add(id);
    // A row may refer to one of an earlier partition. Within a group, waiting for that one could wait for this one's slot.
    if (edge.role === "check" && refersTo(graph, asset, edge.asset) && !shareGroup(graph, asset.name, edge.asset)) {
      const earlier = steps.findLast((step) => !edge.mapping || compare(step.keys?.[0], read.at(-1)) <= 0);
      if (earlier) follows.push(earlier.id);
    }
  }
  return { dependsOn: [...dependsOn], ...(follows.length > 0 && { follows }) };
}

const refersTo = (graph: Graph, asset: AssetDefinition, other: string): boolean =>
  graph.stagedChecksOn(asset.name).some(({ body }) => body.kind === "references" && body.asset === other);

const shareGroup = (graph: Graph, ...assets: string[]): boolean =>
  [...graph.groups.values()].some(({ options }) => assets.every((name) => options.assets.includes(name)));

import type { AssetDefinition, Selection } from "../define/definitions.js";
import { invalidOption, UsageError, unknownName } from "../errors.js";
import type { Graph } from "./graph.js";

export function requireAsset(graph: Graph, name: string): AssetDefinition {
  const asset = graph.assets.get(name);
  if (!asset) throw unknownName("asset", name, graph.assets.keys());
  return asset;
}

/** What a call asks to run: a job, some assets, or everything. */
export function resolveSelection(graph: Graph, job: string | undefined, options: Partial<Selection>): Selection {
  const { select, withUpstream = false, withDownstream = false } = options;
  if (job !== undefined) {
    if (select !== undefined) throw invalidOption("Both a job and a selection were given.", "Give one of them.");
    const selection = graph.jobs.get(job);
    if (!selection && graph.assets.has(job)) {
      const [message, remedy] = [
        `"${job}" is an asset, not a job.`,
        `Select it: --select ${job}, or { select: ["${job}"] }.`,
      ];
      throw new UsageError({ code: "unknown_job", subject: { job }, message, remedy });
    }
    if (!selection) throw unknownName("job", job, graph.jobs.keys());
    return {
      select: selection.select,
      withUpstream: withUpstream || selection.withUpstream,
      withDownstream: withDownstream || selection.withDownstream,
    };
  }
  if (select === undefined) return { select: [...graph.assets.keys()], withUpstream: true, withDownstream };
  if (!Array.isArray(select) || select.length === 0)
    throw invalidOption("The selection names no asset.", "Give a list of assets.");
  return { select: select.map((name) => requireAsset(graph, name).name), withUpstream, withDownstream };
}

/**
 * The selected assets, each after those it depends on. Both directions start from the named assets alone, and stop at
 * one that is partitioned otherwise than those. They do not go through `fromAll`.
 */
export function selectAssets(graph: Graph, { select, withUpstream, withDownstream }: Selection): AssetDefinition[] {
  const { order } = graph.sort();
  const domainOf = (name: string) => {
    const asset = graph.assets.get(name);
    return asset && asset.kind !== "external" ? graph.partitioningOf(asset)?.domain : undefined;
  };
  const domains = new Set(select.flatMap((name) => domainOf(name) ?? []));
  const belongs = (name: string, domain = domainOf(name)) =>
    domains.size === 0 || domain === undefined || domains.has(domain);
  const [upstream, downstream] = [new Set(select), new Set(select)];
  for (const asset of withUpstream ? order.toReversed() : []) {
    if (!upstream.has(asset.name)) continue;
    for (const edge of graph.edgesOf(asset)) if (!edge.all && belongs(edge.asset)) upstream.add(edge.asset);
  }
  for (const asset of withDownstream ? order : []) {
    if (belongs(asset.name) && graph.upstreamOf(asset).some((name) => downstream.has(name))) downstream.add(asset.name);
  }
  return order.filter(({ name }) => upstream.has(name) || downstream.has(name));
}

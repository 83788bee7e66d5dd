import { type GroupDefinition, isTable, labelOf } from "../../define/definitions.js";
import type { Graph } from "../graph.js";
import { sortByDependency } from "../sort.js";
import { type Problems, problem, unknownAssets } from "./problems.js";
import { optionProblems, wholeFrom } from "./rules.js";

const membersOf = ({ options }: GroupDefinition): readonly string[] =>
  Array.isArray(options.assets) ? options.assets : [];

export function* groupProblems(graph: Graph, group: GroupDefinition): Problems {
  const isList = (value: unknown) => Array.isArray(value) && value.length > 0 && new Set(value).size === value.length;
  const rules = { assets: [isList, "the names of different assets, in order"], maxActiveKeys: wholeFrom(1) } as const;
  yield* optionProblems(group, "group()", group.options, rules, ["assets", "maxActiveKeys"]);
  const names = membersOf(group);
  yield* unknownAssets(graph, group, "holds", names);
  if (!names.every((name) => graph.assets.has(name))) return;

  const broken = (why: string, remedy: string) => problem(group, "not_a_chain", `is not a chain: ${why}`, remedy);
  const domain = names[0] && graph.partitioningOf(graph.asset(names[0]))?.domain;
  for (const [index, name] of names.entries()) {
    const asset = graph.asset(name);
    const own = graph.partitioningOf(asset)?.domain;
    const inside = graph.edgesOf(asset).filter((edge) => names.includes(edge.asset));
    const batched = asset.kind === "export" ? graph.assets.get(asset.inputs[0] as string) : asset;
    if (own === undefined || asset.kind === "external")
      yield broken(`"${name}" has no partitions to build`, "Group partitioned assets only.");
    else if (domain !== undefined && own !== domain)
      yield broken(`"${name}" has other keys than "${names[0]}"`, "Give them the same calendar or key set.");
    else if (inside.some((edge) => !edge.byKey || edge.lookback || edge.lookahead)) {
      yield broken(`"${name}" reads other keys of a member than its own`, "End the group before it.");
    }
    if (index > 0 && !inside.some((edge) => edge.asset === names[index - 1])) {
      yield broken(
        `"${name}" does not depend on "${names[index - 1]}"`,
        "List the assets in order, each with from() or after() on the one before.",
      );
    }
    if (batched && isTable(batched) && (batched.batch ?? 1) > 1)
      yield broken(`"${name}" runs several keys in a step`, "Drop batch().");
    const first = [...graph.groups.values()].find((other) => membersOf(other).includes(name));
    if (first && first.name !== group.name) {
      yield problem(
        group,
        "overlapping_groups",
        `holds "${name}", and so does ${labelOf(first)}`,
        "Put an asset in one group at most.",
      );
    }
  }
}

/** A key that held its slot while waiting for work outside, which waited for the group, could wait for ever. */
export function* detourProblems(graph: Graph): Problems {
  const groupOf = new Map(
    [...graph.groups.values()].flatMap((group) => membersOf(group).map((name) => [name, group] as const)),
  );
  const nodeOf = (name: string) => (groupOf.has(name) ? `group "${groupOf.get(name)?.name}"` : `"${name}"`);
  const upstream = new Map<string, string[]>();
  for (const asset of graph.groups.size > 0 ? graph.assets.values() : []) {
    const node = nodeOf(asset.name);
    upstream.set(node, [
      ...(upstream.get(node) ?? []),
      ...graph
        .upstreamOf(asset)
        .map(nodeOf)
        .filter((other) => other !== node),
    ]);
  }
  for (const path of sortByDependency(upstream.keys(), (node) => upstream.get(node) ?? []).cycles) {
    const group = [...graph.groups.values()].find(({ name }) => path.includes(`group "${name}"`));
    if (group)
      yield problem(
        group,
        "not_a_chain",
        `is not a chain: a path leaves it and comes back, ${path.join(" → ")}`,
        "Put the assets in between into the group.",
      );
  }
}

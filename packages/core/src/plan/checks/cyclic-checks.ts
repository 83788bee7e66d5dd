// A cyclic check reads a table that cannot be built before its own, so it runs after both are published.

import type { CheckDefinition } from "../../define/definitions.js";
import type { Graph } from "../graph.js";
import { reachable } from "../sort.js";

/** The tables that a check reads beside its own. */
export const othersOf = ({ on, inputs }: CheckDefinition): string[] => inputs.filter((name) => name !== on);

/** Those of them that do not load in one step with its own. */
export const outsidersOf = (graph: Pick<Graph, "loadedWith">, check: CheckDefinition): string[] =>
  check.inputs.filter((name) => !graph.loadedWith(check.on).includes(name));

/**
 * Each cyclic check, with the assets that lead from its table to those that it reads. Where tables only refer to each
 * other, all those checks are cyclic, so that the order of declarations decides nothing.
 */
export function findCyclicChecks(
  graph: Pick<Graph, "assets" | "checks" | "checksOn" | "loadedWith">,
): Map<CheckDefinition, string[]> {
  const declared = (name: string) => {
    const asset = graph.assets.get(name);
    return asset ? [...asset.inputs, ...asset.after] : [];
  };
  const ancestors = new Map<string, Set<string>>();
  const comesAfter = (name: string, other: string) =>
    (ancestors.get(name) ?? ancestors.set(name, reachable([name], declared)).get(name))?.has(other);

  const cyclic = new Map<CheckDefinition, string[]>();
  for (const check of graph.checks) {
    const later = outsidersOf(graph, check).filter((name) =>
      graph.loadedWith(check.on).some((own) => comesAfter(name, own)),
    );
    if (later.length === 0) continue;
    const between = [...reachable(later, declared)].filter((name) => name !== check.on && comesAfter(name, check.on));
    cyclic.set(check, between);
  }
  const withChecks = (name: string) =>
    [
      ...declared(name),
      ...graph.checksOn(name).flatMap((check) => (cyclic.has(check) ? [] : outsidersOf(graph, check))),
    ].flatMap((each) => graph.loadedWith(each));
  const mutual = graph.checks.filter((check) => {
    const added = cyclic.has(check) ? [] : outsidersOf(graph, check).filter((name) => !comesAfter(check.on, name));
    return reachable(added, withChecks).has(check.on);
  });
  for (const check of mutual) cyclic.set(check, []);
  return cyclic;
}

import { graphlib, layout } from "@dagrejs/dagre";
import type { AssetManifest } from "@segmentstream/core";

export const NODE = { width: 188, height: 50 } as const;
const [GAP, MARGIN] = [60, 20];
const BANDS = ["bronze", "silver", "gold", "exports"];

export interface Placed {
  readonly asset: AssetManifest;
  readonly x: number;
  readonly y: number;
}

export interface Drawing {
  /** From left to right, then from the top. */
  readonly nodes: readonly Placed[];
  readonly edges: readonly { from: string; to: string; isOrderOnly: boolean; path: string }[];
  readonly bands: readonly { name: string; x: number; width: number }[];
  readonly width: number;
  readonly height: number;
}

export const upstreamOf = ({ inputs, after }: AssetManifest): string[] => [
  ...new Set([...inputs, ...after].map(({ asset }) => asset)),
];

const xOf = (column: number): number => GAP / 2 + column * (NODE.width + GAP);

/** Each tier has as many columns as its longest chain. A task has no tier, and goes with the last of its inputs. */
function columnsOf(assets: readonly AssetManifest[]) {
  const places = new Map<string, { band: number; depth: number }>();
  const widths = BANDS.map(() => 0);
  for (const asset of assets) {
    const inputs = upstreamOf(asset).flatMap((name) => places.get(name) ?? []);
    const own = BANDS.indexOf(asset.kind === "export" ? "exports" : (asset.storage?.tier ?? ""));
    const band = own >= 0 ? own : Math.max(0, ...inputs.map((input) => input.band));
    const depth = Math.max(0, ...inputs.map((input) => (input.band === band ? input.depth + 1 : 0)));
    places.set(asset.name, { band, depth });
    widths[band] = Math.max(widths[band] ?? 0, depth + 1);
  }
  const startOf = (band: number) => widths.slice(0, band).reduce((sum, width) => sum + width, 0);
  return {
    columns: new Map([...places].map(([name, { band, depth }]) => [name, startOf(band) + depth])),
    bands: widths.flatMap((width, band) =>
      width > 0
        ? { name: BANDS[band] as string, x: xOf(startOf(band)) - GAP / 2, width: width * (NODE.width + GAP) }
        : [],
    ),
  };
}

/** The tiers fix the columns. Dagre orders each column and finds the edges a way between its nodes. */
export function draw(assets: readonly AssetManifest[]): Drawing {
  const { columns, bands } = columnsOf(assets);
  const columnOf = (name: string) => columns.get(name) as number;
  // Dagre has names of its own, and an asset's must not be one of them.
  const idOf = (name: string) => `asset ${name}`;
  const links = assets.flatMap((asset) =>
    upstreamOf(asset)
      .filter((from) => columns.has(from))
      .map((from) => ({ from, to: asset.name, isOrderOnly: !asset.inputs.some((input) => input.asset === from) })),
  );
  const leftToRight = ({ from, to }: { from: string; to: string }): [string, string] =>
    columnOf(from) < columnOf(to) ? [from, to] : [to, from];

  const graph = new graphlib.Graph();
  // Odd ranks are dagre's, for the labels of edges.
  const ranks = new Map([...columns].map(([name, column]) => [idOf(name), column * 2]));
  const ranker = (ranked: typeof graph) => {
    for (const id of ranked.nodes()) ranked.node(id).rank = ranks.get(id) ?? -2;
  };
  graph.setGraph({ rankdir: "LR", nodesep: 16, edgesep: 4, marginy: MARGIN, ranker });
  for (const { name } of assets) graph.setNode(idOf(name), { ...NODE });
  for (const [left, right] of links.map(leftToRight)) graph.setEdge(idOf(left), idOf(right), {});
  layout(graph);
  const yOf = (name: string): number => graph.node(idOf(name)).y;

  const edges = links.map((link) => {
    const [left, right] = leftToRight(link);
    const points: { y: number }[] = graph.edge(idOf(left), idOf(right)).points;
    const between = points.slice(2, -2).flatMap(({ y }, index) => (index % 2 === 0 ? y : []));
    return { ...link, path: pathOf(columnOf(left), [yOf(left), ...between, yOf(right)], left !== link.from) };
  });
  return {
    nodes: assets
      .map((asset) => ({ asset, x: xOf(columnOf(asset.name)), y: yOf(asset.name) - NODE.height / 2 }))
      .sort((a, b) => a.x - b.x || a.y - b.y),
    edges,
    bands,
    width: bands.reduce((sum, band) => sum + band.width, 0),
    height: graph.graph().height,
  };
}

/** Through one height in each column, from the first. It is drawn the way that data flows, for its arrow. */
function pathOf(firstColumn: number, heights: readonly number[], isBackward: boolean): string {
  const sides = heights.flatMap((y, index) =>
    [0, NODE.width].map((side) => [xOf(firstColumn + index) + side, y] as const),
  );
  const points = isBackward ? sides.slice(1, -1).reverse() : sides.slice(1, -1);
  const parts = points.map(([x, y], index) => {
    const [fromX, fromY] = points[index - 1] ?? [];
    const middle = fromX === undefined ? undefined : (fromX + x) / 2;
    return middle === undefined ? `M${x} ${y}` : `C${middle} ${fromY} ${middle} ${y} ${x} ${y}`;
  });
  return parts.join("");
}

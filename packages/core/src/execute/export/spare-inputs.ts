import { PipelineError } from "@segmentstream/schema";
import type { AssetDefinition } from "../../define/definitions.js";
import type { Graph } from "../../plan/graph.js";
import type { Project } from "../../plan/project.js";

/** Refuses to let `writer` change what a source reads, unless that source is declared to come after it. */
export async function spareInputs(places: readonly string[], writer: string, project: Project): Promise<void> {
  const { graph, setting } = project;
  if (places.length === 0) return;
  for (const source of graph.assets.values()) {
    if (source.kind !== "source" || !("reader" in source.body) || !source.body.reader.reads) continue;
    const place = await source.body.reader.reads(places, {
      daily: source.partition !== undefined,
      each: project.scopesOf(source)?.map(({ value }) => value),
      params: setting.params,
    });
    if (place === undefined || comesAfter(source, writer, graph)) continue;
    const isUpstream = source.name === writer || comesAfter(graph.asset(writer), source.name, graph);
    throw new PipelineError({
      code: "overwrites_input",
      subject: { file: place },
      message: `It would write ${place}, which the source "${source.name}" reads.`,
      remedy: `Write to another place, or narrow the source's path.${
        isUpstream ? "" : ` If the source is meant to read it, give that after("${writer}").`
      } Nothing was exported.`,
    });
  }
}

function comesAfter(asset: AssetDefinition, earlier: string, graph: Graph): boolean {
  const upstream = new Set(graph.upstreamOf(asset));
  for (const name of upstream) for (const next of graph.upstreamOf(graph.asset(name))) upstream.add(next);
  return upstream.has(earlier);
}

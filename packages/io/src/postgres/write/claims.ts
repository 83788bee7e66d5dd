import { PipelineError } from "@segmentstream/schema";
import type { TablePlace } from "../table-place.js";

const claims = new Set<{ readonly step: string; readonly place: TablePlace }>();

/**
 * Notes that a step writes a table, until the result is called. Its routes all stay open until the last is written, so a
 * second one to the same rows would wait for the first for ever.
 */
export function claimTable(step: string, place: TablePlace): () => void {
  for (const rival of claims) {
    const { database, table } = rival.place;
    if (rival.step !== step || database !== place.database || !place.family.includes(table)) continue;
    throw new PipelineError({
      code: "duplicate_destination",
      subject: { table: place.table },
      message: `Two of its routes write to ${table}${table === place.table ? "" : ` and ${place.table}, which share rows`}.`,
      remedy: "Give each its own table, or make them one route. Nothing was exported.",
    });
  }
  const claim = { step, place };
  claims.add(claim);
  return () => void claims.delete(claim);
}

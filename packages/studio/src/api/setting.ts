import type { Manifest, Pipeline, PipelineStatus, PlaceOptions } from "@segmentstream/core";
import type { Reading } from "../protocol.js";
import { Readings } from "../watch/readings.js";
import { RunWatch } from "../watch/run-watch.js";

/** What every route is about. */
export interface Setting {
  readonly pipeline: Pipeline;
  readonly place: PlaceOptions;
  /** Aborts when the server closes. */
  readonly signal: AbortSignal;
  readonly manifest: Manifest;
  readonly watch: RunWatch;
  readonly readings: Readings;
  /** How a reading waits for the warehouse: briefly, since the page has something to show meanwhile. */
  waiting(): { wait: "2s"; signal: AbortSignal };
  status(refresh?: boolean): Promise<Reading<PipelineStatus>>;
}

export function settingOf(pipeline: Pipeline, place: PlaceOptions, signal: AbortSignal): Setting {
  const manifest = pipeline.describe(place);
  const watch = new RunWatch(pipeline, place);
  const readings = new Readings(watch);
  const waiting = () => ({ wait: "2s", signal: AbortSignal.any([signal]) }) as const;
  const status = (refresh?: boolean) =>
    readings.get("status", refresh, () => pipeline.status({ ...place, ...waiting() }));
  return { pipeline, place, signal, manifest, watch, readings, waiting, status };
}

import { resolve } from "node:path";
import type { Pipeline } from "@segmentstream/core";
import type { EventStream, StreamsPlace } from "@segmentstream/events";
import { UsageError } from "../errors.js";
import { placeOf, type StateFlags } from "../options.js";
import type { Context } from "../outcome.js";
import { shownPath } from "../output/place.js";
import { loadModule, moduleIn } from "./load-pipeline.js";

const REMEDY = 'In events/events.ts, write: export const streams = [eventStream("website").schemas(…)];';

/** The streams beside a pipeline that has been loaded, and where they go. Undefined if it has no such file. */
export async function findStreams(
  pipeline: Pipeline,
  flags: StateFlags,
  { signal }: Context,
): Promise<StreamsPlace | undefined> {
  const file = moduleIn(resolve("events"), "events");
  if (file === undefined) return undefined;
  const { streams } = await loadModule(file, signal);
  if (streams !== undefined) return { streams: streams as EventStream[], ...pipeline.locate(placeOf(flags)) };
  const message = `${shownPath(file)} does not export "streams".`;
  throw new UsageError({ code: "no_streams", subject: { file: shownPath(file) }, message, remedy: REMEDY });
}

/** A missing file is a mistake rather than an empty list, which would take every stream's route away. */
export async function loadStreams(pipeline: Pipeline, flags: StateFlags, context: Context): Promise<StreamsPlace> {
  const place = await findStreams(pipeline, flags, context);
  if (place) return place;
  throw new UsageError({
    code: "no_streams",
    message: "There is no events/events.ts beside the pipeline's file.",
    remedy: REMEDY,
  });
}

import { PipelineError, preview } from "@segmentstream/errors";
import { requireKnownFormat } from "@segmentstream/errors/internal";
import type { Json } from "@segmentstream/schema";
import { isRecord } from "@segmentstream/schema/internal";
import type { Version } from "./versions.js";

const FORMAT = 1;

export interface TapState {
  /** As text, so that its numbers come back as they were spelt. */
  readonly text: string;
  readonly versions: Version[];
}

export const storedState = (state: TapState, stream: string | undefined): Json => ({
  singer: FORMAT,
  stream: stream ?? null,
  ...state,
});

export function tapStateOf(stored: Json, stream: string | undefined): TapState {
  const state: Record<string, unknown> = isRecord(stored) ? stored : {};
  requireKnownFormat("The tap's state", state.singer, FORMAT);
  // It may have bookmarks for streams whose rows were passed over.
  const isOfAnother = stream !== undefined && state.stream !== stream;
  if (state.singer === FORMAT && !isOfAnother) return { text: state.text, versions: state.versions ?? [] } as TapState;
  throw new PipelineError({
    code: "foreign_state",
    message: `Its stored state is that of ${state.singer === FORMAT ? `the stream ${preview(state.stream)}` : "another kind of reader"}.`,
    remedy: "Undo the change, or load it anew with --full-refresh.",
  });
}

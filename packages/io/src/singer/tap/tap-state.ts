import { type Json, PipelineError } from "@segmentstream/schema";
import { isRecord, preview, requireKnownFormat } from "@segmentstream/schema/internal";

const FORMAT = 1;

/** The tap's state is kept as text, so that its numbers come back as they were spelt. */
export const storedState = (text: string, stream: string | undefined): Json => ({
  singer: FORMAT,
  stream: stream ?? null,
  text,
});

export function stateText(stored: Json, stream: string | undefined): string {
  const state: Record<string, unknown> = isRecord(stored) ? stored : {};
  requireKnownFormat("The tap's state", state.singer, FORMAT);
  // It may have bookmarks for streams whose rows were passed over.
  const isOfAnother = stream !== undefined && state.stream !== stream;
  if (state.singer === FORMAT && !isOfAnother) return state.text as string;
  throw new PipelineError({
    code: "foreign_state",
    message: `Its stored state is that of ${state.singer === FORMAT ? `the stream ${preview(state.stream)}` : "another kind of reader"}.`,
    remedy: "Undo the change, or load it anew with --full-refresh.",
  });
}

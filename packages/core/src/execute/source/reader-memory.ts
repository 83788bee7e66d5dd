import type { Json } from "@segmentstream/schema";
import type { CursorProgress } from "../../define/reader.js";

type Kept = { readonly value: Json; readonly awaitsLateRows: boolean };

/** What a reader keeps beside its source's cursor, through the windows of one step. */
export class ReaderMemory {
  /** It lasts for the step, since a late row may lie in any of its windows. */
  outranksStored: boolean;
  #kept: Kept | undefined;

  constructor(state: Json | undefined) {
    this.#kept = (state as { reader?: Kept } | undefined)?.reader;
    this.outranksStored = this.#kept?.awaitsLateRows ?? false;
  }

  progress(last: boolean): CursorProgress {
    return {
      last,
      kept: this.#kept?.value,
      keep: (value, { awaitsLateRows = false } = {}) => {
        this.#kept = { value, awaitsLateRows };
        this.outranksStored ||= awaitsLateRows;
      },
    };
  }

  /** The state to store, given the cursor's own. */
  beside(state: Json | undefined): Json | undefined {
    return state === undefined || !this.#kept ? state : { ...(state as object), reader: this.#kept };
  }
}

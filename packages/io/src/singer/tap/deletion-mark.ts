import { Misfit, t, toEpochMicros } from "@segmentstream/schema";
import { fromText } from "@segmentstream/schema/internal";

/** Set on the record of a row that was deleted. The record may have little else than its key. */
export const DELETED_AT = "_sdc_deleted_at";

/** An earlier time is a language's zero, such as Go's year 1, and a smaller number is a flag. */
const LEAST_SECONDS = 1e8;
const TIMESTAMP = t.timestamp();

/** Whether a mark says that its row is not deleted. `nulls` are the texts that the source takes for null. */
export const isUnset = (mark: unknown, nulls: readonly string[] = []): boolean =>
  mark === undefined || mark === null || mark === false || mark === "" || nulls.includes(mark as string);

/** Taps give the time of a deletion with an offset or without, as a day, or as a number since 1970. */
export function isTime(mark: unknown): boolean {
  if (!["string", "number", "bigint"].includes(typeof mark)) return false;
  const text = String(mark);
  if (/^\d+(\.\d+)?$/.test(text)) return Number(text) >= LEAST_SECONDS;
  // The time is not stored, so it may be finer than a microsecond.
  const coarse = text.replace(/(:\d\d)\.\d+/, "$1");
  return ["", "Z", " 00:00Z"].some((rest) => {
    try {
      return toEpochMicros(fromText(TIMESTAMP, coarse + rest)) >= LEAST_SECONDS * 1e6;
    } catch (error) {
      if (error instanceof Misfit) return false;
      throw error;
    }
  });
}

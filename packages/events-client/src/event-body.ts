/** The shape of any event. `EventOf<typeof stream>` from `@segmentstream/events` is a stream's own. */
export interface EventBody {
  /** Default: a random one. The views keep one row for each. */
  readonly event_id?: string;
  readonly event_type: string;
  readonly schema_version: number;
  readonly payload: object;
}

/** `randomUUID` is missing from pages that are not served over HTTPS. */
export const randomId = (): string =>
  Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");

/** An event's JSON, with an id that it keeps however often it is sent. */
export function written({ event_id, ...rest }: EventBody): { id: string; json: string } {
  const id = event_id ?? randomId();
  return { id, json: JSON.stringify({ event_id: id, ...rest }, keepMisfits) };
}

/** JSON would silently make NaN and an invalid Date null. As text, they are flagged by the collector. */
function keepMisfits(this: Record<string, unknown>, key: string, value: unknown): unknown {
  if (value === null && this[key] instanceof Date) return String(this[key]);
  return typeof value === "bigint" || (typeof value === "number" && !Number.isFinite(value)) ? String(value) : value;
}

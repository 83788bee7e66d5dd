// An integer cursor that counts time since 1970.
import type { EpochUnit, Incremental } from "../define/definitions.js";

export const PER_SECOND: Record<EpochUnit, bigint> = { seconds: 1n, milliseconds: 1000n, microseconds: 1_000_000n };

/** Past the year 9999 in seconds, and 1979 in milliseconds. */
const MOST_SECONDS = 3e11;

export const NAME_THE_UNIT = 'Give incremental() its unit, such as { unit: "milliseconds" }.';

/** For an integer cursor. Undefined if it is no time. */
export const unitOf = ({ unit, lookback, window }: Incremental): EpochUnit | undefined =>
  unit ?? (typeof lookback === "string" || window !== undefined ? "seconds" : undefined);

/** Whether a value shows that a cursor which was taken to count seconds does not. */
export const isBeyondSeconds = (options: Incremental, value: unknown): boolean =>
  options.unit === undefined && unitOf(options) !== undefined && Number(value) >= MOST_SECONDS;

import type { Duration } from "@segmentstream/runtime";

/** The options of `fromPostgres`, once checked. */
export interface Settings {
  readonly table?: string;
  readonly query?: string | URL;
  readonly timezone?: string;
  readonly changes?: boolean;
  readonly slot?: string;
  readonly commitRows?: number;
  readonly commitEvery?: Duration;
}

import { PipelineError, preview } from "@segmentstream/errors";

/** A length of time: `"500ms"`, `"30s"`, `"15m"`, `"2h"`, `"3d"`. A day is 24 hours. */
export type Duration = `${number}${"ms" | "s" | "m" | "h" | "d"}`;

const MILLISECONDS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

/** Throws `invalid_duration` if it is not one. */
export function toMilliseconds(duration: Duration): number {
  const [, amount, unit = ""] = /^(\d+(?:\.\d+)?)(ms|s|m|h|d)$/.exec(String(duration)) ?? [];
  const milliseconds = Number(amount) * (MILLISECONDS[unit] ?? Number.NaN);
  if (Number.isFinite(milliseconds)) return milliseconds;
  throw new PipelineError({
    code: "invalid_duration",
    message: `${preview(duration)} is not a duration.`,
    remedy: 'Write a number and a unit, such as "500ms", "30s", "15m", "2h" or "3d".',
  });
}

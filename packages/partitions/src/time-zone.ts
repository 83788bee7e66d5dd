import { PipelineError, preview } from "@segmentstream/errors";

/** Formats an instant with its offset in an IANA time zone. Throws if there is no such zone. */
export function zoneFormat(zone: string): Intl.DateTimeFormat {
  try {
    // Newer Node versions take "+01:00", which warehouses read with the opposite sign or not at all.
    if (typeof zone !== "string" || !/^[A-Za-z]/.test(zone)) throw new RangeError("not a zone's name");
    return new Intl.DateTimeFormat("en-US", { timeZone: zone, timeZoneName: "longOffset" });
  } catch (cause) {
    throw new PipelineError({
      code: "unknown_time_zone",
      message: `${preview(zone)} is not a time zone.`,
      remedy: 'Use an IANA name, such as "Europe/Berlin" or "UTC".',
      cause,
    });
  }
}

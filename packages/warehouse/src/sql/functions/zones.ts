import { zoneFormat } from "@segmentstream/partitions/internal";

/** Postgres reads these zones as fixed offsets, with no summer time. */
const LINKS: Record<string, string> = {
  CET: "Europe/Brussels",
  MET: "Europe/Brussels",
  EET: "Europe/Athens",
  WET: "Europe/Lisbon",
};

// Asking Intl is slow, and a backfill asks once a step.
const zones = new Map([["UTC", "UTC"]]);

/** A zone's name as every warehouse reads it. */
export function knownZone(zone: string): string {
  const known = zones.get(zone) ?? resolved(zone);
  zones.set(zone, known);
  return known;
}

function resolved(zone: string): string {
  const { timeZone } = zoneFormat(zone).resolvedOptions();
  // A place keeps its name: Intl would turn Asia/Kolkata into Asia/Calcutta, which some servers lack.
  const isPlace = zone.includes("/") && zone.toLowerCase() !== timeZone.toLowerCase();
  return isPlace ? zone : (LINKS[timeZone] ?? timeZone);
}

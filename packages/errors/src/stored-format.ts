import { PipelineError, type Subject } from "./error.js";

/** Refuses what a later version stored. `what` begins the message, as in "The warehouse's ledger". */
export function requireKnownFormat(what: string, format: unknown, known: number, subject?: Subject): void {
  if (!(Number(format) > known)) return;
  throw new PipelineError({
    code: "newer_format",
    subject,
    message: `${what} has format ${format}; this version knows formats up to ${known}.`,
    remedy: "Upgrade the @segmentstream packages.",
  });
}

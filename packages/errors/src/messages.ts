import { distance } from "fastest-levenshtein";
import { redact } from "./redaction/known-secrets.js";

const PREVIEW_LENGTH = 80;

/** The candidate that a misspelt name most likely meant. */
export function nearestName(name: string, candidates: Iterable<string>): string | undefined {
  const wanted = name.toLowerCase();
  let best: string | undefined;
  let limit = Math.max(2, Math.floor(name.length / 3)) + 1;
  for (const candidate of candidates) {
    const edits = distance(wanted, candidate.toLowerCase());
    if (edits < limit && edits < name.length) [best, limit] = [candidate, edits];
  }
  return best;
}

/** ` Did you mean "orders"?`, or nothing. */
export function didYouMean(name: unknown, candidates: Iterable<string>): string {
  const near = nearestName(String(name), candidates);
  return near === undefined ? "" : ` Did you mean ${JSON.stringify(near)}?`;
}

/** `"a", "b" and 3 more`. */
export function listNames(names: Iterable<string>, most = 12): string {
  const all = [...names];
  const shown = all.slice(0, most).map((name) => JSON.stringify(name));
  return all.length > most ? `${shown.join(", ")} and ${all.length - most} more` : shown.join(", ") || "none";
}

/** `1,234,567`, without the cost of loading Intl. */
export const countText = (count: number): string => String(count).replace(/\B(?=(\d{3})+$)/g, ",");

/** `1 row`, `2,000 rows`. */
export function plural(count: number, noun: string): string {
  return `${countText(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** Any value on one short line, with control characters escaped. It is redacted before it is cut short. */
export function preview(value: unknown): string {
  const text =
    typeof value === "string" ? JSON.stringify(redact(value).slice(0, PREVIEW_LENGTH)) : redact(spell(value));
  return text.length > PREVIEW_LENGTH ? `${text.slice(0, PREVIEW_LENGTH)}…` : text;
}

function spell(value: unknown): string {
  if (typeof value === "function") return "a function";
  if (typeof value !== "object" || value === null) return String(value);
  if (value instanceof Date) return Number.isNaN(value.getTime()) ? "an invalid Date" : `Date(${value.toISOString()})`;
  const kind = Object.prototype.toString.call(value).slice(8, -1);
  if (kind !== "Object" && kind !== "Array") return `a ${kind}`;
  try {
    return JSON.stringify(value, (_, item) => (typeof item === "bigint" ? String(item) : item)) ?? "an object";
  } catch {
    return "an object";
  }
}

/** The message of anything that was thrown or logged, redacted. */
export function messageOf(error: unknown): string {
  if (typeof error === "string") return redact(error);
  const message = (error as { message?: unknown } | null)?.message;
  if (typeof message === "string" && message !== "") return redact(message);
  return error instanceof Error ? error.name : preview(error);
}

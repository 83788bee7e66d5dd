import { isRecord } from "./json.js";
import { Misfit } from "./misfit.js";

/** The bytes of a `Uint8Array` or of padded base64, in memory of their own. Throws a `Misfit` for anything else. */
export function toBytes(value: unknown): Uint8Array {
  if (value instanceof Uint8Array) return new Uint8Array(value);
  // Node's decoder skips whatever it cannot read, so the text must come back the same.
  const decoded = typeof value === "string" ? Buffer.from(value, "base64") : undefined;
  if (decoded && decoded.toString("base64") === value) return new Uint8Array(decoded);
  throw new Misfit(value, "is not a Uint8Array or base64", "For the UTF-8 of a text, give Buffer.from(text).");
}

/** Bytes as base64. */
export const formatBytes = (bytes: Uint8Array): string =>
  Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString("base64");

/** Bytes as base64, which their column reads again, and any other value as it is. For text and JSON, which have no bytes. */
export const bytesAsText = (value: unknown): unknown => (value instanceof Uint8Array ? formatBytes(value) : value);

/** The same inside arrays and objects. */
export const withBytesAsText = (value: unknown): unknown => mapLeaves(value, bytesAsText);

/** A copy of arrays and objects, in which `convert` has replaced whatever else they hold. */
export function mapLeaves(value: unknown, convert: (leaf: unknown) => unknown): unknown {
  if (typeof value !== "object") return convert(value);
  if (Array.isArray(value)) return value.map((item) => mapLeaves(item, convert));
  if (!isRecord(value) || typeof value.toJSON === "function") return convert(value);
  const copy = { ...value };
  for (const name of Object.keys(copy)) copy[name] = mapLeaves(copy[name], convert);
  return copy;
}

import type { Schema } from "@segmentstream/schema";
import { identifier } from "./spelling.js";

export function rowHash(schema: Schema): string {
  const columns = Object.entries(schema).map(([name, { kind }]) =>
    // A numeric's own hash leaves out its sign, also inside an array or JSON.
    ["decimal", "json", "array", "struct"].includes(kind) ? `cast(${identifier(name)} as text)` : identifier(name),
  );
  // A record's hash is linear in its columns', so values that swap rows would cancel out. As a seed it is mixed whole.
  return `hashint8extended(0, hash_record_extended(row(${columns.join(", ")}), 0))`;
}

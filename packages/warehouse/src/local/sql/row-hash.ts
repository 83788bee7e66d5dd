import type { Schema } from "@segmentstream/schema";
import { identifier } from "./spelling.js";

export function rowHash(schema: Schema): string {
  const columns = Object.entries(schema).map(([name, { kind }]) =>
    // Nested values hash by their leaves alone, so that [[1], [2]] might equal [[1, 2]].
    kind === "array" || kind === "struct" ? `cast(${identifier(name)} as varchar)` : identifier(name),
  );
  // The outer hash mixes the last column, which hash(a, b) only folds in.
  return `hash(hash(${columns.join(", ")}))`;
}

import { didYouMean, listNames, PipelineError, preview } from "@segmentstream/errors";
import { nearestName } from "@segmentstream/errors/internal";
import { isRecord } from "@segmentstream/schema/internal";
import type { Dialect } from "../contract/dialect.js";

/** The same thing in each warehouse's own SQL. Another adapter adds its dialect's name by declaration merging. */
export interface PerWarehouse<Spelling> {
  readonly duckdb?: Spelling;
  readonly postgres?: Spelling;
  readonly bigquery?: Spelling;
  /** For every warehouse that is not named. */
  readonly otherwise?: Spelling;
}

export function spellingFor<Spelling>({ name }: Dialect, spellings: PerWarehouse<Spelling>): Spelling {
  const entries = isRecord(spellings) ? Object.entries(spellings) : [];
  const given = new Map(entries.filter(([, spelling]) => spelling !== undefined) as [string, Spelling][]);
  if (given.has(name)) return given.get(name) as Spelling;
  // A misspelt name must not fall through to `otherwise`.
  const misspelt = nearestName(name, given.keys());
  if (given.has("otherwise") && !misspelt) return given.get("otherwise") as Spelling;
  const found = given.size > 0 ? `only for ${listNames(given.keys())}` : `it is ${preview(spellings)}`;
  throw new PipelineError({
    code: "missing_spelling",
    message: `The SQL is not spelt for "${name}": ${found}.${misspelt ? didYouMean(misspelt, [name]) : ""}`,
    remedy: `Add its SQL as ${name}, or as otherwise.`,
  });
}

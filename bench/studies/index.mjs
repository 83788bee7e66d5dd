// A study has no floor: `{ rounds, lacks(options), run(options) }`. `run` gives the rows of a table, by their names.
import { changes } from "./changes.mjs";
import { collectorMemory } from "./collector-memory.mjs";
import { components } from "./components.mjs";
import { database } from "./database.mjs";
import { merge, scheduling, status, statusOfHours, validateInferred, validateSql } from "./large-pipelines.mjs";
import { diff, previewLeaf } from "./previews.mjs";
import { retention } from "./retention.mjs";
import { studio } from "./studio.mjs";
import { backfill, overhead, workers } from "./temporal.mjs";
import { width } from "./width.mjs";

export const studies = {
  "collector-memory": collectorMemory,
  status,
  "status-hours": statusOfHours,
  "validate-sql": validateSql,
  "validate-inferred": validateInferred,
  diff,
  "preview-leaf": previewLeaf,
  merge,
  scheduling,
  width,
  components,
  changes,
  database,
  studio,
  retention,
  "temporal-workers": workers,
  "temporal-overhead": overhead,
  "temporal-backfill": backfill,
};

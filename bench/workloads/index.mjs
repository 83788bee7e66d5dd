// A workload is `{ size, goal, rounds, lacks(options), withSides(size, use, options) }`, of which only the last is needed.
// `lacks` gives the reason if it cannot run. `withSides` sets up what the rounds share and lends `use` `{ floor, ours }`.
// Each side works in the empty folder that it is given, and gives what it cost and the `result` that both must leave.
// Short workloads have more rounds than the usual five. Together they must fit eight minutes on two cores.
import { collector } from "./collector.mjs";
import {
  backfill,
  fromFile,
  fromWorkbook,
  generated,
  hello,
  inferredFromFile,
  inferredRows,
  models,
  paging,
  toApi,
  withDeadLetter,
} from "./duckdb.mjs";
import { fromPostgres, intoPostgres, modelsOnPostgres } from "./postgres.mjs";

const MILLION = 1_000_000;

export const standard = {
  hello: { ...hello, goal: 1.5, rounds: 21 },
  rows: { ...generated("orders"), size: MILLION, goal: 1.25, rounds: 9 },
  "long-strings": { ...generated("reviews"), size: MILLION },
  nulls: { ...generated("sparse_orders"), size: MILLION },
  decimals: { ...generated("payments"), size: MILLION },
  nested: { ...generated("baskets"), size: MILLION },
  csv: { ...fromFile("csv"), size: MILLION, goal: 1.5, rounds: 9 },
  jsonl: { ...fromFile("jsonl"), size: MILLION, goal: 1.5, rounds: 9 },
  models: { ...models("models"), size: 200, goal: 1.3, rounds: 9 },
  "backfill-batched": { ...backfill((days) => days), size: 365, goal: 1.5, rounds: 15 },
  "backfill-daily": { ...backfill(() => 1), size: 365, goal: 1 },
  collector: { ...collector(1), goal: 0.65, rounds: 7 },
};

export const extras = {
  "collector-batches": { ...collector(50), goal: 3, rounds: 7 },
  "rows-inferred": { ...inferredRows("orders"), size: MILLION, goal: 1.3, rounds: 9 },
  "csv-inferred": { ...inferredFromFile("csv"), size: MILLION, goal: 1.3, rounds: 9 },
  "csv-dead-letter": { ...withDeadLetter("csv", "1,1,sku-1,US,n/a,1,true,"), size: MILLION, goal: 2, rounds: 9 },
  "jsonl-dead-letter": { ...withDeadLetter("jsonl", '{"order_id":"x"}'), size: MILLION, goal: 2, rounds: 9 },
  "jsonl-inferred": { ...inferredFromFile("jsonl"), size: MILLION, goal: 1.3, rounds: 9 },
  xlsx: { ...fromWorkbook, size: MILLION / 4, rounds: 3 },
  "models-inferred": { ...models("models-inferred"), size: 200, goal: 2, rounds: 9 },
  paging: { ...paging, size: MILLION, goal: 1.5 },
  "to-api": { ...toApi(), size: MILLION },
  "to-api-changes": { ...toApi({ BENCH_CHANGES: "1" }), size: MILLION },
  postgres: { ...intoPostgres, size: MILLION, goal: 1.5 },
  "postgres-models": { ...modelsOnPostgres, size: 200, goal: 2, rounds: 9 },
  "from-postgres": { ...fromPostgres, size: MILLION, goal: 2 },
};

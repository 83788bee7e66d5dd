import { randomBytes } from "node:crypto";
import { pipeline, t } from "@segmentstream/core";
import { toDuckdb } from "@segmentstream/io/duckdb";
import { toSinger } from "@segmentstream/io/singer";
import { duckdb } from "@segmentstream/warehouse/duckdb";

// Noise overfills the Parquet copy. One letter packs well there, and overfills only the messages.
const cases = [
  [toDuckdb("out.duckdb"), () => randomBytes(500).toString("hex")],
  [toSinger(process.execPath), () => "a".repeat(1000)],
];
const errors = [];
for (const [destination, text] of cases) {
  await pipeline("shop")
    .source("rows", (s) =>
      s.schema({ text: t.string() }).rows(() => Array.from({ length: 20_000 }, () => ({ text: text() }))),
    )
    .export("out", (e) => e.from("rows").write(destination))
    .run({ warehouse: duckdb(":memory:") })
    .catch(({ result }) => errors.push(result.steps.at(-1).error));
}
process.stdout.write(JSON.stringify(errors));

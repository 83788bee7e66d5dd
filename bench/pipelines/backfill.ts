import { createRequire } from "node:module";
import { pipeline, t } from "@segmentstream/core";
import { daily } from "@segmentstream/partitions";

const { events } = createRequire(import.meta.url)("./generators.cjs");
const days = daily("2010-01-01");
const batch = Number(process.env.BENCH_BATCH);
const [id, ts, cents] = [t.int64(), t.timestamp(), t.int64()];

export default pipeline("backfill")
  .source("events", (s) =>
    s
      .schema({ id, ts, cents, paid: t.boolean() })
      .partitionBy("ts", days)
      .batch(batch)
      .rows(({ partition }) => events(partition.start, partition.end)),
  )
  .model("paid_events", (m) =>
    m
      .from("events")
      .schema({ id, ts, cents })
      .partitionBy("ts", days)
      .batch(batch)
      .query((db) => db.selectFrom("events").select(["id", "ts", "cents"]).where("paid", "=", true)),
  )
  .model("totals", (m) =>
    m
      .from("paid_events")
      .schema({ ts, n: t.int64(), cents })
      .partitionBy("ts", days)
      .batch(batch)
      .sql("select ts, count(*) as n, sum(cents) as cents from paid_events group by ts"),
  );

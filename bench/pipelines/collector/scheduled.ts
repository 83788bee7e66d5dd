import { pipeline, t } from "@segmentstream/core";

export default pipeline("scheduled")
  .retention({ runs: process.env.BENCH_KEPT as "30d" | "forever" | undefined })
  .source("orders", (s) => s.schema({ amount: t.float64() }).rows(() => [{ amount: 25 }]))
  .job("sync", (j) => j.select("orders"))
  .schedule("often", (s) => s.job("sync").every(process.env.BENCH_EVERY === "1s" ? "1s" : "1m"));

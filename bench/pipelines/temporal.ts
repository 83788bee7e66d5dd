import { setTimeout as sleep } from "node:timers/promises";
import { pipeline, t } from "@segmentstream/core";
import { daily } from "@segmentstream/partitions";
import { postgres } from "@segmentstream/warehouse/postgres";

const days = daily("2010-01-01");
const DAY = { day: t.date(), n: t.int32() };

export default pipeline("temporal")
  .warehouse(postgres(process.env.BENCH_URL))
  .params({ api_ms: { type: t.int32(), default: 0 } })
  .source("raw", (s) =>
    s
      .schema(DAY)
      .partitionBy("day", days)
      .rows(async ({ partition, params }) => {
        if (params.api_ms > 0) await sleep(params.api_ms);
        return [{ day: partition.first, n: 1 }];
      }),
  )
  .model("doubled", (m) => m.from("raw").schema(DAY).partitionBy("day", days).sql("select day, n * 2 as n from raw"));

import { pipeline, t } from "@segmentstream/core";
import { expect } from "vitest";
import { placeOn } from "../../../warehouse/test/bigquery/support/runs.js";
import { useStandIn } from "../../../warehouse/test/bigquery/support/stand-in.js";
import { onTemporal } from "../support/places.js";
import { temporalTest } from "../support/temporal.js";

const standIn = useStandIn();

temporalTest()("workers publish to BigQuery under the run's lease, and give it back", async ({ server }) => {
  const built = pipeline("big")
    .source("one", (s) =>
      s.schema({ n: t.int32() }).rows(({ log }) => {
        log("reading");
        return [{ n: 1 }];
      }),
    )
    .model("two", (m) => m.from("one").schema({ n: t.int32() }).sql("select n + 1 as n from one"));
  const place = await onTemporal(built, placeOn(standIn()).warehouse, server);
  const { runId } = await built.run(place);
  expect(await built.read("two", place)).toEqual([{ n: 2 }]);
  expect((await built.getRun(runId, place)).events).toContainEqual(expect.objectContaining({ message: "reading" }));
  await built.run({ ...place, executor: undefined, wait: "0s" });
});

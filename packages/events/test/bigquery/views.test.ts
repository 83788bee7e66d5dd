import { expect, test } from "vitest";
import { placeOn } from "../../../warehouse/test/bigquery/support/runs.js";
import { useStandIn } from "../../../warehouse/test/bigquery/support/stand-in.js";
import { Rig } from "../support/rig.js";
import { expectTypedViews } from "../support/views.js";

const standIn = useStandIn();

test("the views type every field, and the table is partitioned by receipt time", async () => {
  await expectTypedViews(new Rig(placeOn(standIn()).warehouse), { odd: false });
  expect(standIn().storage.get("stand-in.bronze.events_website")?.timePartitioning).toEqual({
    type: "DAY",
    field: "received_at",
  });
});

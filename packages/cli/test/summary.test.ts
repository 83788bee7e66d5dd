import { pipeline, t } from "@segmentstream/core";
import { expect, it } from "vitest";
import { failedRun, inMemory } from "../../core/test/support.js";
import { summary } from "../src/output/summary.js";

it("counts a full refresh's rows as published only once they are swapped in", async () => {
  const place = { ...inMemory(), fullRefresh: true };
  const built = (...ids: number[]) =>
    pipeline("p").source("items", (s) =>
      s
        .schema({ id: t.int32() })
        .mergeOn("id")
        .rows(() => ids.map((id) => ({ id }))),
    );
  const [swapped, refused] = [await built(1, 2).run(place), await failedRun(built(1).run(place))];
  expect((await summary(swapped, swapped.steps)).at(-1)).toMatch(/; 2 rows published/);
  expect((await summary(refused, refused.steps)).at(-1)).toMatch(/; 0 rows published/);
});

import { daily } from "@segmentstream/partitions";
import { expect } from "vitest";
import { deletion, pipeline, type Reader, t } from "../src/index.js";
import { onEveryWarehouse } from "./every-warehouse.js";
import { failedRun, statuses, stepError } from "./support.js";

const ID = { id: t.int8() };
const days = daily("2024-01-01").until("2024-01-03");
const both = [{ id: 1 }, { id: 2 }];
const ids = (rows: readonly { id: number | null }[]) => rows.map(({ id }) => id).sort();

const readerOf = (rows: object[], more: Partial<Reader> = {}): Reader => ({
  describe: () => "rows",
  async *open() {
    yield { data: { rows }, replacesAll: true, checkpoint: () => 1 };
  },
  ...more,
});

onEveryWarehouse((test) => {
  test("no rows do not replace a table, close a history or empty a merge, until that is allowed once", async ({
    place,
  }) => {
    const shop = (rows: { id: number }[]) =>
      pipeline("p")
        .source("whole", (s) => s.schema(ID).rows(() => rows))
        .source("kept", (s) =>
          s
            .schema(ID)
            .history({ key: ["id"] })
            .rows(() => rows),
        )
        .source("copied", (s) => s.schema(ID).mergeOn("id").incremental().load(readerOf(rows)))
        .source("unfit", (s) =>
          s
            .schema(ID)
            .deadLetters()
            .allowEmpty()
            .rows(() => (rows.length > 0 ? rows : [{ id: 300 }])),
        );
    const left = async () => [
      ...(await Promise.all(
        (["whole", "copied", "unfit"] as const).map(async (name) => ids(await shop([]).read(name, place))),
      )),
      ids((await shop([]).read("kept", place)).filter((row) => row.valid_to === null)),
    ];
    await shop(both).run(place);
    for (const refresh of [{}, { fullRefresh: true, yes: true }]) {
      const { steps } = await failedRun(shop([]).run({ ...place, ...refresh }));
      expect(steps.flatMap(({ error }) => error?.code ?? [])).toEqual(Array(4).fill("empty_source"));
      expect(await left()).toEqual(Array(4).fill([1, 2]));
    }
    await shop([]).run({ ...place, allowEmpty: true });
    expect(await left()).toEqual(Array(4).fill([]));
    await shop([]).run(place);
  });

  test("a day or a value of each that had rows keeps them, and one that never had any may be empty", async ({
    place,
  }) => {
    const spend = (given: string[]) =>
      pipeline("p").source("spend", (s) =>
        s
          .schema({ day: t.date(), account: t.string() })
          .partitionBy("day", days)
          .batch(3)
          .each("account", ["a", "b"])
          .rows(({ partition, each }) =>
            partition.keys.filter((day) => given.includes(each + day.at(-1))).map((day) => ({ day, account: each })),
          ),
      );
    const all = { ...place, partitions: { from: "2024-01-01", to: "2024-01-03" } };
    await spend(["a1", "a2", "b3"]).run(all);
    await spend(["a1", "a2", "b3"]).run(all);
    const result = await failedRun(spend(["a2", "a3", "b2", "b3"]).run(all));
    expect(Object.values(statuses(result))).toEqual(["failed", "succeeded"]);
    expect(result.steps[0]?.error?.message).toContain("no rows for 2024-01-01, which would delete the 1 row");
    const rows = await spend([]).read("spend", place);
    expect(rows.map(({ day, account }) => `${account}${day?.at(-1)}`).sort()).toEqual(["a1", "a2", "b2", "b3"]);
  });

  test("rows from before a source had each are guarded too", async ({ place }) => {
    await pipeline("p")
      .source("s", (s) => s.schema(ID).rows(() => both))
      .run(place);
    const split = pipeline("p").source("s", (s) =>
      s
        .schema(ID)
        .each("id", [1, 2, 3])
        .rows(({ each }) => (each === 1 ? [{ id: 1 }] : [])),
    );
    for (let run = 0; run < 2; run++)
      expect(Object.values(statuses(await failedRun(split.run(place))))).toEqual(["succeeded", "failed", "succeeded"]);
    expect(ids(await split.read("s", place))).toEqual([1, 2]);
  });

  test("emptiness that is meant, or that replaces nothing, is no failure", async ({ place }) => {
    const shop = (rows: { id: number }[]) =>
      pipeline("p")
        .source("allowed", (s) =>
          s
            .schema(ID)
            .allowEmpty()
            .rows(() => rows),
        )
        .source("believed", (s) => s.schema(ID).load(readerOf(rows, { allowEmpty: true })))
        .source("cleared", (s) =>
          s.schema(ID).rows(({ clear }) => {
            clear();
            return rows;
          }),
        )
        .source("parts", (s) =>
          s
            .schema(ID)
            .replaceBy("id")
            .rows(({ clear }) => {
              both.forEach(clear);
              return rows;
            }),
        )
        .source("deleted", (s) =>
          s
            .schema(ID)
            .mergeOn("id")
            .rows(() => (rows.length > 0 ? rows : both.map(deletion))),
        )
        .source("news", (s) =>
          s
            .schema(ID)
            .mergeOn("id")
            .incremental("id")
            .rows(() => rows),
        )
        .source("log", (s) =>
          s
            .schema(ID)
            .append()
            .rows(() => rows),
        )
        .model("copy", (m) => m.from("allowed").schema(ID).sql("select id from allowed"));
    await shop(both).run(place);
    await shop([]).run(place);
    const names = ["allowed", "believed", "cleared", "parts", "deleted", "copy", "news", "log"] as const;
    const counts = [];
    for (const name of names) counts.push((await shop([]).read(name, place)).length);
    expect(counts).toEqual([0, 0, 0, 0, 0, 0, 2, 2]);
    const misused = pipeline("p").source("log", (s) =>
      s
        .schema(ID)
        .append()
        .rows(({ clear }) => clear() ?? []),
    );
    expect((await stepError(misused.run(place))).message).toContain("its steps replace no rows");
  });
});

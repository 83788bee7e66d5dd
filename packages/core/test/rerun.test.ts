import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { daily } from "@segmentstream/partitions";
import { expect, test } from "vitest";
import { type Destination, pipeline, type RunEvent, t } from "../src/index.js";
import { failedRun, inMemory, statuses } from "./support.js";

const days = daily("2024-03-01").until("2024-03-03");
const all = { from: "2024-03-01", to: "2024-03-03" };

test("a rerun takes only the days and values that were left undone, and what they held up", async () => {
  const broken = new Set(["2024-03-01 a", "2024-03-03 b"]);
  const shop = pipeline()
    .source("spend", (s) =>
      s
        .schema({ day: t.date(), account: t.string() })
        .partitionBy("day", days)
        .each("account", ["a", "b"])
        .rows(({ partition, each }) => {
          if (broken.has(`${partition.first} ${each}`)) throw new Error("down");
          return [{ day: partition.first, account: each }];
        }),
    )
    .model("copy", (m) =>
      m.from("spend").schema({ day: t.date() }).partitionBy("day", days).batch(3).sql("select day from spend"),
    );
  const place = inMemory();
  const { runId } = await failedRun(shop.run({ ...place, partitions: all }));
  broken.clear();
  const again = await shop.rerun(runId, place);
  expect(Object.keys(statuses(again))).toEqual([
    "spend[2024-03-01]{account=a}",
    "spend[2024-03-03]{account=b}",
    "copy[2024-03-01]",
    "copy[2024-03-03]",
  ]);
  expect(await shop.read("copy", place)).toHaveLength(6);
  expect(await shop.read("copy", { ...place, limit: 4 })).toHaveLength(4);
  await expect(shop.rerun(again.runId, place)).rejects.toThrow("left nothing undone");
});

test("a rerun has the run's parameters exactly, and the results of its tasks", async () => {
  const seen: unknown[] = [];
  const types = {
    id: t.int64(),
    at: t.timestamp(),
    ids: t.array(t.int64()),
    any: t.json(),
    text: t.string(),
    on: t.boolean(),
  };
  const shop = pipeline()
    .params(types)
    .task("token", (k) => k.run(() => 7))
    .task("other", (k) => k.run(() => 8))
    .task("use", (k) =>
      k.from("token").run(({ params, inputs }) => {
        if (seen.push({ ...params, token: inputs.token }) === 1) throw new Error("down");
      }),
    );
  const place = inMemory();
  const big = 2n ** 62n + 1n;
  const params = { id: big, at: new Date(5), ids: [big], any: "12", text: null, on: false };
  const { runId } = await failedRun(shop.run({ ...place, params: { ...params, any: { big } } }));
  expect(Object.keys(statuses(await shop.rerun(runId, place)))).toEqual(["token", "use"]);
  expect(seen[1]).toEqual(seen[0]);
  expect(seen[1]).toMatchObject({ id: big, any: { big }, token: 7 });
});

test("a rerun adds nothing twice, though no run's file says that its steps committed", async () => {
  const n = { n: t.int32() };
  const shop = pipeline()
    .source("visits", (s) =>
      s
        .schema(n)
        .append()
        .rows(() => [{ n: 1 }]),
    )
    .source("sites", (s) =>
      s
        .schema(n)
        .each("n", [1, 2])
        .append()
        .rows(({ each }) => [{ n: each }]),
    )
    .model("marks", (m) => m.schema(n).append().sql("select 1 as n"))
    .model("counted", (m) => m.schema(n).mergeOn("n").sql("select count(*) as n from previous"));
  const place = inMemory();
  const counts = () =>
    Promise.all(
      (["visits", "sites", "marks", "counted"] as const).map(async (name) => (await shop.read(name, place)).length),
    );
  function asCrashed({ runId }: { runId: string }): string {
    const file = join(place.stateDir, "runs", `${runId}.jsonl`);
    const started = JSON.parse(readFileSync(file, "utf8").split("\n")[0] as string);
    writeFileSync(file, `${JSON.stringify(started)}\n`);
    return runId;
  }
  const again = asCrashed(await shop.rerun(asCrashed(await shop.run(place)), place));
  expect(await counts()).toEqual([1, 2, 1, 1]);
  await shop.run(place);
  await shop.rerun(again, place);
  expect(await counts()).toEqual([2, 4, 2, 2]);
});

test.each([all, "stale"] as const)(
  "a rerun sends the dead letters of a step that had committed, for %o",
  async (partitions) => {
    let isDown = true;
    const sent: number[] = [];
    const to: Destination = {
      describe: () => ({ kind: "list" }),
      async open() {
        if (isDown) throw new Error("down");
        return { write: async ({ count }) => void sent.push(count), commit: async () => {}, abort: async () => {} };
      },
    };
    const shop = pipeline().source("orders", (s) =>
      s
        .schema({ day: t.date(), n: t.int8() })
        .partitionBy("day", days)
        .deadLetters({ to })
        .rows(({ partition }) => [{ day: partition.first, n: 300 }]),
    );
    const place = inMemory();
    const { runId } = await failedRun(shop.run({ ...place, partitions }));
    isDown = false;
    await shop.rerun(runId, place);
    expect(sent.at(-1)).toBe(3);
  },
);

test("a full refresh is not rerun as an ordinary run", async () => {
  const shop = pipeline().source("orders", (s) =>
    s
      .schema({ day: t.date() })
      .partitionBy("day", days)
      .rows(() => Promise.reject(new Error("down"))),
  );
  const place = inMemory();
  const { runId } = await failedRun(shop.run({ ...place, partitions: all, fullRefresh: true }));
  await expect(shop.rerun(runId, place)).rejects.toThrow("was a full refresh");
});

test("excerpts give each event once, whatever the length of its line, and never half of one", async () => {
  const lengths = [10, 3_000_000, 700_000, 700_000, 20_000];
  const shop = pipeline().task("talk", (k) =>
    k.run(({ log }) => {
      for (const length of lengths) log("é".repeat(length));
    }),
  );
  const place = inMemory();
  const { runId } = await shop.run(place);
  appendFileSync(join(place.stateDir, "runs", `${runId}.jsonl`), `{"type":"log","message":"${"x".repeat(40_000)}`);
  const events: RunEvent[] = [];
  let excerpts = 0;
  for (let position = 0; ; excerpts++) {
    const excerpt = await shop.getRunExcerpt(runId, { ...place, position });
    if (excerpt.events.length === 0) break;
    events.push(...excerpt.events);
    position = excerpt.position;
  }
  expect(excerpts).toBeGreaterThan(2);
  expect(events).toEqual((await shop.getRun(runId, place)).events);
  expect(await shop.listRuns(place)).toMatchObject([{ runId, status: "succeeded", assets: ["talk"] }]);
});

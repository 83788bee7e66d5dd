import { daily } from "@segmentstream/partitions";
import { postgres } from "@segmentstream/warehouse/postgres";
import { describe, expect, test } from "vitest";
import { jobsOf, placeOn } from "../../warehouse/test/bigquery/support/runs.js";
import { useStandIn } from "../../warehouse/test/bigquery/support/stand-in.js";
import { postgresTest } from "../../warehouse/test/postgres/server.js";
import { type ColumnType, type Destination, pipeline, t, type Warehouse } from "../src/index.js";
import { failedRun, inMemory, scratchFolder, statuses } from "./support.js";

// A destination that is down leaves the warehouse as a crash after the commit does.

type Place = { warehouse: Warehouse; stateDir: string };

const days = daily("2024-01-01").until("2024-01-02");

function mirror(name = "mirror") {
  const state = { isDown: false, lists: [] as string[][] };
  const to: Destination = {
    describe: () => name,
    async open() {
      if (state.isDown) throw new Error("down");
      const list: string[] = [];
      return {
        async write({ rows }) {
          for await (const page of rows) list.push(...page.map(({ raw }) => raw as string));
        },
        commit: async () => void state.lists.push(list),
        abort: async () => {},
      };
    },
  };
  return Object.assign(state, { to });
}

const appending = (to: Destination | undefined, values: number[], n: ColumnType = t.int8()) =>
  pipeline("p").source("s", (s) =>
    s
      .schema({ n })
      .append()
      .deadLetters({ to })
      .rows(() => values.map((n) => ({ n }) as never)),
  );

const byDay = (to: Destination, n: number) =>
  pipeline("p").source("s", (s) =>
    s
      .schema({ day: t.date(), account: t.string().notNull(), n: t.int8() })
      .partitionBy("day", days)
      .each("account", ["a", "b"])
      .deadLetters({ to })
      .rows(({ partition, each }) => [{ day: partition.first, account: each, n }]),
  );

const stale = (place: Place) => ({ ...place, partitions: "stale" }) as const;

async function sendsWhatIsOwed(place: Place): Promise<void> {
  const sink = mirror();
  const built = appending(sink.to, [1, 300]);
  sink.isDown = true;
  await failedRun(built.run(stale(place)));
  expect(statuses(await failedRun(built.run(stale(place))))).toEqual({ "s(send)": "failed" });
  sink.isDown = false;
  expect(statuses(await built.run(stale(place)))).toEqual({ "s(send)": "succeeded" });
  expect([sink.lists, await built.read("s", place)]).toEqual([[['{"n":300}']], [{ n: 1 }]]);
  expect((await built.plan(stale(place))).steps).toEqual([]);
  expect((await built.status(place)).undeclared).toEqual([]);
}

describe("--stale sends the letters of a fresh source, and loads nothing again", () => {
  test("on DuckDB", () => sendsWhatIsOwed(inMemory()));

  postgresTest()("on Postgres", ({ database }) =>
    sendsWhatIsOwed({ warehouse: postgres(database.url), stateDir: scratchFolder() }),
  );

  describe("on BigQuery", () => {
    const standIn = useStandIn();

    test("as elsewhere", () => sendsWhatIsOwed(placeOn(standIn())));

    test("where a `to` costs a job each to find what is owed, to read it and to note its delivery", async () => {
      const place = placeOn(standIn());
      async function jobsFor(to: Destination | undefined): Promise<number> {
        const before = jobsOf(standIn()).length;
        await appending(to, [1]).run(place);
        return jobsOf(standIn()).length - before;
      }
      await appending(undefined, [300]).run(place);
      expect((await jobsFor(mirror().to)) - (await jobsFor(undefined))).toBe(3);
    });
  });
});

test.each([
  ["a step", { partitions: { latest: 2 } }],
  ["a full refresh", { partitions: { latest: 2 }, fullRefresh: true }],
] as const)("a list that %s has emptied is owed too", async (_, options) => {
  const [sink, place] = [mirror(), inMemory()];
  await byDay(sink.to, 300).run(stale(place));
  expect(sink.lists.at(-1)).toHaveLength(4);
  const mended = byDay(sink.to, 1);
  expect((await mended.plan(stale(place))).steps).toEqual([]);
  sink.isDown = true;
  await failedRun(mended.run({ ...place, ...options }));
  sink.isDown = false;
  await mended.run(stale(place));
  expect([sink.lists.at(-1), (await mended.plan(stale(place))).steps]).toEqual([[], []]);
});

test("a step of another day settles what is owed", async () => {
  const [sink, place] = [mirror(), inMemory()];
  const built = byDay(sink.to, 300);
  sink.isDown = true;
  await failedRun(built.run({ ...place, partitions: { keys: ["2024-01-01"] } }));
  sink.isDown = false;
  expect(statuses(await built.run(stale(place)))).toMatchObject({ "s(send)": "reused" });
  expect(sink.lists.at(-1)).toHaveLength(4);
  expect((await built.plan(stale(place))).steps).toEqual([]);
});

test("a run that planned to build a source sends the letters of one that built it meanwhile", async () => {
  const [sink, place] = [mirror(), inMemory()];
  const built = appending(sink.to, [1, 300]);
  async function open(options: Parameters<Warehouse["open"]>[0]) {
    if (options.access === "write") {
      sink.isDown = true;
      await failedRun(built.run(place));
      sink.isDown = false;
    }
    return place.warehouse.open(options);
  }
  const overtaken = await built.run(stale({ ...place, warehouse: { ...place.warehouse, open } }));
  expect([statuses(overtaken), sink.lists]).toEqual([{ s: "reused", "s(send)": "succeeded" }, [['{"n":300}']]]);
});

test("a rerun of the send step appends nothing", async () => {
  const [sink, place] = [mirror(), inMemory()];
  const built = appending(sink.to, [1, 300]);
  sink.isDown = true;
  await failedRun(built.run(place));
  const { runId } = await failedRun(built.run(stale(place)));
  sink.isDown = false;
  await built.rerun(runId, place);
  expect([sink.lists, await built.read("s", place)]).toEqual([[['{"n":300}']], [{ n: 1 }]]);
});

test("a send step that fails holds up nothing", async () => {
  const [sink, place] = [mirror(), inMemory()];
  const built = byDay(sink.to, 300).model("m", (m) =>
    m.fromAll("s").schema({ n: t.int64() }).sql("select count(*) as n from s"),
  );
  sink.isDown = true;
  const { runId } = await failedRun(built.run(stale(place)));
  expect(statuses(await failedRun(built.rerun(runId, place)))).toMatchObject({ "s(send)": "failed", m: "succeeded" });
});

test("a replay that took the last letter and could not say so is taken up", async () => {
  const [sink, place] = [mirror(), inMemory()];
  await appending(sink.to, [300]).run(place);
  const wider = appending(sink.to, [], t.int16());
  sink.isDown = true;
  const { runId } = await failedRun(wider.replayDeadLetters(place));
  sink.isDown = false;
  await wider.rerun(runId, place);
  expect([sink.lists.at(-1), await wider.read("s", place)]).toEqual([[], [{ n: 300 }]]);
  expect((await wider.replayDeadLetters(place)).steps).toEqual([]);
});

test("a new destination is owed the list, but not under a target without exports", async () => {
  const [sink, place] = [mirror("new"), inMemory()];
  await appending(mirror("old").to, [300]).run(place);
  const built = appending(sink.to, [300]).target("quiet", { exports: false });
  expect((await built.plan({ ...stale(place), target: "quiet" })).steps).toEqual([]);
  await built.run(stale(place));
  expect(sink.lists).toEqual([['{"n":300}']]);
});

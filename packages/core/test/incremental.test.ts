import { afterEach, beforeEach, describe, expect, it, vi } from "vitest";
import { type Cursor, pipeline, type Reader, t } from "../src/index.js";
import { failedRun, inMemory, onDisk } from "./support.js";

const NOW = new Date("2024-01-04T12:00:00Z");
const ROW = { id: t.int32().notNull(), at: t.timestamp().notNull() };

beforeEach(() => void vi.useFakeTimers({ toFake: ["Date"], now: NOW }));
afterEach(() => vi.useRealTimers());

/** An API that answers by its cursor, and notes what it was asked. */
function api(options: { start?: string; lookback?: "1h"; window?: "1d" } = {}) {
  const server = {
    rows: [] as { id: number; at: string }[],
    asked: [] as Cursor<string>[],
    failsAt: new Set<string>(),
  };
  const built = pipeline("p").source("rows", (s) =>
    s
      .schema(ROW)
      .mergeOn("id")
      .incremental("at", options)
      .retry({ attempts: 2, backoff: "0ms" })
      .rows(({ cursor }) => {
        server.asked.push(cursor);
        if (server.failsAt.has(cursor.start?.slice(0, 10) as string)) throw new Error("down");
        return server.rows.filter(({ at }) => at >= (cursor.start ?? "") && at < (cursor.end ?? "9"));
      }),
  );
  const ids = async (place: object) => (await built.read("rows", place)).map(({ id }) => id).sort();
  return { server, built, ids };
}

describe("a cursor", () => {
  it("skips no row that ties with it or commits late, and is never rounded up", async () => {
    const { place } = onDisk();
    const exact = api();
    exact.server.rows = [{ id: 1, at: "2024-01-03T10:00:00.999999Z" }];
    await exact.built.run(place);
    exact.server.rows.push({ id: 2, at: "2024-01-03T10:00:00.999999Z" }, { id: 3, at: "2024-01-03T09:30:00.000000Z" });
    await exact.built.run(place);
    expect([exact.server.asked.map(({ start }) => start), await exact.ids(place)]).toEqual([
      [undefined, "2024-01-03T10:00:00.999999Z"],
      [1, 2],
    ]);

    const patient = api({ lookback: "1h" });
    patient.server.rows = exact.server.rows.slice(2);
    await patient.built.run(place);
    await patient.built.run(place);
    expect([patient.server.asked.map(({ start }) => start), await patient.ids(place)]).toEqual([
      Array(2).fill("2024-01-03T09:00:00.999999Z"),
      [1, 2, 3],
    ]);
  });

  it("commits window by window, so that one failed request loses no earlier progress", async () => {
    const place = inMemory();
    const { server, built, ids } = api({ start: "2024-01-01T00:00:00Z", window: "1d" });
    server.rows = [1, 3, 4].map((id) => ({ id, at: `2024-01-0${id}T06:00:00.000000Z` }));
    server.failsAt.add("2024-01-03");
    const { steps } = await failedRun(built.run(place));
    expect([steps[0]?.rows, await ids(place), (await built.status(place)).assets[0]?.state]).toEqual([1, [1], "stale"]);
    server.failsAt.clear();
    await built.run({ ...place, partitions: "stale" });
    await built.run(place);
    expect(server.asked.map(({ start }) => start?.slice(8, 13))).toEqual([
      "01T00",
      "02T00",
      "03T00",
      "03T00",
      "03T00",
      "04T00",
      "04T06",
    ]);
    expect([await ids(place), (await built.status(place)).assets[0]?.state]).toEqual([[1, 3, 4], "fresh"]);
  });

  it("is not carried past the present by a row from the future, and is reset by a full refresh", async () => {
    const place = inMemory();
    const { server, built } = api();
    server.rows = [{ id: 1, at: "2099-01-01T00:00:00.000000Z" }];
    for (const fullRefresh of [false, false, true, false]) await built.run({ ...place, fullRefresh });
    expect(server.asked.map(({ start }) => start)).toEqual([
      undefined,
      "2024-01-04T12:00:00.000000Z",
      undefined,
      "2024-01-04T12:00:00.000000Z",
    ]);
  });

  it("keeps every digit of an int64, for each value of each apart, and goes with its table", async () => {
    const { place, outside } = onDisk();
    const asked: string[] = [];
    const built = pipeline("p").source("rows", (s) =>
      s
        .schema({ shop: t.string(), id: t.int64() })
        .each("shop", ["a", "b"])
        .mergeOn("id")
        .incremental("id", { lookback: 1 })
        .rows(({ each, cursor }) => {
          asked.push(`${each} ${cursor.start}`);
          return [
            { shop: each, id: 2n ** 62n + 1n },
            { shop: each, id: each === "a" ? 2n ** 62n + 3n : 0n },
          ];
        }),
    );
    await built.run({ ...place, concurrency: 1 });
    await built.run({ ...place, concurrency: 1 });
    expect(await built.read("rows", place)).toHaveLength(4);
    await outside("drop table bronze.rows");
    await built.run({ ...place, concurrency: 1 });
    expect(asked).toEqual([
      "a undefined",
      "b undefined",
      `a ${2n ** 62n + 2n}`,
      `b ${2n ** 62n}`,
      "a undefined",
      "b undefined",
    ]);
  });

  it("on dates goes in whole days up to the present", async () => {
    const asked: string[] = [];
    const built = pipeline().source("s", (s) =>
      s
        .schema({ day: t.date() })
        .mergeOn("day")
        .incremental("day", { start: "2023-12-30", window: "4d", lookback: "1d" })
        .rows(({ cursor }) => {
          asked.push(`${cursor.start} ${cursor.end}`);
          return [];
        }),
    );
    const place = inMemory();
    await built.run(place);
    await built.run(place);
    expect(asked).toEqual([
      "2023-12-30 2024-01-03",
      "2024-01-03 2024-01-07",
      "2023-12-30 2024-01-03",
      "2024-01-03 2024-01-07",
    ]);
  });

  it("is validated", () => {
    const source = pipeline().source("a", (s) =>
      s
        .schema(ROW)
        .incremental("at")
        .rows(() => []),
    );
    const problems = source
      .source("b", (s) =>
        s
          .schema(ROW)
          .mergeOn("id")
          .incremental("at", { window: "1d" })
          .rows(() => []),
      )
      .source("c", (s) =>
        s
          .schema(ROW)
          .mergeOn("id")
          .incremental("at", { start: "yesterday", lookback: 3 as never })
          .rows(() => []),
      )
      .source("d", (s) =>
        s
          .schema(ROW)
          .append()
          .mergeOn("id")
          .rows(() => []),
      )
      .validate();
    expect(problems.map(({ message }) => message)).toEqual(
      ["no mergeOn()", "a window but no start", "lookback", 'start that "at" cannot hold', "more than one of"].map(
        (part) => expect.stringContaining(part),
      ),
    );
  });
});

it("commits a reader's checkpoints with its state, acknowledges them afterwards, and replaces rows by their origin", async () => {
  const place = inMemory();
  const log: string[] = [];
  const feed = (batches: [string, number[]][], failsAt = -1): Reader => ({
    describe: () => "feed",
    async *open({ state }) {
      for (let index = Number(state ?? 0); index < batches.length; index++) {
        if (index === failsAt) throw new Error("down");
        const [origin, ids] = batches[index] as [string, number[]];
        const committed = async () =>
          void log.push(`${origin}: ${(await built(feed([])).read("rows", place)).map(({ id }) => id)}`);
        yield { origin, data: { rows: ids.map((id) => ({ id })) }, checkpoint: () => index + 1, committed };
      }
    },
  });
  const built = (reader: Reader) =>
    pipeline("p").source("rows", (s) => s.schema({ id: t.int32() }).incremental().load(reader));
  const batches: [string, number[]][] = [
    ["a", [1, 2]],
    ["b", [3]],
    ["a", [4]],
    ["b", []],
  ];
  await failedRun(built(feed(batches, 2)).run(place));
  await built(feed(batches)).run(place);
  await built(feed(batches)).run(place);
  expect(log).toEqual(["a: 1,2", "b: 1,2,3", "a: 3,4", "b: 4"]);
});

describe("a merging reader", () => {
  const built = (open: Reader["open"]) =>
    pipeline("p").source("rows", (s) =>
      s
        .schema({ id: t.int32(), n: t.int8() })
        .mergeOn("id")
        .incremental()
        .deadLetters({ max: 3 })
        .load({ describe: () => "feed", open }),
    );
  const piece = (...rows: [id: number, n: number][]) => ({ data: { rows: rows.map(([id, n]) => ({ id, n })) } });

  it("replaces the rows and letters of earlier commits and pieces with a piece that says so", async () => {
    const place = inMemory();
    const feed = built(async function* ({ reject }) {
      yield { ...piece([1, 1], [2, 999]), checkpoint: () => 1 };
      yield piece([3, 1], [4, 999]);
      reject?.({ raw: "its own", origin: "here", reason: "bad" });
      yield { ...piece([5, 1]), replacesAll: true };
      yield { ...piece([6, 1]), checkpoint: () => 2 };
    });
    await feed.run(place);
    expect((await feed.read("rows", place)).map(({ id }) => id)).toEqual([5, 6]);
    expect((await feed.listDeadLetters(place)).map(({ raw }) => raw)).toEqual(["its own"]);
  });

  it("goes on in a retry after a checkpoint that replaced the table", async () => {
    const place = inMemory();
    let isDown = true;
    const open: Reader["open"] = async function* ({ state }) {
      if (state === undefined) yield { ...piece([1, 1]), checkpoint: () => 1 };
      if (state !== 2) yield { ...piece([2, 1]), replacesAll: true, distinct: true, checkpoint: () => 2 };
      const fails = isDown;
      isDown = false;
      if (fails) throw new Error("down");
      yield { ...piece([3, 1]), checkpoint: () => 3 };
    };
    const feed = pipeline("p").source("rows", (s) =>
      s
        .schema({ id: t.int32(), n: t.int8() })
        .mergeOn("id")
        .incremental()
        .retry({ backoff: "1ms" })
        .load({ describe: () => "feed", open }),
    );
    await feed.run(place);
    expect((await feed.read("rows", place)).map(({ id }) => id).sort()).toEqual([2, 3]);
  });

  it("is given the committed rows of some keys, but none that a letter has outdated", async () => {
    const seen: unknown[] = [];
    const keys = [1, 2, 4].map((id) => ({ id }));
    await built(async function* ({ stored }) {
      seen.push(await stored(keys, ["n"]));
      yield { ...piece([1, 1], [2, 1], [3, 1]), checkpoint: () => 1 };
      yield { ...piece([2, 999]), checkpoint: () => 2 };
      yield piece([1, 2]);
      seen.push(await stored(keys, ["n"]));
    }).run(inMemory());
    expect(seen).toEqual([[], [{ id: 1, n: 1 }]]);
  });
});

it("reads an input's distinct values in batches", async () => {
  const batches: unknown[] = [];
  await pipeline()
    .source("orders", (s) =>
      s.schema({ customer: t.int64() }).rows(() => [3, 1, null, 3, 2, 5, 4].map((customer) => ({ customer }))),
    )
    .source("customers", (s) =>
      s
        .from("orders")
        .schema({ id: t.int64() })
        .rows(async function* ({ read }) {
          for await (const ids of read.distinct("orders", "customer", { batch: 2 }))
            yield ids.map((id) => batches.push(ids) && { id }) as never;
        }),
    )
    .run(inMemory());
  expect([...new Set(batches)]).toEqual([[1n, 2n], [3n, 4n], [5n]]);
});

import fc from "fast-check";
import { expect, it } from "vitest";
import { type ColumnType, type Cursor, deletion, pipeline, type Reader, t } from "../src/index.js";
import { onEveryWarehouse } from "./every-warehouse.js";
import { inMemory, stepError } from "./support.js";

const spelt = (rows: readonly { id: unknown; n: unknown }[]) => rows.map(({ id, n }) => `${id}:${n}`).sort();

onEveryWarehouse((test) => {
  test("the greatest cursor wins a merge, and ties, nulls and deletions go to the later read", async ({ place }) => {
    const change = fc.record({ id: fc.nat(40), at: fc.option(fc.nat(4), { freq: 6 }), kind: fc.nat(9) });
    const expected = new Map<number, { id: number; at: number | null; n: number }>();
    let n = 0;
    for (let load = 0; load < 3; load++) {
      const rows = fc.sample(change, { seed: load, numRuns: 90, unbiased: true }).map(({ id, at, kind }) => {
        const [row, rival] = [{ id, at, n: n++ }, expected.get(id)];
        if (kind === 0) expected.delete(id);
        else if (at === null || (rival?.at ?? 0) <= at) expected.set(id, row);
        return kind === 0 ? deletion({ id }) : row;
      });
      const built = pipeline("p").source("s", (s) =>
        s
          .schema({ id: t.int32(), at: t.int32(), n: t.int32() })
          .mergeOn("id")
          .incremental("at")
          .rows(() => rows),
      );
      await built.run(place);
      expect(spelt(await built.read("s", place))).toEqual(spelt([...expected.values()]));
    }
  });

  test("a stored row that lay in the future loses, and one that was written during the read does not", async ({
    place,
  }) => {
    const tickets = (rows: () => { id: number; at: Date; n: number; gone?: boolean }[]) =>
      pipeline("p").source("s", (s) =>
        s
          .schema({ id: t.int32(), at: t.timestamp(), n: t.int32(), gone: t.boolean() })
          .mergeOn("id", { deleteWhen: "gone" })
          .incremental("at")
          .rows(rows),
      );
    const past = new Date("2024-01-01");
    await tickets(() => [1, 2, 3].map((id) => ({ id, at: id === 1 ? new Date("2999-01-01") : new Date(), n: 1 }))).run(
      place,
    );
    const late = tickets(() => [1, 2, 3].map((id) => ({ id, at: past, n: 2, gone: id === 3 })));
    await late.run(place);
    expect(spelt(await late.read("s", place))).toEqual(["1:2", "2:1", "3:1"]);
  });

  test("a replay loads a letter whose cursor is the greatest, whenever it was read", async ({ place }) => {
    const feed = (n: ColumnType, rows: number[][]) =>
      pipeline("p").source("s", (s) =>
        s
          .schema({ id: t.int32(), at: t.int32(), n })
          .mergeOn("id")
          .incremental("at")
          .deadLetters()
          .rows(() => rows.map(([id, at, n]) => ({ id, at, n })) as never),
      );
    // A newer letter before its row, an older one after it, two letters newest first, and two that never fit.
    const rows = [
      [1, 2, 300],
      [1, 1, 1],
      [2, 2, 2],
      [2, 1, 300],
      [3, 2, 302],
      [3, 1, 301],
      [4, 1, 0.5],
      [4, 2, 4],
      [5, 2, 0.5],
      [5, 1, 5],
    ];
    await feed(t.int8(), rows).run(place);
    const wide = feed(t.int16(), []);
    await wide.replayDeadLetters(place);
    expect(spelt(await wide.read("s", place))).toEqual(["1:300", "2:2", "3:302", "4:4", "5:5"]);
    expect((await wide.listDeadLetters(place)).map(({ raw }) => raw)).toEqual(['{"id":5,"at":2,"n":0.5}']);
  });

  test("a replay keeps a letter whose order is unknown, until it is told what to do", async ({ place }) => {
    const reader: Reader = {
      describe: () => "unordered",
      async *open({ reject }) {
        for (const [id, n] of [
          [1, 300],
          [2, 2],
        ])
          reject?.({ raw: JSON.stringify({ id, n }), origin: "log", reason: "bad", values: { id } });
        yield {
          data: {
            rows: [
              { id: 1, n: 1 },
              { id: 2, n: 2 },
            ],
          },
        };
      },
      reread: async (records) => records.map(({ raw }) => JSON.parse(raw)),
    };
    const built = pipeline("p").source("s", (s) =>
      s.schema({ id: t.int32(), n: t.int32() }).mergeOn("id").deadLetters().load(reader),
    );
    for (const [unordered, rows, letters] of [
      [undefined, ["1:1", "2:2"], 1],
      ["drop", ["1:1", "2:2"], 0],
      ["load", ["1:300", "2:2"], 0],
    ] as const) {
      await built.run(place);
      await built.replayDeadLetters({ ...place, unordered });
      expect([spelt(await built.read("s", place)), (await built.listDeadLetters(place)).length]).toEqual([
        rows,
        letters,
      ]);
    }
  });
});

it.each([
  [undefined, 1n],
  ["milliseconds", 1000n],
] as const)("a cursor in epoch %s takes durations", async (unit, scale) => {
  const place = inMemory();
  const start = BigInt(Math.floor(Date.now() / 1000) - 2.5 * 86_400) * scale;
  const [day, asked] = [86_400n * scale, [] as Cursor<bigint>[]];
  const rows = [0n, 2n * day + 5n, 900n * day].map((offset, id) => ({ id, created: start + offset }));
  const built = pipeline("p").source("s", (s) =>
    s
      .schema({ id: t.int32(), created: t.int64() })
      .mergeOn("id")
      .incremental("created", { start, lookback: "1h", window: "1d", unit })
      .rows(({ cursor }) => {
        asked.push(cursor);
        return rows.filter(({ created }) => created >= cursor.start && created < cursor.end);
      }),
  );
  await built.run(place);
  await built.run(place);
  const begins = [0n, day, 2n * day, 2n * day + 5n - day / 24n];
  expect(asked).toEqual(begins.map((offset) => ({ start: start + offset, end: start + offset + day })));
  expect(await built.read("s", place)).toHaveLength(2);
});

it("asks again for the windows that were empty since the newest row, but not for ever", async () => {
  const place = inMemory();
  const ago = (days: number) => new Date(Math.round(Date.now() / 1000 - days * 86_400) * 1000);
  const origin = [30, 4, 2].map((days, id) => ({ id, at: ago(days) }));
  const [start, asked] = [ago(31), [] as string[]];
  const built = (shown: number) =>
    pipeline("p").source("s", (s) =>
      s
        .schema({ id: t.int32(), at: t.timestamp() })
        .mergeOn("id")
        .incremental("at", { start, window: "2d" })
        .rows(({ cursor }) => {
          asked.push(cursor.start);
          return origin.slice(0, shown).filter(({ at }) => at >= new Date(cursor.start) && at < new Date(cursor.end));
        }),
    );
  await built(1).run(place);
  asked.length = 0;
  await built(3).run(place);
  expect([asked.length, (await built(3).read("s", place)).length]).toEqual([4, 3]);
});

it("does not take milliseconds for seconds", async () => {
  const built = (options: object) =>
    pipeline("p").source("s", (s) =>
      s
        .schema({ at: t.int64() })
        .mergeOn("at")
        .incremental("at", { lookback: "1h", ...options })
        .rows(() => [{ at: Date.now() }]),
    );
  expect((await stepError(built({}).run(inMemory()))).remedy).toContain('{ unit: "milliseconds" }');
  await expect(built({ start: Date.now() }).run(inMemory())).rejects.toThrow("too large for seconds");
});

// A reader's tables agree with each other also in a full refresh, and where a check compares them.
import { type ColumnType, t } from "@segmentstream/schema";
import { expect, it } from "vitest";
import { type Batch, type Pipeline, pipeline, type TablesReader } from "../../src/index.js";
import { onEveryWarehouse } from "../every-warehouse.js";
import { failedRun, inMemory, states, statuses, stepError } from "../support.js";
import { rowsOf, type Tables, wholeTables } from "./support.js";

type Entry = readonly [table: "orders" | "buyers", row: object];

/** Gives each entry of a log in a batch of its own, from where its table has got to. It reuses its page, as a reader may. */
function logOf(log: readonly Entry[], acknowledged: number[] = []): TablesReader {
  return {
    name: "the log",
    describe: () => null,
    tables: async () => ["orders", "buyers"].map((id) => ({ id, name: id, key: ["id"], incremental: true })),
    about: () => ({ describe: () => null }),
    async *open({ tables }): AsyncGenerator<Batch> {
      const rows: object[] = [];
      for (const [at, [id, row]] of log.entries()) {
        if (!tables.has(id) || at < Number(tables.get(id)?.state ?? 0)) continue;
        rows.splice(0, 1, row);
        const committed = async () => void acknowledged.push(at);
        yield {
          tables: new Map([[id, [{ data: { rows }, checkpoint: () => at + 1 }]]]),
          hasMore: true,
          committed,
        };
      }
    },
  };
}

const order = (id: number, buyer: number): Entry => ["orders", { id, buyer }];
const buyer = (id: unknown, name = "a"): Entry => ["buyers", { id, name }];
const checked = (reader: TablesReader, overrides?: Parameters<Pipeline["sources"]>[1]) =>
  pipeline("shop")
    .sources(reader, overrides)
    .check("known_buyer", (c) => c.on("orders").references("buyer", "buyers", "id"));
const ids = async (shop: Parameters<typeof rowsOf>[0], place: object) =>
  Promise.all(["orders", "buyers"].map(async (name) => (await rowsOf(shop, name, place)).map(({ id }) => Number(id))));
const REFRESH = { select: ["buyers"], fullRefresh: true };

onEveryWarehouse((test) => {
  test("a check that compares two tables keeps bad rows out of both", async ({ place }) => {
    const tables = { orders: [{ id: 1, buyer: 7 }], buyers: [{ id: 7 }] };
    const shop = checked(wholeTables(tables));
    const { steps } = await shop.run(place);
    expect(steps).toMatchObject([{ checks: [{ name: "known_buyer", status: "passed" }] }, { status: "reused" }]);
    [tables.orders, tables.buyers] = [[{ id: 2, buyer: 8 }], [{ id: 9 }]];
    expect(await stepError(shop.run(place))).toMatchObject({
      code: "check_failed",
      message: expect.stringMatching(/buyer = 8/),
    });
    expect(await ids(shop, place)).toEqual([[1], [7]]);
    tables.buyers = [{ id: 8 }];
    await shop.run(place);
    expect([await ids(shop, place), await states(shop, place)]).toEqual([
      [[2], [8]],
      { orders: "fresh", buyers: "fresh" },
    ]);
  });

  test("such a check copes with a column that has only been null", async ({ place }) => {
    const tables: Tables = { orders: [{ id: 1, buyer: null }], buyers: [{ id: 7 }] };
    const shop = checked(wholeTables(tables));
    await shop.run(place);
    tables.orders = [{ id: 1, buyer: 8 }];
    expect((await stepError(shop.run(place))).code).toBe("check_failed");
    tables.buyers = [{ id: 8 }];
    await shop.run(place);
    expect(await ids(shop, place)).toEqual([[1], [8]]);
  });

  test("a full refresh of one table is in the commit of the others, or nothing changes", async ({ place }) => {
    const log = [buyer(7), buyer(8), order(1, 7)];
    const shop = pipeline("shop").sources(logOf(log));
    await shop.run(place);
    log.splice(0, 2, ["buyers", { id: 7, name: true }], buyer(9, null as never));
    log.push(order(2, 9));
    expect(await stepError(shop.run({ ...place, ...REFRESH }))).toMatchObject({
      code: "would_discard",
      message: expect.stringMatching(/1 row/),
    });
    expect(await ids(shop, place)).toEqual([[1], [7, 8]]);
    expect(statuses(await shop.run({ ...place, ...REFRESH, yes: true }))).toEqual({ "the log": "succeeded" });
    expect(await rowsOf(shop, "buyers", place)).toEqual([
      { id: 7n, name: true },
      { id: 9n, name: null },
    ]);
    log.push(["buyers", { id: 10 }]);
    expect((await shop.run(place)).steps).toMatchObject([{ rows: 1 }]);
    expect(await ids(shop, place)).toEqual([
      [1, 2],
      [7, 9, 10],
    ]);
  });

  test("such a refresh must bring each dead letter's record again", async ({ place }) => {
    const log = [buyer(7), buyer("x"), order(1, 7)];
    const shop = pipeline("shop").sources(logOf(log), { buyers: (s) => s.schema({ id: t.int64() }).deadLetters() });
    await shop.run(place);
    await shop.run({ ...place, ...REFRESH });
    log[1] = buyer(8);
    expect(await stepError(shop.run({ ...place, ...REFRESH }))).toMatchObject({
      message: expect.stringMatching(/1 dead letter/),
    });
  });
});

it("waits for the rows that a check needs, and acknowledges each batch only after the commit", async () => {
  const [log, acknowledged, place] = [[order(1, 7), order(2, 8), buyer(7), buyer(8)], [] as number[], inMemory()];
  const shop = checked(logOf(log, acknowledged));
  await shop.run(place);
  log.push(order(3, 7), order(4, 9));
  await failedRun(shop.run(place));
  expect([await ids(shop, place), acknowledged]).toEqual([
    [
      [1, 2],
      [7, 8],
    ],
    [0, 1, 2, 3],
  ]);
});

it("runs such a check whichever of its tables has changed", async () => {
  const [log, place] = [[buyer(7), order(1, 7)], inMemory()];
  const shop = pipeline("shop")
    .sources(logOf(log))
    .check("no_blocked_buyer", (c) =>
      c
        .on("orders")
        .from("buyers")
        .violations("select orders.id from orders join buyers on buyer = buyers.id where name = 'blocked'"),
    );
  await shop.run(place);
  log.push(buyer(7, "blocked"));
  await failedRun(shop.run(place));
  expect([await ids(shop, place), await rowsOf(shop, "buyers", place)]).toEqual([[[1], [7]], [{ id: 7n, name: "a" }]]);
});

it("runs it on dead letters that are loaded again", async () => {
  const [tables, place] = [
    {
      orders: [
        { id: 1, buyer: 7 },
        { id: 300, buyer: 9 },
      ],
      buyers: [{ id: 7 }],
    },
    inMemory(),
  ];
  const shop = (id: ColumnType) =>
    checked(wholeTables(tables), { orders: (s) => s.schema({ id, buyer: t.int64() }).deadLetters() });
  await shop(t.int8()).run(place);
  expect((await stepError(shop(t.int16()).replayDeadLetters(place))).code).toBe("check_failed");
  expect(await ids(shop(t.int8()), place)).toEqual([[1], [7]]);
});

it("builds another table that such a check reads first", async () => {
  let allowed = [{ id: 7 }];
  const tables = { orders: [{ id: 1, buyer: 7 }], buyers: [{ id: 7 }] };
  const sql =
    "select orders.id from orders join buyers on buyer = buyers.id where buyer not in (select id from allowed)";
  const shop = pipeline("shop")
    .sources(wholeTables(tables))
    .source("allowed", (s) => s.schema({ id: t.int64() }).rows(() => allowed))
    .check("allowed_buyer", (c) => c.on("orders").from("buyers", "allowed").violations(sql));
  const place = inMemory();
  await shop.run(place);
  [tables.orders, tables.buyers] = [[{ id: 2, buyer: 8 }], [{ id: 8 }]];
  await failedRun(shop.run(place));
  expect(await ids(shop, place)).toEqual([[1], [7]]);
  allowed = [{ id: 8 }];
  await shop.run(place);
  expect(await ids(shop, place)).toEqual([[2], [8]]);
});

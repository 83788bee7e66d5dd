import { daily } from "@segmentstream/partitions";
import { describe, expect, it } from "vitest";
import {
  type Delivery,
  type Destination,
  type DestinationContext,
  type ExportBuilder,
  pipeline,
  type Schema,
  t,
} from "../src/index.js";
import { failedRun, gate, inMemory, stepError } from "./support.js";

/** A user's own destination, which keeps what it is sent and notes each call in `calls`. */
function recorder(name = "out", calls: string[] = [], overrides: Partial<Delivery> = {}) {
  const deliveries: { context: DestinationContext; count: number; rows: Record<string, unknown>[] }[] = [];
  const destination: Destination = {
    describe: () => ({ name }),
    place: name,
    async open(context) {
      const delivery = { context, count: -1, rows: [] as Record<string, unknown>[] };
      return {
        async write(data) {
          calls.push(`write ${name}`);
          delivery.count = data.count;
          for await (const page of data.rows) delivery.rows.push(...page);
        },
        commit: async () => void [calls.push(`commit ${name}`), deliveries.push(delivery)],
        abort: async () => void calls.push(`abort ${name}`),
        ...overrides,
      };
    },
  };
  return { ...destination, deliveries, ids: () => deliveries.flatMap(({ rows }) => rows.map(({ id }) => Number(id))) };
}

const ORDERS = [
  { id: 1, paid: true, total: "10.00" },
  { id: 2, paid: false, total: "500.00" },
  { id: 3, paid: null, total: "1.50" },
  { id: 4, paid: true, total: "900.00" },
];
const shopOf = (rows: readonly { id: number | null; paid?: boolean | null }[] = ORDERS) =>
  pipeline("shop")
    .params({ large: { type: t.int32(), default: 100 } })
    .source("orders", (s) => s.schema({ id: t.int64(), paid: t.boolean(), total: t.decimal(9, 2) }).rows(() => rows));

describe("an export", () => {
  it("gives its destination exact rows, and what they are", async () => {
    const out = recorder();
    const shop = shopOf(ORDERS.slice(0, 1)).export("copy", (e) => e.from("orders").primaryKey("id").write(out));
    const { steps } = await shop.run(inMemory());
    expect(out.deliveries).toMatchObject([
      {
        count: 1,
        rows: [{ id: 1n, paid: true, total: "10.00" }],
        context: { owner: "shop/copy", primaryKey: ["id"], partition: undefined, schema: { id: t.int64() } },
      },
    ]);
    expect(steps.at(-1)).toMatchObject({ asset: "copy", status: "succeeded", rows: 1 });
  });

  it("sends each row to its first match, and the rest to otherwise", async () => {
    const [large, paid, never, rest] = [recorder("large"), recorder("paid"), recorder("never"), recorder("rest")];
    await shopOf()
      .export("split", (e) =>
        e
          .from("orders")
          .route("total >= $large -- a comment", large)
          .route((eb) => eb("paid", "=", true), paid)
          .route((eb, { params }) => eb("id", ">", params.large), never)
          .otherwise(rest),
      )
      .run(inMemory());
    expect([large.ids(), paid.ids(), rest.ids()]).toEqual([[2, 4], [1], [3]]);
    // So that it can clear what an earlier run sent.
    expect(never.deliveries).toMatchObject([{ count: 0, rows: [] }]);
  });

  it("sends nothing if a row has no route, as when its condition is null", async () => {
    const calls: string[] = [];
    const shop = shopOf().export("split", (e) =>
      e.from("orders").route("paid", recorder("a", calls)).route("not paid", recorder("b", calls)),
    );
    expect(await stepError(shop.run(inMemory()))).toMatchObject({
      code: "unrouted_rows",
      message: expect.stringMatching(/1 row, such as .*"id":"3"/),
    });
    expect(calls).toEqual([]);
  });

  it.each([
    ["duplicate_key", [1, 2, 2], "2 rows with id = 2"],
    ["null_key", [1, null], "1 row with id = null"],
  ])("sends nothing on a %s, whichever routes the rows take", async (code, ids, said) => {
    const calls: string[] = [];
    const shop = shopOf(ids.map((id, index) => ({ id, paid: index % 2 === 0 }))).export("keyed", (e) =>
      e.from("orders").primaryKey("id").route("paid", recorder("a", calls)).otherwise(recorder("b", calls)),
    );
    expect(await stepError(shop.run(inMemory()))).toMatchObject({ code, message: expect.stringContaining(said) });
    expect(calls).toEqual([]);
  });

  it("takes a key of several columns as a whole", async () => {
    const out = recorder();
    await shopOf([true, false].map((paid) => ({ id: 1, paid })))
      .export("keyed", (e) => e.from("orders").primaryKey("id", "paid").write(out))
      .run(inMemory());
    expect(out.ids()).toEqual([1, 1]);
  });

  it("is left out on a target that turns exports off", async () => {
    const out = recorder();
    const shop = shopOf()
      .export("copy", (e) => e.from("orders").write(out))
      .target("trial", { exports: false });
    await shop.run({ ...inMemory(), target: "trial" });
    expect(out.deliveries).toEqual([]);
  });
});

describe("failure", () => {
  const routed = (first: Destination, second: Destination) =>
    shopOf().export("split", (e) => e.from("orders").route("paid", first).otherwise(second));
  const fail = () => Promise.reject(new Error("No room."));

  it.each([
    ["write", ["write a", "abort a", "abort b"]],
    ["commit", ["write a", "write b", "commit a", "abort b"]],
  ])("in a %s aborts every delivery that has not committed", async (method, expected) => {
    const calls: string[] = [];
    const error = await stepError(
      routed(recorder("a", calls), recorder("b", calls, { [method]: fail })).run(inMemory()),
    );
    expect(error).toMatchObject({ code: "export_failed", message: expect.stringContaining("No room.") });
    expect(calls).toEqual(expected);
    expect(error.message.includes("Already written, and not undone: route 1 (a).")).toBe(method === "commit");
  });

  it("is reported although abort fails too", async () => {
    const broken = recorder("b", [], { write: fail, abort: () => Promise.reject(new Error("Worse.")) });
    expect((await stepError(routed(recorder("a"), broken).run(inMemory()))).message).toContain("No room.");
  });

  it("is retried under the same commit id", async () => {
    const ids: string[] = [];
    const out = recorder();
    const flaky: Destination = {
      ...out,
      open: (context) => (ids.push(context.commitId) < 2 ? fail() : out.open(context)),
    };
    await shopOf()
      .export("copy", (e) => e.from("orders").retry({ attempts: 2, backoff: "1ms" }).write(flaky))
      .run(inMemory());
    expect(ids).toEqual([ids[0], ids[0]]);
    expect(out.ids()).toEqual([1, 2, 3, 4]);
  });

  it.each(["open", "write"])("by cancellation during %s commits nothing, and aborts", async (during) => {
    const calls: string[] = [];
    const controller = new AbortController();
    const aborted = gate();
    const cancel = () => {
      controller.abort();
      return aborted.opened;
    };
    const first = recorder("a", calls, { abort: async () => void [calls.push("abort a"), aborted.open()] });
    const second = recorder("b", calls, during === "write" ? { write: cancel } : {});
    const slow: Destination = { ...second, open: (context) => cancel().then(() => second.open(context)) };
    const run = routed(first, during === "open" ? slow : second).run({ ...inMemory(), signal: controller.signal });
    expect((await failedRun(run)).status).toBe("cancelled");
    expect(calls).toEqual(["write a", "abort a", "abort b"]);
  });
});

describe("days and freshness", () => {
  const days = daily("2024-03-01").until("2024-03-03").timezone("Asia/Kolkata");
  const all = { from: "2024-03-01", to: "2024-03-03" };

  function visits() {
    const ids: Record<string, number> = { "2024-03-01": 1, "2024-03-02": 2, "2024-03-03": 3 };
    const [byDay, whole] = [recorder("byDay"), recorder("whole")];
    const site = pipeline("site")
      .source("visits", (s) =>
        s
          .schema({ id: t.int32(), at: t.timestamp().notNull() })
          .partitionBy("at", days)
          .rows(({ partition }) => [{ id: ids[partition.first], at: partition.start }]),
      )
      .export("by_day", (e) => e.from("visits").write(byDay))
      .export("whole", (e) => e.fromAll("visits").write(whole));
    return { site, ids, byDay, whole, place: inMemory() };
  }

  it("sends a daily table day by day, or with fromAll at once", async () => {
    const { site, byDay, whole, place } = visits();
    await site.run({ ...place, partitions: all, concurrency: 1 });
    expect(byDay.deliveries.map(({ rows }) => rows.map(({ id }) => id))).toEqual([[1], [2], [3]]);
    const [start, end] = [new Date("2024-02-29T18:30:00Z"), new Date("2024-03-01T18:30:00Z")];
    expect(byDay.deliveries[0]?.context.partition).toEqual({
      ...{ keys: ["2024-03-01"], first: "2024-03-01", last: "2024-03-01", start, end },
      ...{ column: "at", zone: "Asia/Kolkata", days: [{ key: "2024-03-01", start, end }] },
    });
    expect(whole.deliveries).toMatchObject([{ count: 3, context: { partition: undefined } }]);
  });

  it("sends again only what is stale", async () => {
    const { site, ids, byDay, whole, place } = visits();
    await site.run({ ...place, partitions: "stale" });
    await site.run({ ...place, partitions: all, select: ["visits"] });
    await site.run({ ...place, partitions: "stale" });
    expect([byDay.deliveries.length, whole.deliveries.length]).toEqual([3, 1]);

    ids["2024-03-02"] = 20;
    await site.run({ ...place, partitions: all, select: ["visits"] });
    await site.run({ ...place, partitions: "stale" });
    expect(byDay.ids().slice(3)).toEqual([20]);
    expect(whole.deliveries.length).toBe(2);
  });

  it("is stale when its table has the same values in other columns", async () => {
    const [place, out] = [inMemory(), recorder()];
    const schemas: Schema[] = [{ id: t.int32() }, { id: t.int32() }, { key: t.int32() }, { key: t.int32().notNull() }];
    for (const schema of schemas) {
      await pipeline("p")
        .source("rows", (s) => s.schema(schema).rows(() => [{ id: 1, key: 1 }]))
        .export("copy", (e) => e.from("rows").write(out))
        .run({ ...place, partitions: "stale" });
    }
    expect(out.deliveries.map(({ context }) => context.schema)).toEqual(schemas.slice(1));
  });

  it("is stale after a failure, or a change of its destination, key, routes or parameters", async () => {
    const place = inMemory();
    async function sends({ name = "a", key = "id", where = "true", large = 1, fails = false } = {}) {
      const out = recorder(name, [], fails ? { commit: () => Promise.reject(new Error("No room.")) } : {});
      const reading: Destination = {
        ...out,
        open: (context) => out.open({ ...context, params: { ...context.params } }),
      };
      await shopOf()
        .export("copy", (e) =>
          e
            .from("orders")
            .primaryKey(key as "id")
            .route(where, reading),
        )
        .run({ ...place, partitions: "stale", params: { large } })
        .catch((error) => (fails ? undefined : Promise.reject(error)));
      return out.deliveries.length;
    }
    expect([await sends({ fails: true }), await sends(), await sends()]).toEqual([0, 1, 0]);
    for (const change of [{ name: "b" }, { key: "total" }, { where: "id > 0" }, { large: 2 }])
      expect([await sends(change), await sends(change), await sends()], JSON.stringify(change)).toEqual([1, 0, 1]);
  });
});

describe("validate", () => {
  type Loose = Record<keyof ExportBuilder<unknown>, (...args: unknown[]) => Loose>;
  const out = recorder();
  const picky = { ...out, problems: () => [{ code: "picky", subject: {}, message: "No.", remedy: "Ask." }] };

  it.each<[string, (e: Loose) => Loose]>([
    ["unfinished", (e) => e.write(out)],
    ["unfinished", (e) => e.from("orders")],
    ["unknown_input", (e) => e.from("order").write(out)],
    ["not_a_table", (e) => e.from("ping").write(out)],
    ["unknown_column", (e) => e.from("orders").primaryKey("key").write(out)],
    ["invalid_option", (e) => e.from("orders").primaryKey().write(out)],
    ["invalid_option", (e) => e.from("orders").write("out.csv")],
    ["invalid_option", (e) => e.from("orders").write()],
    ["invalid_query", (e) => e.from("orders").route(() => true, out)],
    ["invalid_sql", (e) => e.from("orders").route(" ", out)],
    ["invalid_sql", (e) => e.from("orders").route(undefined, out)],
    ["unknown_value", (e) => e.from("orders").route("id > $small", out)],
    ["invalid_builder", (e) => e.from("orders").otherwise(out).route("paid", recorder("b"))],
    ["invalid_builder", (e) => e.from("orders").route("paid", out).write(recorder("b"))],
    ["duplicate_destination", (e) => e.from("orders").route("paid", out).otherwise(out)],
    ["picky", (e) => e.from("orders").write(picky)],
  ])("reports %s for %s", (code, build) => {
    const shop = shopOf()
      .task("ping", (task) => task.run(() => 1))
      .export("copy", build as never);
    expect(shop.validate()).toMatchObject([{ code, subject: { asset: "copy" } }]);
  });
});

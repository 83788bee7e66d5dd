import { daily } from "@segmentstream/partitions";
import { expect, it } from "vitest";
import { deletion, pipeline, t } from "../src/index.js";
import { onEveryWarehouse } from "./every-warehouse.js";
import { inMemory, stepError } from "./support.js";

const ORDER = {
  id: t.int32(),
  amount: t.int32(),
  coupon: t.string(),
  gone: t.boolean(),
  lines: t.array(t.struct({ sku: t.string() }).notNull()).notNull(),
};
const orders = (rows: Iterable<object>) =>
  pipeline("p").source("orders", (s) =>
    s
      .schema(ORDER)
      .mergeOn("id", { deleteWhen: "gone" })
      .rows(() => rows as never),
  );
const many = (count: number, row: (id: number) => object) =>
  Array.from({ length: count }, (_, id) => ({ id, ...row(id) }));
const usual = many(20, (id) => ({ amount: 5, note: "", lines: [{ sku: "a" }], ...(id % 2 && { coupon: "x" }) }));

onEveryWarehouse((test) => {
  test("a renamed field fails its step, also after a full refresh and in one, until that is allowed once", async ({
    place,
  }) => {
    const renamed = orders([{ id: 1, total: 5, lines: [] }]);
    await orders(usual).run(place);
    expect(await stepError(renamed.run(place))).toMatchObject({
      code: "missing_field",
      subject: { column: "amount" },
      message: expect.stringContaining('Is it now called "total"?'),
    });
    await orders(usual).run({ ...place, fullRefresh: true });
    await orders([]).run(place);
    expect((await stepError(renamed.run({ ...place, fullRefresh: true, yes: true }))).code).toBe("missing_field");
    expect((await renamed.read("orders", place)).filter(({ amount }) => amount === 5)).toHaveLength(20);

    await renamed.run({ ...place, allowEmpty: true });
    await orders(many(500, () => ({ other: 1, lines: [] }))).run(place);
  });
});

it.each<[string, Iterable<object>, string]>([
  ["in a large load, with no new name", many(100, () => ({ lines: [] })), "amount"],
  ["in the middle of a load", many(1000, (id) => ({ lines: [], [id < 700 ? "amount" : "total"]: 5 })), "amount"],
  ["inside JSON text", [{ id: 1, amount: 5, lines: '[{"SKU":"a"}]' }], "lines[].sku"],
  ["inside a list of structs", [{ id: 1, amount: 5, lines: [{ SKU: "a" }] }], "lines[].sku"],
  ["that is given as undefined, row by row", many(300, () => ({ amount: undefined, lines: [] })).values(), "amount"],
])("a field is missed %s", async (_, rows, column) => {
  const place = inMemory();
  await orders(usual).run(place);
  expect(await stepError(orders(rows).run(place))).toMatchObject({ code: "missing_field", subject: { column } });
});

it.each<[string, object[]]>([
  ["a small load lacks it, and has only known names", [{ id: 1, note: "", lines: [] }]],
  ["a small load has another declared field instead", [{ id: 1, gone: false, lines: [] }]],
  ["it was always optional", many(500, () => ({ amount: 5, fresh: 1, lines: [] }))],
  ["it is null", many(500, () => ({ amount: null, fresh: 1, lines: [] }))],
  ["only the last of many records has it", many(5001, (id) => ({ lines: [], ...(id === 5000 && { amount: 5 }) }))],
  ["the records are deletions", [{ id: 1, gone: true, why: "", lines: [] }, deletion({ id: 2 })]],
])("a field is not missed if %s", async (_, rows) => {
  const place = inMemory();
  await orders(usual).run(place);
  expect((await orders(rows).run(place)).status).toBe("succeeded");
});

it("learns nothing from a few renamed records, so that the next load fails", async () => {
  const place = inMemory();
  await orders(usual).run(place);
  await orders(many(20, (id) => ({ lines: [], [id < 2 ? "amount" : "total"]: 5 }))).run(place);
  expect((await stepError(orders([{ id: 1, total: 5, lines: [] }]).run(place))).code).toBe("missing_field");
});

it("misses a raw field that a shape reads, and no other", async () => {
  const place = inMemory();
  const shaped = (record: object) =>
    pipeline("p").source("s", (s) =>
      s
        .schema({ id: t.int32(), city: t.string() })
        .shape("select record ->> 'id' as id, record ->> '$.address.city' as city from records")
        .rows(() => [record]),
    );
  await shaped({ id: 1, address: { city: "a" }, unread: 1 }).run(place);
  await shaped({ id: 1, address: { city: "a" }, other: 1 }).run(place);
  expect((await stepError(shaped({ id: 1, address: { town: "a" } }).run(place))).message).toContain(
    'Is it now called "address.town"?',
  );
  const ids = pipeline("p").source("s", (s) =>
    s
      .schema({ id: t.int32(), city: t.string() })
      .shape("select record ->> 'id' as id, record ->> '$.address.city' as city from records")
      .rows(() => many(100, () => ({ address: "a1" }))),
  );
  expect((await stepError(ids.run(place))).subject.column).toBe("address.city");
});

it("knows the fields of other days, and keeps those of each value apart", async () => {
  const place = inMemory();
  const spend = (fields: Record<string, object>) =>
    pipeline("p").source("s", (s) =>
      s
        .schema({ day: t.date(), account: t.string(), cents: t.int32() })
        .partitionBy("day", daily("2024-01-01"))
        .each("account", ["a", "b"])
        .rows(({ partition, each }) => [{ day: partition.first, account: each, ...fields[each] }]),
    );
  const on = (day: string) => ({ ...place, concurrency: 1, partitions: { keys: [day] } });
  await spend({ a: { cents: 1 }, b: { clicks: 1 } }).run(on("2024-01-01"));
  expect((await stepError(spend({ a: { cost: 1 } }).run(on("2024-01-02")))).subject).toMatchObject({
    each: "a",
    column: "cents",
  });
});

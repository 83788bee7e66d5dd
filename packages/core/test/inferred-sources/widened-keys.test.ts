// 7 is spelt "7.00" once its column has gained places, so a key that is made from it no longer finds its row.
import { expect, it } from "vitest";
import { pipeline } from "../../src/index.js";
import { inMemory, stepError } from "../support.js";

type Mode = "merge" | "history";

/** Runs once on whole numbers. Its next run meets a fraction. */
async function widened(key: string, between = "id, price", mode: Mode = "merge") {
  const rows = [{ id: 1, price: 7 }];
  const shop = pipeline("shop")
    .source("items", (s) => s.rows(() => rows))
    .model("staged", (m) => m.sql(`select ${between} from items`))
    .model("kept", (m) =>
      (mode === "merge" ? m.mergeOn("k") : m.history({ key: ["k"] })).sql(`select ${key} as k from staged`),
    );
  const place = inMemory();
  await shop.run(place);
  rows.push({ id: 2, price: 0.25 });
  return { shop, place, count: async () => (await shop.read("kept", place)).length };
}

it.each<[string, string?, Mode?]>([
  ["price::text"],
  ["md5(id || '-' || price)"],
  ["(hash(price) % 1000000007)::bigint"],
  ["md5(to_json(staged)::text)", "*"],
  ["concat(*columns(*))", "*"],
  ["label", "price, concat('p', price) as label"],
  ["price::text", undefined, "history"],
])("refuses the key %s until its table is built anew", async (...given) => {
  const { shop, place, count } = await widened(...given);
  expect(await stepError(shop.run(place))).toMatchObject({ code: "incompatible_schema", subject: { column: "k" } });
  expect(await count()).toBe(1);
  await shop.run({ ...place, select: ["kept"], fullRefresh: true, yes: true });
  await shop.run(place);
  expect(await count()).toBe(2);
});

it.each(["price", "id::text", "case when price > 1 then 'dear' else 'cheap' end"])(
  "goes on with the key %s",
  async (key) => {
    const { shop, place, count } = await widened(key);
    await shop.run(place);
    expect(await count()).toBe(2);
  },
);

it("goes on once its rows are accepted", async () => {
  const { shop, place, count } = await widened("price::decimal(9, 2)::text");
  await stepError(shop.run(place));
  await shop.accept("kept", place);
  await shop.run(place);
  expect(await count()).toBe(2);
});

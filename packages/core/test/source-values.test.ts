import { daily } from "@segmentstream/partitions";
import { expect, it } from "vitest";
import { type ColumnType, pipeline, type Reader, t } from "../src/index.js";
import { onEveryWarehouse } from "./every-warehouse.js";
import { inMemory, stepError } from "./support.js";

const [STRICT, ROUNDING] = [t.decimal(18, 2), t.decimal(18, 2, { round: true })];

onEveryWarehouse((test) => {
  test("asking for rounding makes nothing stale, keeps the rows, and lets a replay load the rest", async ({
    place,
  }) => {
    const shop = (price: ColumnType) =>
      pipeline("shop").source("prices", (s) =>
        s
          .schema({ day: t.date().notNull(), price })
          .partitionBy("day", daily("2024-01-01").until("2024-01-01"))
          .deadLetters()
          .rows(() => [0.1 + 0.2, 1.005].map((price) => ({ day: "2024-01-01", price }))),
      );
    const prices = async () => (await shop(ROUNDING).read("prices", place)).map(({ price }) => price).sort();
    await shop(STRICT).run({ ...place, partitions: "stale" });
    await shop(STRICT).replayDeadLetters(place);
    expect(await prices()).toEqual(["0.30"]);
    expect((await shop(ROUNDING).run({ ...place, partitions: "stale" })).steps).toEqual([]);
    await shop(ROUNDING).replayDeadLetters(place);
    expect(await prices()).toEqual(["0.30", "1.01"]);
    expect((await shop(STRICT).run({ ...place, partitions: "stale" })).steps).toEqual([]);
  });

  test("a reader's SQL in the warehouse does not round, as a model's does", async ({ place }) => {
    const reader: Reader = {
      describe: () => ({}),
      async *open({ dialect }) {
        yield { data: { warehouseSql: `select ${dialect.cast("'1.005'", t.decimal(9, 3))} as price` } };
      },
    };
    const shop = (price: ColumnType) => pipeline("shop").source("prices", (s) => s.schema({ price }).load(reader));
    expect(await stepError(shop(STRICT).run(place))).toMatchObject({ code: "invalid_value" });
    await shop(ROUNDING).run(place);
    expect(await shop(ROUNDING).read("prices", place)).toEqual([{ price: "1.01" }]);
  });
});

it("a shape's numbers lose their noise and nothing else, as text or as floats", async () => {
  const place = inMemory();
  const shop = pipeline("shop").source("prices", (s) =>
    s
      .schema({ text: STRICT, float: STRICT })
      .shape("select record ->> 'a' as text, cast(record ->> 'b' as double) * 3 as float from records")
      .deadLetters()
      .rows(() => [{ a: 0.1 + 0.2, b: 1.1 }, { a: 1.005 }, { b: 0.335 }]),
  );
  await shop.run(place);
  expect(await shop.read("prices", place)).toEqual([{ text: "0.30", float: "3.30" }]);
  expect(await shop.listDeadLetters(place)).toMatchObject([{ column: "text" }, { column: "float" }]);
});

const CONTACT = { age: t.int8(), name: t.string(), extra: t.json(), visits: t.array(t.struct({ on: t.date() })) };
const BLANK = Object.freeze({ age: "", name: "", extra: "", visits: [Object.freeze({ on: " " })] });
const NULLED = { age: null, name: null, extra: "", visits: [{ on: null }] };

it("nulls() turns its texts into null at any depth, and leaves the source's objects alone", async () => {
  const place = inMemory();
  const crm = pipeline("crm").source("contacts", (s) =>
    s
      .schema(CONTACT)
      .nulls([""])
      .rows(async function* () {
        yield BLANK;
        yield [{ age: "31", name: " " }];
      }),
  );
  await crm.run(place);
  expect(await crm.read("contacts", place)).toEqual([NULLED, { age: 31, name: " ", extra: null, visits: null }]);
});

it("an empty text is refused with the line that makes it null, which a replay then heeds", async () => {
  const place = inMemory();
  const strict = pipeline("crm").source("contacts", (s) => s.schema(CONTACT).rows(() => [BLANK]));
  expect((await stepError(strict.run(place))).remedy).toContain('.nulls([""])');

  const crm = (nulls: string[]) =>
    pipeline("crm").source("contacts", (s) =>
      s
        .schema(CONTACT)
        .nulls(nulls)
        .deadLetters()
        .rows(() => [BLANK]),
    );
  await crm([]).run(place);
  await crm([""]).replayDeadLetters(place);
  expect(await crm([""]).read("contacts", place)).toEqual([NULLED]);
  expect((await crm([""]).run({ ...place, partitions: "stale" })).steps, "it changes the rows").toHaveLength(1);
  expect(await crm("" as never).validate()).toMatchObject([{ code: "invalid_option" }]);
});

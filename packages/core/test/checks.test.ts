import { daily } from "@segmentstream/partitions";
import { describe, expect, it } from "vitest";
import { pipeline, t } from "../src/index.js";
import { failedRun, inMemory, onDisk, statuses, stepError } from "./support.js";

const good = [
  { id: 1, parent: null, customer: "a", status: "paid" },
  { id: 2, parent: 1, customer: null, status: null },
];

const shop = (orders: readonly object[]) =>
  pipeline("shop")
    .source("orders", (s) =>
      s.schema({ id: t.int32(), parent: t.int32(), customer: t.string(), status: t.string() }).rows(() => orders),
    )
    .source("customers", (s) => s.schema({ id: t.string() }).rows(() => [{ id: "a" }, { id: null }]))
    .check("unique", (c) => c.on("orders").unique("id"))
    .check("accepted", (c) => c.on("orders").accepted("status", ["paid", "it's open"]))
    .check("references", (c) => c.on("orders").references("customer", "customers", "id"))
    .check("parents", (c) => c.on("orders").references("parent", "orders", "id"))
    .check("rowCount", (c) => c.on("orders").rowCount({ min: 1, max: 4 }))
    .check("violations", (c) =>
      c.on("orders").violations((db) => db.selectFrom("orders").select("id").where("id", "<", 0)),
    )
    .check("sql", (c) => c.on("orders").violations("select id from orders where id > 100"));

describe("checks", () => {
  it.each<[string, object[], number, string]>([
    ["unique", [{ id: 1 }, { id: 1 }, {}, {}], 1, "1 repeated key, such as id = 1 (2 rows)"],
    ["accepted", [{ status: "lost" }, { status: "lost" }], 2, 'status = "lost" (2 rows)'],
    ["references", [{ customer: "z" }], 1, "1 row with no match in customers.id"],
    ["parents", [{ id: 1, parent: 2 }], 1, "parent = 2"],
    ["rowCount", [], 1, "0 rows, but at least 1"],
    ["rowCount", [{}, {}, {}, {}, {}], 1, "5 rows, but at most 4"],
    ["violations", [{ id: -1 }], 1, "id = -1"],
    ["sql", [{ id: 101 }], 1, "id = 101"],
  ])("bad data never goes live: %s", async (name, rows, violations, message) => {
    const place = inMemory();
    await shop(good).run(place);
    const step = (await failedRun(shop(rows).run({ ...place, allowEmpty: true }))).steps.find(
      ({ asset }) => asset === "orders",
    );
    expect(step?.checks.filter(({ status }) => status !== "passed")).toEqual([
      { name, status: "failed", violations, message: expect.stringContaining(message) },
    ]);
    expect(step?.error).toMatchObject({ code: "check_failed", subject: { asset: "orders", check: name } });
    expect(await shop(good).read("orders", place)).toEqual(good);
  });

  it("publishes despite a warning", async () => {
    const place = inMemory();
    const warned = shop(good).check("many", (c) => c.warnOnly().on("orders").rowCount({ min: 3 }));
    const { steps } = await warned.run(place);
    expect(steps.at(-1)?.checks.at(-1)).toMatchObject({ name: "many", status: "warned" });
    expect(await warned.read("orders", place)).toEqual(good);
  });

  it("fails on a check that cannot run, even one that only warns", async () => {
    const broken = shop(good).check("broken", (c) => c.on("orders").warnOnly().violations("select nope from orders"));
    expect(await stepError(broken.run(inMemory()))).toMatchObject({
      code: "invalid_sql",
      subject: { check: "broken" },
    });
  });
});

describe("externals", () => {
  const crm = pipeline("crm")
    .external("contacts", (e) => e.table("raw.people").schema({ id: t.int64() }))
    .model("total", (m) => m.from("contacts").schema({ n: t.int64() }).sql("select count(*) as n from contacts"));

  it("are read as declared, and never altered", async () => {
    const { place, outside } = onDisk();
    await outside("create schema raw; create table raw.people as select 1 as id, 'x' as more");
    expect(statuses(await crm.run(place))).toEqual({ total: "succeeded" });
    expect(await crm.read("contacts", place)).toEqual([{ id: 1n }]);
    expect((await crm.query("from raw.people", place)).rows).toEqual([{ id: 1, more: "x" }]);
  });

  it("must exist, with the declared columns", async () => {
    const { place, outside } = onDisk();
    expect((await stepError(crm.run(place))).message).toContain("there is no table raw.people");
    await outside("create schema raw; create table raw.people as select 'one' as id");
    expect((await stepError(crm.run(place))).message).toMatch(/External "contacts".*"id" is VARCHAR, not int64/);
  });

  it("guard their readers with their checks, selected or not", async () => {
    const { place, outside } = onDisk();
    await outside("create schema raw; create view raw.people as select 1 as id from range(2)");
    const result = await failedRun(
      crm.check("ids", (c) => c.on("contacts").unique("id")).run({ ...place, select: ["total"] }),
    );
    expect(statuses(result)).toEqual({ contacts: "failed", total: "skipped" });
  });
});

it.each([1, 2])("a daily table's reference to itself has one verdict, in batches of %i", async (size) => {
  const rows = [
    { day: "2024-03-01", id: 1, parent: 1 },
    { day: "2024-03-02", id: 2, parent: 1 },
  ];
  const run = pipeline("p")
    .source("posts", (s) =>
      s
        .schema({ day: t.date(), id: t.int32(), parent: t.int32() })
        .partitionBy("day", daily("2024-03-01").until("2024-03-02"))
        .batch(size)
        .rows(({ partition }) => rows.filter(({ day }) => partition.keys.includes(day))),
    )
    .check("parents", (c) => c.on("posts").references("parent", "posts", "id"))
    .run({ ...inMemory(), partitions: "stale" });
  expect(await stepError(run)).toMatchObject({ code: "check_failed", subject: { partition: "2024-03-02" } });
});

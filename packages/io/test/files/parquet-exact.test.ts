import { cpSync } from "node:fs";
import { join } from "node:path";
import { type Schema, t } from "@segmentstream/core";
import { formatDecimal } from "@segmentstream/schema";
import { openLocalEngine } from "@segmentstream/warehouse/local";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { wideDecimalJson } from "../../src/files/parquet/wide-decimal.js";
import { fromFiles } from "../../src/files.js";
import { discoverAndLoad } from "../discover/support.js";
import { failureOf, fixture, folder, parquet, project, rowsOf } from "./support.js";

const column = async (...given: Parameters<typeof rowsOf>) =>
  (await rowsOf(...given)).map((row) => Object.values(row)[0]);

describe("a decimal of over 38 digits", () => {
  const path = fixture("wide-decimal");
  const AMOUNTS = ["12345678901234567.89", "-0.01", "0.00", null];
  const NINES = `${"9".repeat(38)}.${"9".repeat(38)}`;

  it("keeps every digit, whatever the options say of text", async () => {
    expect(await column(path, { amount: t.decimal(38, 2) }, { decimal: "," })).toEqual(AMOUNTS);
    expect(await column(path, { count: t.int64() })).toEqual([2n ** 63n - 1n, -(2n ** 32n), 1000n, -1n]);
    expect(await column(path, { extreme: t.string() })).toEqual([NINES, `-${NINES}`, `0.${"0".repeat(37)}1`, "1.005"]);
  });

  it("keeps them inside lists, structs and maps", async () => {
    const lines = t.array(t.struct({ rate: t.float64(), price: t.decimal(38, 2) }));
    expect(await column(path, { lines })).toEqual([
      [{ rate: 0.5, price: AMOUNTS[0] }],
      [{ rate: 0.5, price: AMOUNTS[1] }],
      [null],
      null,
    ]);
    expect(await column(path, { fees: t.json() })).toEqual([{ card: 1.25 }, {}, null, null]);
    const { subject } = await failureOf(path, { lines: t.array(t.struct({ price: t.decimal(9, 2) })) });
    expect(subject).toMatchObject({ record: 1, column: "lines[].price", value: AMOUNTS[0] });
  });

  it("keeps them in several files, and for a shape", async () => {
    const home = folder();
    for (const name of ["1.parquet", "2.parquet"]) cpSync(path, join(home, name));
    const source = project()((s) =>
      s
        .schema({ amount: t.decimal(38, 2), price: t.decimal(38, 2) })
        .shape("select record ->> 'amount' as amount, record ->> '$.lines[0].Price' as price from records")
        .incremental()
        .load(fromFiles(join(home, "*"))),
    );
    const rows = await source.run().then(source.rows);
    expect(rows.map(({ amount }) => amount)).toEqual([...AMOUNTS, ...AMOUNTS]);
    expect(rows[0]?.price).toBe(AMOUNTS[0]);
  });

  it("is a dead letter where it does not fit, and is replayed with every digit", async () => {
    const define = project();
    const reading = (schema: Schema) => define((s) => s.schema(schema).deadLetters().load(fromFiles(path)));
    const withPrecision = (precision: number) => {
      const money = t.decimal(precision, 2);
      return reading({ amount: money, lines: t.array(t.struct({ price: money })) });
    };
    const [narrow, wide] = [withPrecision(9), withPrecision(38)];
    await narrow.run();
    expect(await narrow.deadLetters()).toMatchObject([{ raw: expect.stringContaining(`"amount":${AMOUNTS[0]}`) }]);
    await wide.replay();
    expect(await wide.rows()).toContainEqual({ amount: AMOUNTS[0], lines: [{ price: AMOUNTS[0] }] });
  });

  it("is discovered as a decimal, or as JSON if its values need more digits", async () => {
    const { schema, rows } = await discoverAndLoad(path);
    expect(schema).toMatchObject({ amount: t.decimal(38, 18), count: t.decimal(38, 0), extreme: t.json() });
    expect(rows[0]).toMatchObject({ amount: "12345678901234567.890000000000000000", extreme: NINES });
  });

  it.each([39, 76, 120])("is decoded from any bytes, at precision %i", async (precision) => {
    const limit = 10n ** BigInt(precision) - 1n;
    const shifted = fc.tuple(fc.bigInt(-limit, limit), fc.nat(precision * 3)).map(([n, by]) => n >> BigInt(by));
    const values = [limit, -limit, 0n, -1n, ...fc.sample(shifted, { seed: 1, numRuns: 200 })];
    // In as few bytes as hold it, as a column of varying length has it.
    const hex = (value: bigint) => {
      const bytes = Math.floor(value.toString(2).length / 8) + 1;
      return BigInt.asUintN(bytes * 8, value)
        .toString(16)
        .padStart(bytes * 2, "0");
    };
    const engine = await openLocalEngine();
    const blobs = `select unhex(unnest([${values.map((value) => `'${hex(value)}'`)}])) as bytes`;
    const rows = await engine
      .all(`select cast(${wideDecimalJson("bytes", { precision, scale: 38 })} as varchar) as text from (${blobs})`)
      .finally(() => engine.close());
    expect(rows.map(({ text }) => text)).toEqual(values.map((value) => formatDecimal(value, 38).replace(/\.?0*$/, "")));
  });
});

describe("an INT96 time", () => {
  const [path, utc] = [fixture("int96"), { timezone: "UTC" }];

  it("is refused if it has nanoseconds", async () => {
    expect(await failureOf(path, { fine: t.timestamp() }, utc)).toMatchObject({
      subject: { file: path, record: 2, column: "fine", value: "2024-03-14 09:30:00.123456789" },
      message: expect.stringContaining("finer than a microsecond"),
    });
    const source = project()((s) => s.schema({ fine: t.timestamp() }).deadLetters().load(fromFiles(path, utc)));
    expect(await source.run().then(source.rows)).toEqual([{ fine: "2024-03-14T09:30:00.123456Z" }, { fine: null }]);
    expect(await source.deadLetters()).toMatchObject([{ raw: expect.stringContaining("00.123456789") }]);
  });

  it("is read in any year if it has none, also beside a column that has", async () => {
    const last = "9999-12-31T23:59:59.999999Z";
    expect(await column(path, { until: t.timestamp() }, utc)).toEqual([last, "0001-01-01T00:00:00.000000Z", null]);
    expect(await column(fixture("int96-micros"), { until: t.timestamp() }, utc)).toEqual([
      last,
      "1969-12-31T00:00:00.000001Z",
    ]);
  });

  it("keeps its nanoseconds as JSON, at any depth, which is what discover proposes", async () => {
    const { schema, rows } = await discoverAndLoad(path, utc);
    expect(schema).toMatchObject({ fine: t.json(), until: t.timestamp(), visits: t.json() });
    const at = "2024-03-14 09:30:00.123456789";
    expect(rows[1]).toMatchObject({ fine: at, visits: [{ at }] });
  });

  it("is refused by name where no type holds both its year and its column's nanoseconds", async () => {
    expect(await failureOf(fixture("int96-mixed"), { mixed: t.json() })).toMatchObject({
      code: "invalid_value",
      subject: { file: fixture("int96-mixed"), column: "mixed" },
    });
  });
});

it("takes a float32 for the decimal that was meant, and for no other", async () => {
  const path = await parquet(
    "select unnest([19.99::float, 1.1::float * 3, 99999.99::float]) as v, 1.005::float as fine",
  );
  expect(await column(path, { v: t.decimal(9, 2) })).toEqual(["19.99", "3.30", "99999.99"]);
  expect((await failureOf(path, { fine: t.decimal(9, 2) })).remedy).toContain("t.decimal(9, 2, { round: true })");
});

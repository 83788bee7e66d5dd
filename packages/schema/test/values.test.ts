import fc from "fast-check";
import { describe, expect, it } from "vitest";
import {
  type ColumnType,
  exactRow,
  exactValue,
  formatTimestamp,
  Misfit,
  parseJson,
  t,
  toEpochMicros,
  toJsonText,
} from "../src/index.js";
import { quickEpochMicros } from "../src/internal.js";

function misfitOf(convert: () => unknown): Misfit {
  try {
    convert();
  } catch (error) {
    if (error instanceof Misfit) return error;
    throw error;
  }
  throw new Error("The value was accepted.");
}

describe("exactValue", () => {
  it.each<[ColumnType, unknown, unknown]>([
    [t.int64(), "-9223372036854775808", -9223372036854775808n],
    [t.int64(), 42, 42n],
    [t.int8(), -128, -128],
    [t.int8(), "31", 31],
    [t.int64(), " 1.2e1 ", 12n],
    [t.float64(), "1.5", 1.5],
    [t.boolean(), "Yes", true],
    [t.date(), "14 Mar 2024", "2024-03-14"],
    [t.timestamp(), "2024-03-14T09:30:00+0100", "2024-03-14T08:30:00.000000Z"],
    [t.array(t.int16()), '[1, "2"]', [1, 2]],
    [t.json(), "[1]", "[1]"],
    [t.decimal(5, 2, { round: true }), 1.005, "1.01"],
    [t.decimal(5, 2, { round: true }), "-0.005", "-0.01"],
    [t.decimal(5, 2, { round: true }), 0.0004, "0.00"],
    [t.decimal(5, 2), "1.500", "1.50"],
    [t.decimal(5, 2), "-.5", "-0.50"],
    [t.decimal(10, 8), 1e-7, "0.00000010"],
    [t.decimal(38, 0), 10n ** 37n, `1${"0".repeat(37)}`],
    [t.date(), "0001-01-01", "0001-01-01"],
    [t.date(), "2000-02-29", "2000-02-29"],
    [t.timestamp(), "2024-03-01T00:30:00.123456+05:30", "2024-02-29T19:00:00.123456Z"],
    [t.timestamp(), "1969-12-31T23:59:59.999999000Z", "1969-12-31T23:59:59.999999Z"],
    [t.timestamp(), new Date(1), "1970-01-01T00:00:00.001000Z"],
    [t.struct({ constructor: t.string() }), {}, { constructor: null }],
  ])("%j reads %s as %s", (type, given, read) => {
    expect(exactValue(type, given)).toEqual(read);
  });

  it.each<[ColumnType, unknown, string]>([
    [t.int64(), 2 ** 53, "loses digits"],
    [t.int64(), "9223372036854775808", "outside the range"],
    [t.int64(), "0x10", "not a whole number"],
    [t.int64(), "", "not a whole number"],
    [t.int32(), 1.5, "not a whole number"],
    [t.int8(), 128, "outside the range"],
    [t.decimal(5, 2), "1.005", "more decimal places"],
    [t.decimal(5, 2, { round: true }), 999.995, "too large"],
    [t.decimal(5, 2), "1e9999", "too large"],
    [t.decimal(5, 2), Number.NaN, "not a decimal"],
    [t.float64(), "1,5", "not a number"],
    [t.int8(), "128", "outside the range"],
    [t.int32(), "1.000", "ambiguous"],
    [t.date(), "03/04/2024", "ambiguous"],
    [t.string(), 7, "not a string"],
    [t.string(), "\ud800", "surrogate"],
    [t.boolean(), 1, "not true or false"],
    [t.date(), "1900-02-29", "does not exist"],
    [t.date(), new Date(0), "depends on a time zone"],
    [t.timestamp(), "2024-03-01T00:00:00", "no UTC offset"],
    [t.timestamp(), "2024-03-01T00:00:00.1234567Z", "finer than a microsecond"],
    [t.timestamp(), "2024-03-01T24:00:00Z", "does not exist"],
    [t.timestamp(), new Date(Number.NaN), "invalid Date"],
    [t.json(), { a: Number.NaN }, "cannot be written as JSON"],
    [t.json(), new Map(), "cannot be written as JSON"],
    [t.string().notNull(), undefined, "notNull()"],
  ])("%j refuses %s", (type, given, reason) => {
    expect(misfitOf(() => exactValue(type, given)).description).toContain(reason);
  });

  it("gives the path of a nested misfit", () => {
    const schema = { items: t.array(t.struct({ price: t.int32() })) };
    expect(misfitOf(() => exactRow(schema, { items: [{}, { price: "x" }] })).path).toBe("items[1].price");
  });

  it("refuses circular JSON", () => {
    const loop: unknown[] = [];
    loop.push(loop);
    expect(misfitOf(() => toJsonText(loop)).description).toContain("circular");
  });

  it("agrees with Date on every instant that Date can spell", () => {
    const instants = fc.date({ min: new Date("0001-01-01Z"), max: new Date("9999-12-31Z"), noInvalidDate: true });
    fc.assert(
      fc.property(instants, (date) => {
        const text = date.toISOString();
        expect(exactValue(t.timestamp(), text)).toBe(text.replace("Z", "000Z"));
        expect(exactValue(t.date(), text.slice(0, 10))).toBe(text.slice(0, 10));
      }),
      { seed: 1, numRuns: 500 },
    );
  });
});

it("keeps every digit of long numbers in JSON", () => {
  const value = { id: 9007199254740993n, small: 1.5, list: [1] };
  expect(parseJson(toJsonText(value))).toEqual(value);
  expect(parseJson("[1234567890.123456789, 0.30000000000000004]")).toEqual(["1234567890.123456789", 0.1 + 0.2]);
  // A long number beside them changes the parser, and must not change these.
  expect(parseJson("[1e21, -1.5E+300, 9007199254740993, 9.007199254740993e15]")).toEqual([
    1e21,
    -1.5e300,
    9007199254740993n,
    "9.007199254740993e15",
  ]);
});

it("reads a timestamp the quick way only where the careful way gives the same", () => {
  const two = (max: number) => fc.nat(max).map((number) => String(number).padStart(2, "0"));
  const parts = fc.tuple(
    fc.integer({ min: 1890, max: 2210 }),
    two(13),
    two(32),
    two(24),
    two(60),
    two(60),
    fc.stringMatching(/^(\.\d{0,7})?$/),
  );
  let quick = 0;
  const agrees = fc.property(parts, ([year, month, day, hour, minute, second, fraction]) => {
    const text = `${year}-${month}-${day}T${hour}:${minute}:${second}${fraction}Z`;
    if (Number.isNaN(quickEpochMicros(text))) return;
    quick++;
    expect(BigInt(quickEpochMicros(text))).toBe(toEpochMicros(text));
  });
  fc.assert(agrees, { seed: 3, numRuns: 3000 });
  expect(quick).toBeGreaterThan(500);
});

it("spells an instant as Date does, on either side of 1970 and of the years of four digits", () => {
  const instants = fc.tuple(fc.integer({ min: -7e13, max: 3e14 }), fc.integer({ min: 0, max: 999 }));
  fc.assert(
    fc.property(instants, ([ms, micros]) => {
      const expected = new Date(ms).toISOString().replace("Z", `${String(micros).padStart(3, "0")}Z`);
      expect(formatTimestamp(BigInt(ms) * 1000n + BigInt(micros))).toBe(expected);
    }),
    { seed: 1, examples: [[[-1, 999]], [[-86_400_000, 0]], [[-4e13, 1]], [[2.6e14, 0]]] },
  );
});

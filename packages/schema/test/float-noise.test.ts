import fc from "fast-check";
import { expect, it } from "vitest";
import { exactValue, formatDecimal, t } from "../src/index.js";
import { numberType } from "../src/internal.js";

const money = t.decimal(38, 2);
const total = (amounts: readonly number[]) => amounts.reduce((sum, amount) => sum + amount, 0);

it.each<[unknown, string]>([
  [0.1 + 0.2, "0.30"],
  [0.1 + 0.2 - 0.3, "0.00"],
  [-1.1 * 3, "-3.30"],
  [19.99 * 100, "1999.00"],
  [10_000_000.1 - 10_000_000, "0.10"],
  [total(Array(10_000).fill(0.1)), "1000.00"],
  [123_456_789_012.34 + 0.01, "123456789012.35"],
  [1e13 + 0.1 + 0.2, "10000000000000.30"],
  [Math.fround(19.99), "19.99"],
  [Math.fround(12_345.67), "12345.67"],
  ["0.30000000000000004", "0.30"],
  ["19.989999999999998", "19.99"],
])("takes %s for %s", (given, read) => {
  expect(exactValue(money, given)).toBe(read);
});

it.each([
  1.005,
  0.0049,
  19.999,
  1.0000001,
  1e-9,
  1 / 3,
  19.99 * 0.19,
  1_234_567.125,
  123_456_789_012.001,
  1_234_567_890_123.005,
  "10000000000.0001",
  "12345678901234.567",
  "1.000000000000000001",
])("refuses %s, and says how to round it", (given) => {
  expect(() => exactValue(money, given)).toThrow(
    expect.objectContaining({ remedy: expect.stringContaining("t.decimal(38, 2, { round: true })") }),
  );
});

const cents = fc.nat(11).chain((power) => fc.integer({ min: 0, max: 10 ** power }));

it("takes any sum or multiple of amounts for its exact result", () => {
  const isExact = fc.property(
    fc.array(cents, { maxLength: 200, size: "max" }),
    fc.integer({ min: 1, max: 100 }),
    ([first = 0, ...others], count) => {
      const sum = total([first, ...others].map((each) => each / 100));
      expect(exactValue(money, sum)).toBe(formatDecimal(BigInt(first + total(others)), 2));
      expect(exactValue(money, (first / 100) * count)).toBe(formatDecimal(BigInt(first * count), 2));
    },
  );
  fc.assert(isExact, { seed: 1, numRuns: 500 });
});

it("refuses any amount that is written with one place too many", () => {
  const isRefused = fc.property(cents, fc.integer({ min: 1, max: 9 }), (amount, digit) => {
    expect(() => exactValue(money, Number(formatDecimal(BigInt(amount), 2) + digit))).toThrow();
  });
  fc.assert(isRefused, { seed: 2, numRuns: 500 });
});

it("proposes a decimal for money only if it would take the floats that were seen", () => {
  expect(numberType(["19.99", String(0.1 + 0.2)], "price", true)).toEqual(t.decimal(18, 2));
  expect(numberType(["19.99", String(10 / 3)], "price", true)).toEqual(t.float64());
});

it.each([
  [900719925474099.25, 2],
  [-(2 ** 50) - 0.75, 2],
  [1e13 + 0.0625, 4],
  [2 ** 60, 0],
])("refuses %s at scale %i, which its exact value fits too", (given, scale) => {
  expect(() => exactValue(t.decimal(38, scale), given)).toThrow(
    expect.objectContaining({ remedy: expect.stringContaining("Give it as a string") }),
  );
  expect(() => exactValue(t.decimal(38, scale, { round: true }), given)).not.toThrow();
});

it.each<[unknown, number, string]>([
  ["900719925474099.25", 2, "900719925474099.25"],
  [900719925474099.5, 2, "900719925474099.50"],
  [80000000000000.12, 2, "80000000000000.12"],
  [Number.MAX_SAFE_INTEGER, 0, "9007199254740991"],
  [1e23, 0, "100000000000000000000000"],
  [1 / 3, 18, "0.333333333333333300"],
  ["1.234567890123456E+15", 0, "1234567890123456"],
  ["1.5e15", 0, "1500000000000000"],
])("takes the long number %s at scale %i", (given, scale, read) => {
  expect(exactValue(t.decimal(38, scale), given)).toBe(read);
});

it("neither takes a spreadsheet's shortened number for a decimal, nor proposes one for it", () => {
  expect(() => exactValue(money, "1.23457E+15")).toThrow(
    expect.objectContaining({ reason: expect.stringContaining("spreadsheet") }),
  );
  expect(numberType(["19.99", "1.23457E+15"], "price", false)).toEqual(t.float64());
});

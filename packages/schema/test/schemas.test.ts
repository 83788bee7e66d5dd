import { describe, expect, it } from "vitest";
import { type ColumnType, compareSchemas, t } from "../src/index.js";
import { schemaFaults } from "../src/internal.js";

describe("compareSchemas", () => {
  it.each<[ColumnType, ColumnType, boolean]>([
    [t.int32(), t.int64(), true],
    [t.int32(), t.float64(), true],
    [t.int64(), t.float64(), false],
    [t.int64(), t.decimal(21, 2), true],
    [t.int64(), t.decimal(20, 2), false],
    [t.decimal(10, 2), t.decimal(12, 4), true],
    [t.decimal(10, 2), t.decimal(10, 4), false],
    [t.int64(), t.int32(), false],
    [t.date(), t.timestamp(), false],
    [t.string().notNull(), t.string(), true],
    [t.string(), t.string().notNull(), false],
  ])("%j to %j is lossless: %s", (from, to, lossless) => {
    expect(compareSchemas({ a: from }, { a: to })).toMatchObject([{ column: "a", lossless }]);
  });

  it("sees a field added inside a struct inside an array", () => {
    const before = { items: t.array(t.struct({ sku: t.string() })), gone: t.string() };
    const after = { items: t.array(t.struct({ size: t.int8(), sku: t.string() })) };
    expect(compareSchemas(before, after)).toMatchObject([
      { column: "items[].size", kind: "added", lossless: true },
      { column: "gone", kind: "removed", lossless: false },
    ]);
  });

  it("ignores column order, and survives JSON", () => {
    const schema = { a: t.decimal(4, 1), b: t.date().notNull() };
    expect(compareSchemas(JSON.parse(JSON.stringify(schema)), { b: schema.b, a: schema.a })).toEqual([]);
  });
});

it("finds every fault of a schema", () => {
  const schema = { id: t.string, ID: t.string(), price: t.decimal(39, 2), nested: t.array(t.struct({})) };
  expect(schemaFaults(schema).map((fault) => fault.column)).toEqual(["id", "ID", "price", "nested[]"]);
});

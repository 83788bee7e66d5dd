import { describe, expect, test } from "vitest";
import { type EventFields, eventSchema, eventStream, httpJson, requireAdditive, t, writeKey } from "../src/index.js";

const schemaOf = (fields: unknown, version = 1) =>
  eventSchema("e")
    .version(version)
    .fields(fields as EventFields);
const many = (count: number, prefix = "f") =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => [prefix + index, t.string()]));
const nested = (levels: number): object =>
  levels === 1
    ? t.string()
    : levels % 2
      ? t.array(nested(levels - 1) as never)
      : t.struct({ a: nested(levels - 1) as never });

describe("a schema", () => {
  test.each([
    ["notNull() at the root", { a: t.string().notNull() }, /"a" is notNull\(\)/],
    ["notNull() on an element", { a: t.struct({ b: t.array(t.int32().notNull()) }) }, /"a.b\[\]" is notNull\(\)/],
    ["JSON", { a: t.json() }, /t\.json/],
    ["a reserved name in any case", { _SS_x: t.string() }, /begins with _ss_/],
    ["twins", { a: t.string(), A: t.string() }, /only in case/],
    ["a decimal beyond BigQuery", { a: t.decimal(77, 39) }, /precision from 1 to 38/],
    ["257 fields, nested ones too", { ...many(200), s: t.struct(many(56)) }, /more than 256 named fields/],
    ["17 levels", { a: nested(17) }, /more than 16 levels/],
    ["a snapshot past 256 KiB", many(200, "n".repeat(1400)), /more than 256 KiB/],
    ["no type", { a: "string" }, /not a type/],
    ["no object", undefined, /not an object/],
  ])("refuses %s", (_, fields, message) => {
    expect(() => schemaOf(fields)).toThrow(message);
  });

  test("takes what is just within the limits, and no fields at all", () => {
    for (const fields of [
      { ...many(200), s: t.struct(many(55)) },
      { a: nested(16) },
      { a: t.struct({ _ss_inner: t.string() }) },
      {},
    ])
      expect(schemaOf(fields, Number.MAX_SAFE_INTEGER).snapshot.fields).toHaveLength(Object.keys(fields).length);
  });

  test.each([0, -1, 1.5, 2 ** 53, "1", Number.NaN])("refuses the version %s", (version) => {
    expect(() => schemaOf({}, version as number)).toThrow(/version of "e"/);
  });

  test.each(["", "Web", "1a", "_a", "a-b", "a/../b", "é", "a\n", 7])(
    "refuses the name %j, as a stream does",
    (name) => {
      expect(() => eventSchema(name as string)).toThrow(/cannot name an event type/);
      expect(() => eventStream(name as string)).toThrow(/cannot name a stream/);
    },
  );

  test("is snapshotted as data, with a hash that stored histories rely on", () => {
    expect(schemaOf({ a: t.decimal(18, 2), b: t.array(t.struct({ c: t.date() })) }).snapshot).toEqual({
      name: "e",
      version: 1,
      fields: [
        { name: "a", type: { kind: "decimal", precision: 18, scale: 2 } },
        {
          name: "b",
          type: { kind: "array", element: { kind: "struct", fields: [{ name: "c", type: { kind: "date" } }] } },
        },
      ],
      hash: "ab353939ed6dc47b6aa70f3ff00db36e029be38f70b0273da01f8d17f4e6b9d0",
    });
  });
});

describe("requireAdditive", () => {
  const item = { sku: t.string(), count: t.int32() };
  const first = schemaOf({ id: t.string(), items: t.array(t.struct(item)) });
  const withItem = (fields: object) => ({ id: t.string(), items: t.array(t.struct(fields as never)) });

  test("passes fields that are added at any level, and an unchanged version", () => {
    expect(() =>
      requireAdditive(
        first,
        schemaOf({ ...withItem({ ...item, price: t.float64() }), note: t.string(), 404: t.int32() }, 7),
      ),
    ).not.toThrow();
    expect(() => requireAdditive(first.snapshot, schemaOf(withItem(item)))).not.toThrow();
  });

  test.each([
    [{ id: t.string() }, '"items" is gone'],
    [withItem({ sku: t.string(), Count: t.int32() }), '"items[].count" is now spelt "Count"'],
    [withItem({ sku: t.string(), count: t.int64() }), '"items[].count" was int32 and is now int64'],
    [withItem({ count: t.int32(), sku: t.string() }), '"items[].count" stands in the place of "items[].sku"'],
    [{ note: t.string(), ...withItem(item) }, '"note" stands in the place of "id"'],
    [{ id: t.string(), items: t.struct(item) }, '"items" was array<'],
  ])("names what changed: %#", (fields, message) => {
    expect(() => requireAdditive(first, schemaOf(fields, 2))).toThrow(message);
  });

  test("refuses an addition under the same version, a lower version and another type", () => {
    expect(() => requireAdditive(first, schemaOf({ ...withItem(item), note: t.string() }))).toThrow(
      /version 1 has changed/,
    );
    expect(() => requireAdditive(schemaOf({}, 2), schemaOf({}))).toThrow(/is lower/);
    expect(() => requireAdditive(first, eventSchema("other").version(2).fields({}))).toThrow(/no version of "e"/);
  });
});

describe("a stream", () => {
  test("is immutable, with defaults", () => {
    const base = eventStream("web");
    const set = base
      .auth(writeKey())
      .protocol(httpJson())
      .maxBodyBytes(1_048_576)
      .retentionDays(400)
      .schemas(schemaOf({}));
    expect(base.describe()).toMatchObject({ maxBodyBytes: 65_536, retentionDays: null, schemas: [] });
    expect(set.describe()).toMatchObject({ maxBodyBytes: 1_048_576, retentionDays: 400, schemas: [{ name: "e" }] });
  });

  test("refuses what is past its limits", () => {
    const versions = Array.from({ length: 65 }, (_, index) => schemaOf({}, index + 1));
    const full = eventStream("web").schemas(...versions.slice(1));
    expect(() => full.schemas(...versions)).toThrow(/65 active schemas/);
    expect(() => full.maxBodyBytes(1_048_577)).toThrow(/maxBodyBytes/);
    expect(() => full.retentionDays(0)).toThrow(/retentionDays/);
    expect(() => full.auth(writeKey as never)).toThrow(/gives auth\(\) a function/);
    expect(() => full.schemas(eventSchema("e") as never)).toThrow(/gives schemas/);
    expect(() => eventStream("web").schemas(schemaOf({}, 2), schemaOf({ a: t.date() }))).toThrow(/"a" is gone/);
  });
});

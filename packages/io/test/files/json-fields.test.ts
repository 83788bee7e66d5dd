import { t } from "@segmentstream/core";
import { describe, expect, it } from "vitest";
import { failureOf, file, folder, load, rowsOf } from "./support.js";

const schema = { order_id: t.int64() };
const jsonl = (...lines: string[]) => file("a.jsonl", lines.join("\n"));
const ids = async (path: string, options = {}) =>
  (await rowsOf(path, schema, options)).map(({ order_id }) => order_id && Number(order_id));

describe("a file with no declared field", () => {
  it.each([
    ['{"error":"rate limited"}', 'has "error".', undefined],
    ["{}", "has none.", undefined],
    ["[null,{}]", "has none.", undefined],
    ["null", "has none.", undefined],
    ['{"data":[]}', 'has "data".', undefined],
    ['{"data":[{"order_id":1}]}', 'has "data".', "data"],
    ['{"tags":["a"],"result":{"items":[{"order_id":1}]}}', 'has "tags", "result".', "result.items"],
  ])("is refused: %s", async (content, words, records) => {
    for (const name of ["a.json", "a.jsonl"]) {
      const { code, subject, message, remedy } = await failureOf(file(name, content), schema);
      expect([code, message]).toEqual(["missing_column", expect.stringContaining(words)]);
      expect([subject.option, /records: "(.*)"/.exec(remedy)?.[1]]).toEqual([records && "records", records]);
    }
  });

  it.each(["[1,2]", '[["order_id"],[1]]'])("is told apart from one with no objects: %s", async (content) => {
    expect((await failureOf(file("a.json", content), schema)).message).toContain(
      "record 1: the record is not an object",
    );
  });

  it("is refused among good files", async () => {
    const path = folder({ "1.json": '{"order_id":1}', "2.json": '{"error":1}' });
    expect((await failureOf(`${path}/*`, schema)).subject.file).toMatch(/2.json$/);
  });
});

describe("records", () => {
  const data = { records: "data" };

  it("reads the array of each document, in order", async () => {
    const path = folder({
      "1.json": '{\n"order_id": 9, "data": [{"order_id": 1}, null,\n{"orderId": 2}]\n}',
      "2.json": '{"data":[]}',
      "3.jsonl": '{"data":[{"order_id":3}]}\n{"data":[{"order_id":4}]}',
    });
    expect(await ids(`${path}/*`, data)).toEqual([1, null, 2, 3, 4]);
  });

  it("follows a dotted path, and keeps every digit and character", async () => {
    const path = file("a.json", '{"a":{"b":[{"i":9007199254740993,"d":1234567890.123456789,"s":"é\\n\\"😀"}]}}');
    expect(await rowsOf(path, { i: t.int64(), d: t.decimal(19, 9), s: t.string() }, { records: "a.b" })).toEqual([
      { i: 9007199254740993n, d: "1234567890.123456789", s: 'é\n"😀' },
    ]);
  });

  it.each([
    ['{"error":"rate limited"}', "missing_records", 'no array at "data". Its fields are "error".'],
    ['{"data":null}', "missing_records", "no array"],
    ['{"data":{"items":[{"a":1}]}}', "missing_records", 'Did you mean "data.items"?'],
    ['{"data":[]} {"error":1}', "missing_records", "document 2"],
    ['{"data":[{"x":1}]}', "missing_column", 'has "x"'],
    ['{"data":[{"order_id":1},{"order_id":1.5}]}', "invalid_value", "record 2"],
    ['{"data":[{"order_id":1},7]}', "invalid_file", "record 2: the record is not an object"],
    ['{"data":[{"order_id":1}', "invalid_file", "not valid JSON"],
    ['{"data":[],"data":[{"order_id":1}]}', "invalid_file", "twice"],
  ])("refuses %s", async (content, code, words) => {
    const error = await failureOf(file("a.json", content), schema, data);
    expect([error.code, error.message]).toEqual([code, expect.stringContaining(words)]);
  });

  it("reads a document of up to 64 MiB, and refuses one far past that", async () => {
    const document = (count: number) =>
      file("a.json", `{"data":[${Array(count).fill(`{"order_id":1,"s":"${"a".repeat(2 ** 20 - 30)}"}`)}]}`);
    expect(await ids(document(64), data)).toHaveLength(64);
    expect((await failureOf(document(140), schema, data)).message).toContain("64 MiB");
  }, 60_000);
});

describe("records that spell a field differently", () => {
  it("are each read by their own spelling", async () => {
    const path = jsonl('{"order_id":1}', '{"orderId":2}', '{"ORDER_ID":3}', "{}", '{"OrderID":4}', '{"order_id":5}');
    expect(await ids(path)).toEqual([1, 2, 3, null, 4, 5]);
    expect((await load(path, schema)).logs).toEqual([]);
    expect((await failureOf(jsonl('{"order_id":1}', '{"ORDER_ID":1.5}'), schema)).subject.line).toBe(2);
  });

  it.each([
    ['{"orderId":2}', {}],
    ['{"ORDER\\u005fID" : 2}', {}],
    ['{"order":{"id":2}}', { flatten: true }],
  ])("are found after a large file's sample: %s", async (record, options) => {
    const usual = `{"order_id":1,"pad":"${"a".repeat(400)}"}\n`.repeat(5000);
    const expected = Array.from({ length: 10_001 }, (_, index) => (index === 5000 ? 2 : 1));
    expect(await ids(jsonl(usual, record, usual), options)).toEqual(expected);
  });

  it("leave a field that only ever stands beside the exact name", async () => {
    const { rows, logs } = await load(jsonl('{"order_id":1,"_orderId":7}', '{"order_id":null,"_orderId":8}'), schema);
    expect([rows, logs]).toEqual([[{ order_id: 1n }, { order_id: null }], [expect.stringContaining('"_orderId"')]]);
  });

  it("are refused if one has both, until columns names the field", async () => {
    const path = jsonl('{"order_id":1,"orderId":7}', '{"orderId":8}');
    expect(await failureOf(path, schema)).toMatchObject({ code: "ambiguous_column", subject: { option: "columns" } });
    expect(await ids(path, { columns: { order_id: "order_id" } })).toEqual([1, null]);
    expect((await failureOf(jsonl('{"orderId":1,"OrderID":2}'), schema)).code).toBe("ambiguous_column");
  });
});

it.each(["$", "[$]", '[{"a":[$]}]'])("a field named __proto__ in %s is a field like any other", async (place) => {
  const values = ['{"a":1}', '{"__proto__":{"leaked":1}}', '{"b":1}'].map((value) => place.replace("$", value));
  const path = jsonl(...values.map((value, index) => `{"order_id":${index + 1},"extra":${value}}`));
  expect(await ids(path)).toEqual([1, 2, 3]);
  expect({}).not.toHaveProperty("leaked");
});

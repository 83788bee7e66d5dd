import { gzipSync } from "node:zlib";
import { t } from "@segmentstream/core";
import { describe, expect, it } from "vitest";
import { failureOf, file, folder, load, rowsOf, source } from "./support.js";

const schema = { id: t.int32() };
const two = [{ id: 1 }, { id: 2 }];
const jsonl = (content: string) => file("a.jsonl", content);

describe("reads", () => {
  it.each<[string, string, string | Buffer]>([
    ["an array", "a.json", ' [\n{"id":1},\n {"id":2}\n]\n'],
    ["objects one after another", "a.json", '{\n"id":1\n}\n{"id":2}'],
    ["lines", "a.ndjson", '{"id":1}\n\n  \n{"id":2}'],
    ["an array named as lines", "a.jsonl", '[{"id":1},{"id":2}]'],
    ["a byte-order mark and CRLF", "a.jsonl", '\ufeff{"id":1}\r\n{"id":2}\r\n'],
    ["CR", "a.jsonl", '{"id":1}\r{"id":2}\r'],
    ["gzip", "a.JSONL.gz", gzipSync('{"id":1}\n{"id":2}\n')],
    ["numbers as text, under another case", "a.jsonl", '{"ID":"1"}\n{"ID":2.0}\n'],
  ])("%s", async (_, name, content) => expect(await rowsOf(file(name, content), schema)).toEqual(two));

  it("no records", async () => {
    expect(await rowsOf(file("a.json", "[]"), schema)).toEqual([]);
    expect(await rowsOf(jsonl(""), schema)).toEqual([]);
  });

  it("a JSON number the same whatever the marks of text are", async () => {
    const rows = await rowsOf(
      jsonl('{"v":1.234}\n{"v":"1.234"}\n{"v":1.234e0}'),
      { v: t.float64() },
      { thousands: "." },
    );
    expect(rows).toEqual([{ v: 1.234 }, { v: 1234 }, { v: 1.234 }]);
  });

  it("nested fields under flatten", async () => {
    const path = jsonl('{"user":{"id":1,"home":{"City":"Oslo"},"age":3}}\n{"user":null}');
    const { rows, logs } = await load(
      path,
      { user_id: t.int8(), city: t.string() },
      { flatten: true, columns: { city: "user.home.city" } },
    );
    expect(rows).toEqual([
      { user_id: 1, city: "Oslo" },
      { user_id: null, city: null },
    ]);
    expect(logs).toEqual(['Ignored the undeclared field "user.age".']);
  });

  it("keys that are not ASCII, and a string of millions of escapes", async () => {
    const records = [...Array(9).fill({ größe: "é😀" }), { größe: "\n".repeat(7e6) }];
    const rows = await rowsOf(jsonl(records.map((record) => JSON.stringify(record)).join("\n")), { größe: t.string() });
    expect(rows.map(({ größe }) => (größe as string).length)).toEqual(records.map(({ größe }) => größe.length));
  });

  it.each([
    [t.int16(), 12],
    [t.int32(), 12],
    [t.int64(), 12],
    [t.timestamp(), "2024-03-14T10:00:00.000Z"],
  ])("a record of many columns that is unusual only at its end (%#)", async (type, value) => {
    const columns = <Value>(each: Value) => Object.fromEntries(Array.from({ length: 50 }, (_, at) => [`c${at}`, each]));
    const records = [...Array(9).fill(columns(value)), { ...columns(value), late: 1 }];
    expect(await rowsOf(jsonl(records.map((each) => JSON.stringify(each)).join("\n")), columns(type))).toHaveLength(10);
  });

  it("a field that first appears late", async () => {
    const path = jsonl(`${`{"pad":"${"a".repeat(400)}"}\n`.repeat(3000)}{"ID":7}\n`);
    expect((await rowsOf(path, schema)).at(-1)).toEqual({ id: 7 });
  });
});

describe("long numbers", () => {
  const long = "1234567890.123456789";
  it("stay exact in every type, and strings that hold them stay strings", async () => {
    const path = jsonl(
      `{"d":${long},"s":${long},"q":"\\" ${long}","a":[{"d":-${long}}],"j":{"n":${long},"s":"${long}"},"i":9007199254740993}`,
    );
    const d = t.decimal(19, 9);
    const files = source(path, {
      d,
      s: t.string(),
      q: t.string(),
      a: t.array(t.struct({ d })),
      j: t.json(),
      i: t.int64(),
    }).model("stored", (m) => m.from("rows").schema({ text: t.string() }).sql("select j::varchar as text from rows"));
    await files.run({ stateDir: folder() });
    expect(await files.read("rows")).toMatchObject([
      { d: long, s: long, q: `" ${long}`, a: [{ d: `-${long}` }], i: 9007199254740993n },
    ]);
    expect(await files.read("stored")).toEqual([{ text: `{"n":${long},"s":"${long}"}` }]);
  });

  it("stay exact wherever a block ends", async () => {
    const rows = Array.from({ length: 40_000 }, (_, id) => ({
      s: `\\"é${long}`.repeat(id % 3),
      d: `${id}.123456789012345678`,
    }));
    const path = file("a.json", `[${rows.map(({ s, d }) => `{"s":${JSON.stringify(s)},"d":${d}}`)}]`);
    expect(await rowsOf(path, { s: t.string(), d: t.decimal(30, 18) })).toEqual(rows);
  });

  it.each(["1.00000000000000000001", "1e-400"])("%s is not taken for a whole number", async (value) => {
    expect((await failureOf(jsonl(`{"id":${value}}`), schema)).subject).toMatchObject({ line: 1, column: "id", value });
  });
});

describe("refuses", () => {
  it.each([
    ["a misfit", '{"id":1.5}', "1.5"],
    ["an empty string for a number", '{"id":""}', "not a number"],
    ["broken JSON", '{"id":', "not valid JSON"],
    ["a record that is no object", "[1]", "not an object"],
    ["a field given twice", '{"id":1,"id":2}', "twice"],
    ["deep nesting", `{"x":${"[".repeat(200_000)}${"]".repeat(200_000)}}`, "128 levels"],
  ])("%s, at its line or record", async (_, record, words) => {
    const inLines = await failureOf(jsonl(`{"id":1}\n\n{"id":2}\n${record}\n{"id":4}\n`), schema);
    expect([inLines.subject.line, inLines.message]).toEqual([4, expect.stringContaining(words)]);
    const inArray = await failureOf(
      file("a.json", `[{"id":1},{"id":2},${record.replace(/:$/, ":}")},{"id":4}]`),
      schema,
    );
    expect([inArray.subject.record, inArray.message]).toEqual([3, expect.stringContaining(words)]);
  });

  it.each(['{"id":', '{"id":1.5}', "7"])("%s, far into a file that is read in parallel", async (record) => {
    const lines = `{"id":1,"pad":"${"a".repeat(200)}"}\n`.repeat(200_000);
    expect((await failureOf(jsonl(`${lines}${record}\n{"id":1}\n`), schema)).subject.line).toBe(200_001);
  });

  it("a misfit deep in a value, by its path", async () => {
    const items = t.array(t.struct({ price: t.int8().notNull() }));
    const error = await failureOf(jsonl('{"items":[]}\n{"items":[{"price":1},{}]}'), { items });
    expect(error.subject).toMatchObject({ line: 2, column: "items[].price" });
  });

  it.each(["1e400", "-1E400", `1${"0".repeat(400)}`, "true", "[1]"])(
    "what no number type holds (%#)",
    async (value) => {
      for (const v of [t.float64(), t.int64(), t.decimal(9, 2)]) {
        expect((await failureOf(jsonl(`{"v":${value}}`), { v })).subject).toMatchObject({ line: 1, column: "v" });
      }
    },
  );

  it("an object in a string column", async () => {
    expect((await failureOf(jsonl('{"s":{"a":1}}'), { s: t.string() })).message).toContain("is not a string");
  });

  it.each(['[{"id":1},\n', "", '[{"id":1}] [{"id":2}]'])("the JSON file %j", async (content) => {
    expect((await failureOf(file("a.json", content), schema)).code).toBe("invalid_file");
  });

  it.each<[string, string, string, object]>([
    ["trailing comma", "a.json", '[{"id":1},{"id":2},\n]', { record: 2 }],
    ["trailing comma", "a.json", '[{"id":1},,{"id":2}]', { record: 1 }],
    ["starts with a comma", "a.json", "[,]", {}],
    ["comment", "a.json", '[\n{"id":1,"u":"http://a/*"},\n// two\n{"id":2}]', { line: 3 }],
    ["comment", "a.json", '/* orders */\n[{"id":1}]', { line: 1 }],
    ["comment", "a.json", '[{"id":1}]\n// end', { line: 2 }],
    ["comment", "a.jsonl", '{"id":1}\n{"id":2} # two', { line: 2 }],
    ["code fence", "a.json", 'Here it is:\n```json\n[{"id":1}]\n```\n', { line: 2 }],
    ["code fence", "a.jsonl", '```\n{"id":1}\n```\n', { line: 1 }],
    ["not valid JSON", "a.jsonl", '{"id":"1,"u":"http://a"}\n// later', { line: 1 }],
  ])("%s, by name, in %s: %j", async (words, name, content, place) => {
    const path = file(name, content);
    const { code, subject, message } = await failureOf(path, schema);
    expect([code, message]).toEqual(["invalid_file", expect.stringContaining(words)]);
    expect({ line: subject.line, record: subject.record }).toEqual(place);
  });

  it("a record far past the limit", async () => {
    expect((await failureOf(jsonl(`{"id":1,"s":"${"a".repeat(40 * 2 ** 20)}"}\n`), schema)).code).toBe(
      "limit_exceeded",
    );
  });
});

it("logs undeclared fields once, and declared ones that no record has", async () => {
  const path = folder({ "1.jsonl": '{"id":1,"x":1}', "2.jsonl": '{"x":1,"s":[{"a":1,"b":2}]}' });
  const { logs } = await load(`${path}/*`, { ...schema, s: t.array(t.struct({ a: t.int8() })), typo: t.string() });
  expect(logs.toSorted()).toEqual(
    [/no record.*: "typo"\.$/, /field "s\[\].b"\.$/, /field "x"\.$/].map((pattern) => expect.stringMatching(pattern)),
  );
});

import { t } from "@segmentstream/core";
import { describe, expect, it } from "vitest";
import type { FromFilesOptions } from "../../src/files.js";
import { failureOf, file, load, rowsOf } from "./support.js";

/** Makes a file large with few records, so that what follows is checked only while it is loaded. */
const padded = (fields: string) => `{${fields},"pad":"${"x".repeat(2000)}"}\n`.repeat(1000);

describe("a large file gives what the rules would", () => {
  const schema = {
    n: t.int64().notNull(),
    small: t.int8(),
    f: t.float64(),
    s: t.string(),
    b: t.boolean(),
    d: t.date(),
    at: t.timestamp(),
  };
  const usual = '"n":1,"small":1,"f":0.5,"s":"a","b":true,"d":"2024-03-14","at":"2024-03-14T10:00:00Z"';
  const [small, large] = [`{${usual}}\n`, padded(usual)];
  const lines = (records: string[]) => records.map((fields) => `{${fields}}\n`).join("");

  it.each<[string, string[], FromFilesOptions?]>([
    [
      "plain values",
      [
        '"n":-999999999999999999,"small":-128,"f":-0.0,"s":"","b":false,"d":"1000-01-02"',
        '"n" : -0 ,"f":-0,"s":"\\u0000\\"\\\\ é\\ud83d\\ude00 ","at":"2999-01-02 23:59:59.999999000-0530"',
        '"n":2,"f":999999999999999e99,"s":"2024-03-14T10:00:00Z","at":"1582-10-10T00:00:00.1+23"',
        '"n":3,"f":0.100000000000000012490009027033,"s":"null","at":"2024-02-29T00:00:00-00:30"',
        '"n":4,"small":null,"f":null,"s":null,"b":null,"d":null,"at":null',
      ],
    ],
    ["no offset, in UTC", ['"n":1,"at":"2024-03-14T10:00:00"'], { timezone: "UTC" }],
    ["no offset, in another zone", ['"n":1,"at":"2024-03-14T10:00:00"'], { timezone: "Asia/Tokyo" }],
    ["a text for null", ['"n":1,"s":"n/a"'], { nulls: ["n/a"] }],
    ["the day before the month", ['"n":1,"d":"2024-03-04"'], { dateFormat: "%Y-%d-%m" }],
    ["other spellings", ['"n":"12","small":1e1,"b":"yes","d":"14 Mar 2024"']],
    ["a long number for a string", ['"n":1,"s":1.00000000000000000001']],
  ])("with %s at its end", async (_, records, options) => {
    const rowsAfter = async (start: string, more?: FromFilesOptions) => {
      const text = options?.dateFormat ? start.replaceAll("2024-03-14", "2024-03-03") : start;
      return (await rowsOf(file("a.jsonl", text + lines(records)), schema, { ...more, ...options })).slice(
        -records.length - 1,
      );
    };
    // Under `nulls`, every value goes through its column's rule.
    expect(await rowsAfter(large)).toEqual(await rowsAfter(small, { nulls: ["none"] }));
  });

  it.each([
    ["n", '"n":1.5'],
    ["n", '"\\u006e":1.5'],
    ["n", '"n":null'],
    ["small", '"n":1,"small":128'],
    ["f", '"n":1,"f":9007199254740993'],
    ["s", '"n":1,"s":[1]'],
    ["b", '"n":1,"b":2'],
    ["d", '"n":1,"d":"2024-02-30"'],
    ["at", '"n":1,"at":"2024-03-14T10:00:00.0000001Z"'],
    ["at", '"n":1,"at":"2024-03-14T10:00:00"'],
  ])("by refusing %s in %s", async (column, fields) => {
    const error = await failureOf(file("a.jsonl", large + lines([fields])), schema);
    expect(error).toMatchObject({ code: "invalid_value", subject: { column, line: 1001 } });
  });
});

describe("a large file that is loaded while it is checked", () => {
  const usual = padded('"id":1,"total":0.5');
  const columns = { id: t.int32(), total: t.decimal(38, 20) };

  it.each([
    ["a long number", '{"id":2,"total":1.00000000000000000001}', "1.00000000000000000001"],
    ["another spelling", '{"id":2,"Total":1}', "1.00000000000000000000"],
    ["a lone carriage return", '{"id":1}\r{"id":2}', null],
  ])("is still exact with %s at its end", async (_, last, total) => {
    const rows = await rowsOf(file("a.jsonl", usual + last), columns);
    expect([rows.length, rows.at(-1)]).toEqual([1000 + last.split("\r").length, { id: 2, total }]);
  });

  it.each([
    ["broken", "{oops}\n", "invalid_file"],
    ["never closed", '{"id":[\n', "invalid_file"],
    ["too deep", `{"id":1,"x":${"[".repeat(200)}${"]".repeat(200)}}\n`, "limit_exceeded"],
  ])("is refused for a sampled record that is %s", async (_, record, code) => {
    const error = await failureOf(file("a.jsonl", `{"id":1,"total":1}\n${record}${usual}`), columns);
    expect(error).toMatchObject({ code, subject: { line: 2 } });
  });

  it("logs the undeclared fields of its sample, in an array too", async () => {
    const records = `${usual}{"id":2,"lines":[null,{"n":1},{"sku":"a"}]}`.split("\n");
    const { logs } = await load(file("a.json", `[${records}]`), {
      ...columns,
      lines: t.array(t.struct({ n: t.int8() })),
    });
    expect(logs).toEqual([expect.stringContaining('"pad"'), expect.stringContaining('"lines[].sku"')]);
  });

  it("is still refused for a stray byte there", async () => {
    const error = await failureOf(file("a.jsonl", Buffer.from(`${usual}{"note":"\xff"}`, "latin1")), columns);
    expect(error).toMatchObject({ code: "invalid_encoding", subject: { line: 1001 } });
  });
});

import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { t } from "@segmentstream/core";
import { describe, expect, it } from "vitest";
import { failureOf, file, load, rowsOf } from "./support.js";

const schema = { order_id: t.int32(), name: t.string() };
const clean = [
  { order_id: 1, name: "Zoë, Jr" },
  { order_id: 2, name: "Bob" },
];
const text = 'order_id,name\n1,"Zoë, Jr"\n2,Bob\n';
const csv = (content: string | Buffer) => file("a.csv", content);

const spectrum = fileURLToPath(new URL("../../../../../shared/data/csv-spectrum", import.meta.url));
it("reads every case of csv-spectrum", async ({ skip }) => {
  skip(!existsSync(spectrum), "../shared/data/csv-spectrum is absent");
  const names = readdirSync(join(spectrum, "csvs"));
  expect(names).toHaveLength(11);
  for (const name of names) {
    const expected = JSON.parse(readFileSync(join(spectrum, "json", name.replace(".csv", ".json")), "utf8"));
    const columns = Object.fromEntries(Object.keys(expected[0]).map((column) => [column, t.string()]));
    expect(await rowsOf(join(spectrum, "csvs", name), columns), name).toEqual(expected);
  }
});

describe("gives the rows of a clean file", () => {
  it.each<[string, string | Buffer]>([
    ["a byte-order mark", `\ufeff${text}`],
    ["CRLF", text.replaceAll("\n", "\r\n")],
    ["CR", text.replaceAll("\n", "\r")],
    ["LF, then CRLF", 'order_id,name\n1,"Zoë, Jr"\r\n2,Bob\r\n'],
    ["CRLF, then CR and LF", 'order_id,name\r\n1,"Zoë, Jr"\r2,Bob\n'],
    ["no last line end", text.trim()],
    ["tabs", "order_id\tname\n1\tZoë, Jr\n2\tBob\n"],
    ["semicolons", "order_id;name\n1;Zoë, Jr\n2;Bob\n"],
    ["pipes", "order_id|name\n1|Zoë, Jr\n2|Bob\n"],
    ["gzip", gzipSync(text)],
    ["blank rows", '\norder_id,name\n\n1,"Zoë, Jr"\n  \n,\n2,Bob\n,,,\n\n'],
    ["a padded title", `Orders,\n,\n${text}`],
    ["titles with quotes and another separator", `sep=,\n"Two\nlines"\n5" disks; all\n${text}`],
    ["other order, case and spacing", 'NAME,Order ID\n"Zoë, Jr",1\nBob,2\n'],
    ["joined words", text.replace("order_id", "OrderID")],
    ["padded cells", ' order_id , name\n 1 ,   "Zoë, Jr"  \n2\t,\tBob \n'],
    ["trailing separators", text.replaceAll("\n", ",\n")],
  ])("with %s", async (_, content) => expect(await rowsOf(csv(content), schema)).toEqual(clean));

  it("when tidying spans many blocks", async () => {
    const rows = Array.from({ length: 30_000 }, (_, id) => ({ order_id: id, name: ` é😀\r\n"${id}", \n` }));
    const lines = rows.map(
      ({ order_id, name }) => `${order_id} ,"${name.replaceAll('"', '""')}"${["\n", "\r\n", "\r"][order_id % 3]}`,
    );
    expect(await rowsOf(csv(`order_id,name\n${lines.join("")}`), schema)).toEqual(rows);
  });

  it("when only the last line of a large file is untidy", async () => {
    const rows = await rowsOf(csv(`order_id,name\n${"1,a\n".repeat(100_000)}2, b`), schema);
    expect([rows.length, rows.at(-1)]).toEqual([100_001, { order_id: 2, name: "b" }]);
  });
});

describe("does not guess", () => {
  const names = async (content: string) => (await rowsOf(csv(content), { name: t.string() })).map(({ name }) => name);
  it("that # starts a comment", async () => expect(await names("name,x\n#1,a\nb,c\n")).toEqual(["#1", "b"]));
  it("that ' is a quote", async () => expect(await names("name,x\n'a,1\nb',2\n")).toEqual(["'a", "b'"]));
  it("that one column has a separator", async () =>
    expect(await names("name\nSmith, John\n\n007\n")).toEqual(["Smith, John", "007"]));
  it("that a title which is a column's name is the header", async () =>
    expect(await names("Name\nname,x\na,1\n")).toEqual(["a"]));
  it('that "" is null, or that quoted spaces are padding', async () =>
    expect(await names('name,x\n"",1\n,2\n" a ",3\n')).toEqual(["", null, " a "]));
});

describe("names the true line", () => {
  const above = 'Title\n\norder_id,name\n1,"two\r\nlines"\n\n,\n';
  it.each([
    ["a misfit", "x,a\n", '"x" is not a number'],
    ["a wider row", "3,a,b\n", "more cells"],
    ["a narrower row", "3\n", "fewer cells"],
    ["an unclosed quote", '3,"a\n4,b\n', "never closed"],
    ["text after a quote", '3,"a"b\n', "closing quote"],
  ])("of %s", async (_, row, words) => {
    const path = csv(`${above}${row}5,e\n`);
    const error = await failureOf(path, schema);
    expect(error.subject).toMatchObject({ file: path, line: 8 });
    expect(error.message).toContain(`${path}, line 8`);
    expect(error.message).toContain(words);
  });

  it("of a wider row, where no value could be refused", async () => {
    const error = await failureOf(csv(`${above}3,a,b\n`), { name: t.string() });
    expect(error).toMatchObject({ code: "invalid_file", subject: { line: 8 } });
  });

  it("of a null in a notNull column", async () => {
    const error = await failureOf(csv(`${above}3,\n`), { ...schema, name: t.string().notNull() });
    expect(error.subject).toMatchObject({ line: 8, column: "name" });
  });

  it.each(["1.5,a", "1,a,b"])("of %s, far into a file that is read in parallel", async (row) => {
    const rows = `1,"${"a".repeat(100)}\nb"\n`.repeat(200_000);
    const error = await failureOf(csv(`order_id,name\n${rows}${row}\n1,a\n`), schema);
    expect(error.subject.line).toBe(400_002);
  });
});

describe("headers", () => {
  it("a missing one is named with its nearest", async () => {
    const error = await failureOf(csv("Report\nordr_id;name\n1;a\n"), schema);
    expect(error).toMatchObject({
      code: "missing_column",
      subject: { line: 2, column: "order_id", option: "columns" },
    });
    expect(error.message).toContain('Did you mean "ordr_id"?');
  });

  it.each(["1,Ann\n2,Bob\n", "\n1;Ann\n2;Bob", "1\tAnn", "7\n8\n", '"2024-03-14",Ann\n2024-03-15,Bob'])(
    "%j is said to have none",
    async (content) => {
      const error = await failureOf(csv(content), schema);
      expect(error).toMatchObject({ code: "missing_column", message: expect.stringContaining("no header") });
    },
  );

  it.each(["id,person\n1,Ann\n", "country,2023,2024\nDE,1,2\n", "country,2024-03-14\nDE,1\n"])(
    "%j is not said to have none",
    async (content) => expect((await failureOf(csv(content), schema)).message).toContain('no column "order_id"'),
  );

  it("two that could be one column are refused, unless one is exact", async () => {
    expect((await failureOf(csv("Order ID,OrderID,name\n1,2,a\n"), schema)).code).toBe("ambiguous_column");
    expect((await failureOf(csv("order_id,name,name\n1,a,b\n"), schema)).code).toBe("ambiguous_column");
    expect(await rowsOf(csv("OrderID,order_id,name\n1,2,a\n"), schema)).toEqual([{ order_id: 2, name: "a" }]);
  });

  it("columns and delimiter say what the names cannot", async () => {
    const options = { columns: { order_id: 'It\'s "no"' }, delimiter: "^" };
    expect(await rowsOf(csv('"It\'s ""no"""^name\n1^a\n'), schema, options)).toEqual([{ order_id: 1, name: "a" }]);
  });

  it("undeclared columns and struct fields are logged", async () => {
    const { logs } = await load(csv('s,extra\n"{""a"":1,""b"":2}",x\n'), { s: t.struct({ a: t.int8() }) });
    expect(logs).toEqual([expect.stringContaining('"extra"'), expect.stringContaining('"s.b"')]);
  });

  it("a header alone is no rows, and an empty file is an error", async () => {
    expect(await rowsOf(csv("order_id,name"), schema)).toEqual([]);
    expect((await failureOf(csv(""), schema)).message).toContain("empty");
  });
});

describe("encodings", () => {
  const emoji = "order_id,name\n1,é😀\n";
  it.each([
    ["windows-1252", Buffer.from("order_id,name\n1,\x80\xe9\n", "latin1"), "€é"],
    ["utf-16le", Buffer.from(emoji, "utf16le"), "é😀"],
    ["utf-16be", Buffer.from("order_id,name\n1,a\n", "utf16le").swap16(), "a"],
  ])("%s is read when stated, and refused when not", async (encoding, bytes, name) => {
    expect(await rowsOf(csv(bytes), schema, { encoding })).toEqual([{ order_id: 1, name }]);
    expect(await failureOf(csv(bytes), schema)).toMatchObject({
      code: "invalid_encoding",
      subject: { option: "encoding" },
    });
  });

  it.each([undefined, "windows-1252"])(
    "a byte-order mark names its own, where the option says %s",
    async (encoding) => {
      const marked = `\ufeff${emoji}`;
      const utf16 = () => Buffer.from(marked, "utf16le");
      for (const bytes of [Buffer.from(marked), utf16(), gzipSync(utf16().swap16())])
        expect(await rowsOf(csv(bytes), schema, { encoding })).toEqual([{ order_id: 1, name: "é😀" }]);
    },
  );

  it("UTF-16 that is cut short is refused", async () => {
    const error = await failureOf(csv(Buffer.from(`\ufeff${emoji}`, "utf16le").subarray(0, -3)), schema);
    expect(error).toMatchObject({ code: "invalid_encoding", message: expect.stringContaining("utf-16le") });
  });

  const above = `order_id,name\n1,\ufffd\n${"1,éé\n".repeat(99_999)}2,`;
  it.each([
    ["utf-8", Buffer.concat([Buffer.from(above), Buffer.from([0xe9, 10])])],
    ["utf-16le", Buffer.from(`${above}\ud800\n`, "utf16le")],
    ["shift_jis", Buffer.from(`order_id,name\r${"1,\x82\xa0\r".repeat(100_000)}2,\x82\r`, "latin1")],
  ])("a stray byte in %s is found on its line", async (encoding, bytes) => {
    const error = await failureOf(csv(bytes), schema, { encoding });
    expect(error.subject).toMatchObject({ line: 100_002, option: "encoding" });
  });
});

describe("limits", () => {
  it("a record of 15 MiB is read", async () => {
    const [row] = await rowsOf(csv(`order_id,name\n1,"${'ab""c'.repeat(3 * 2 ** 20)}"\n`), schema);
    expect(row?.name).toHaveLength(12 * 2 ** 20);
  });

  it.each(["a", '"a\n'])("one past 16 MiB is refused", async (start) => {
    const error = await failureOf(csv(`order_id,name\n1,${start}${"a".repeat(17 * 2 ** 20)}\n`), schema);
    expect(error).toMatchObject({ code: "limit_exceeded", subject: { line: 2 } });
  });

  it("a gzip file that is cut short is refused", async () => {
    expect((await failureOf(file("a.csv.gz", gzipSync(text).subarray(0, -6)), schema)).code).toBe("unreadable_file");
  });
});

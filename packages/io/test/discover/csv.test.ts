import { gzipSync } from "node:zlib";
import { type ColumnType, t } from "@segmentstream/core";
import { describe, expect, it } from "vitest";
import type { FromFilesOptions } from "../../src/files.js";
import { file, folder } from "../files/support.js";
import { discover, discoverAndLoad } from "./support.js";

const csv = (...lines: string[]) => file("a.csv", `${lines.join("\n")}\n`);

type Column = [header: string, cells: string[], type: ColumnType, loaded?: unknown[]];

/** Discovers and loads the columns as one file. Without `loaded`, the cells must come back as they are. */
async function expectColumns(columns: Column[], limit?: number) {
  const cells = (row: number) => columns.map(([, texts]) => `"${texts[row]?.replaceAll('"', '""')}"`).join();
  const path = csv(columns.map(([header]) => header).join(), cells(0), cells(1));
  const found = await discoverAndLoad(path, {}, limit);
  expect(found.schema).toEqual(Object.fromEntries(columns.map(([name, , type]) => [name, type])));
  expect(columns.map(([name]) => [name, found.rows.map((row) => row[name])])).toEqual(
    columns.map(([name, texts, , loaded = texts]) => [name, loaded]),
  );
  return found;
}

describe("a column", () => {
  it("gets a type that holds its values exactly", () =>
    expectColumns([
      ["count", ["-1", "9007199254740993"], t.int64(), [-1n, 9007199254740993n]],
      ["total", ["19.9", "5"], t.decimal(18, 2), ["19.90", "5.00"]],
      ["ratio", ["0.3333333333333333", "1e-7"], t.float64(), [1 / 3, 1e-7]],
      ["paid", ["TRUE", "no"], t.boolean(), [true, false]],
      ["day", ["2024-03-14", "2024-03-02"], t.date()],
      [
        "at",
        ["2024-03-14T10:00:00.123456+01:00", "2024-03-14T00:00:00Z"],
        t.timestamp(),
        ["2024-03-14T09:00:00.123456Z", "2024-03-14T00:00:00.000000Z"],
      ],
      ["lines", ['[{"n":1}]', "[]"], t.array(t.struct({ n: t.int64() })), [[{ n: 1n }], []]],
      ["country", ["NO", "NO"], t.string()],
    ]));

  it("is never a time because an id looks like one", () =>
    expectColumns([
      ["order_id", ["20240314", "20240315"], t.int64(), [20240314n, 20240315n]],
      ["seconds", ["1710406800", "1710406801"], t.int64(), [1710406800n, 1710406801n]],
      ["batch_id", ["2024-03-14", "2024-03-15"], t.string()],
      ["id", ["2024-03-14T09:00:00Z", "2024-03-15T09:00:00Z"], t.string()],
      ["invoice_no", ["2024-01-05", "2024-01-06"], t.string()],
    ]));

  it.each([
    ["in the sample", 1000],
    ["past the sample", 1],
  ])("stays text where a number would change a value %s", (_, limit) =>
    expectColumns(
      [
        ["account", ["120", "007"], t.string()],
        ["user_id", ["1", "01"], t.string()],
        ["section", ["1.5", "01.5"], t.string()],
        ["contact", ["4930123", "+4930123"], t.string()],
        ["serial", ["1", "123456789012345678901234"], t.string()],
        ["item_id", ["1", "1e5"], t.string()],
        ["part_id", ["1", "1.0"], t.string()],
        ["zip", ["10115", "94105"], t.string()],
      ],
      limit,
    ),
  );

  it("is widened for a value past the sample", () =>
    expectColumns(
      [
        ["weight", ["1", "0.125"], t.decimal(18, 3), ["1.000", "0.125"]],
        ["size", ["1", "large"], t.string()],
        ["day", ["2024-03-14", "2024-02-30"], t.string()],
      ],
      1,
    ));

  it("is widened for a value in a later file", async () => {
    const root = folder({ "a.csv": "n,m\n1,1\n", "b.csv": "m;n\n007;1.5\n" });
    const { schema } = await discoverAndLoad(`${root}/*.csv`, {}, 1);
    expect(schema).toEqual({ n: t.decimal(18, 2), m: t.string() });
  });
});

describe("what a file leaves open", () => {
  it.each<[string, RegExp, FromFilesOptions, unknown]>([
    ["03/04/2024", /set dateFormat/, { dateFormat: "%d/%m/%Y" }, "2024-04-03"],
    ["14.03.24", /no century/, { dateFormat: "%d.%m.%y" }, "2024-03-14"],
    ["2024-03-14 10:00", /timezone/, { timezone: "Europe/Berlin" }, "2024-03-14T09:00:00.000000Z"],
    ["1,234", /set decimal or thousands/, { thousands: "," }, 1234n],
  ])("such as %s stays text, until an option settles it", async (text, note, given, value) => {
    const path = csv("name,value", `a,"${text}"`);
    expect(await discoverAndLoad(path)).toMatchObject({ rows: [{ value: text }], notes: expect.stringMatching(note) });
    expect(await discoverAndLoad(path, given)).toMatchObject({
      rows: [{ value }],
      notes: expect.not.stringMatching(note),
    });
  });

  it("such as n/a is null only if nulls says so", async () => {
    const path = csv("name,value", "a,1", "b,n/a");
    expect(await discover(path)).toMatchObject({ schema: { value: t.string() }, notes: [{ column: "value" }] });
    expect((await discover(path, { nulls: ["n/a"] })).schema.value).toEqual(t.int64());
  });

  it("is settled by its other values, which gives options", async () => {
    expect(await discoverAndLoad(csv("day;total", "03.04.2024;1.200", "14.04.2024;1.234,50"))).toMatchObject({
      options: { delimiter: ";", dateFormat: "%d.%m.%Y", decimal: ",", thousands: "." },
      rows: [{ day: "2024-04-03", total: "1200.00" }, { total: "1234.50" }],
    });
  });
});

describe("the header", () => {
  const table = "Order ID,Placed On,Note\n1,2024-03-14,a\n2,2024-03-15,b\n";

  it.each<[string, string | Buffer]>([
    ["a byte-order mark and CRLF", `\ufeff${table.replaceAll("\n", "\r\n")}`],
    ["tabs", table.replaceAll(",", "\t")],
    ["padding", table.replaceAll(",", " | ")],
    ["a title", `Orders, March\n\n${table}`],
    ["a spreadsheet's title", `Orders,,\n,,\n${table}`],
    ["gzip", gzipSync(table)],
  ])("is found with %s", async (_, content) => {
    const { rows } = await discoverAndLoad(file(typeof content === "string" ? "a.csv" : "a.csv.gz", content));
    expect(rows).toEqual([
      { order_id: 1n, placed_on: "2024-03-14", note: "a" },
      { order_id: 2n, placed_on: "2024-03-15", note: "b" },
    ]);
  });

  it("of one column leaves its cells whole", async () => {
    const { rows } = await discoverAndLoad(csv("name", "Smith, John", "Lee, Ann"));
    expect(rows).toEqual([{ name: "Smith, John" }, { name: "Lee, Ann" }]);
  });

  it("gives each column a name that finds it", async () => {
    const { rows } = await discoverAndLoad(csv("Amount (EUR),2024,a b,A_B,%,,x,x", "a,b,c,d,e,f,g,h"));
    expect(rows).toEqual([
      { amount_eur: "a", column_2024: "b", a_b: "c", a_b_2: "d", column_5: "e", column_6: "f", x: "g", x_2: "h" },
    ]);
  });
});

it.each<[string, string | Buffer, string, RegExp]>([
  ["is empty", "", "invalid_file", /no header/],
  ["has a row that is too long", "a,b\n1,2\n3,4\n5,6,7\n", "invalid_file", /line 4/],
  ["is not UTF-8", Buffer.from("a,b\nZoë,1\n", "latin1"), "invalid_encoding", /encoding/],
])("a file that %s is refused", async (_, content, code, message) => {
  await expect(discover(file("a.csv", content))).rejects.toMatchObject({
    code,
    message: expect.stringMatching(message),
  });
});

it("says so where a file may have no header", async () => {
  const { notes } = await discover(file("a.csv", "1,Ann\n2,Bob\n"));
  expect(notes).toEqual([{ message: expect.stringContaining("looks like data") }]);
  expect((await discover(file("a.csv", "country,2023,2024\nDE,1,2\n"))).notes).toEqual([]);
});

it.each([
  ["more", "id,name\n1,Ann,x\n2,Bob,y\n"],
  ["fewer", "id;name;note\n1;Ann\n2;Bob\n"],
])("does not take rows that all have %s cells than the header for one column", (amount, text) =>
  expect(discover(file("a.csv", text))).rejects.toThrow(new RegExp(`line 2: .* has ${amount} cells`)),
);

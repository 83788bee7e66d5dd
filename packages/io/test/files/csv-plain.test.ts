import { type ColumnType, t } from "@segmentstream/core";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { plainText } from "../../src/files/values/plain.js";
import { failureOf, file, folder, rowsOf } from "./support.js";

it("a column of plain values gives what the rules would", async () => {
  const schema: Record<string, ColumnType> = {
    n: t.int64(),
    f: t.float64(),
    money: t.decimal(9, 2),
    part: t.decimal(38, 38),
    b: t.boolean(),
    d: t.date(),
    at: t.timestamp(),
  };
  const options = { timezone: "UTC" };
  const columns = Object.values(schema).map((type) => {
    const texts = fc.stringMatching(new RegExp(`^(?:${plainText(type, options)})$`));
    const real = texts.map((text) => text.replace(/^(\d{4})-\d(\d)-\d(\d)/, (_, y, m, d) => `${y}-0${+m || 1}-1${d}`));
    return fc.sample(real, { seed: 7, numRuns: 500 });
  });
  const lines = columns[0]?.map((_, row) => columns.map((cells) => (row % 9 ? cells[row] : `"${cells[row]}"`)));
  const path = file("a.csv", `${Object.keys(schema)}\n${lines?.join("\n")}`);
  const rows = await rowsOf(path, schema, options);
  expect(rows).toHaveLength(500);
  // With `nulls`, no column is plain.
  expect(rows).toEqual(await rowsOf(path, schema, { ...options, nulls: ["none"] }));
});

describe("one value that DuckDB's cast would misread, below many plain ones", () => {
  const schema = { n: t.int8().notNull(), money: t.decimal(9, 2), at: t.timestamp(), s: t.string() };
  const [header, usual] = ["n,money,at,s\n", "1,2.50,2024-03-14T10:00:00Z,a\n"];
  const above = header + usual.repeat(3000);

  it.each([
    ["n", "1.5,,,a"],
    ["n", '"0x10",,,a'],
    ["n", " 1.5 ,,,a"],
    ["n", "1.5,,,a\r"],
    ["n", "1.5,,,a,,"],
    ["n", "128,,,a"],
    ["n", ",1,,a"],
    ["money", "+1,1.005,,a"],
    ["at", "1,,2024-03-14T10:00:00,a"],
    ["at", "1,,2024-02-30T10:00:00Z,a"],
  ])("is refused in %s of %j", async (column, row) => {
    const error = await failureOf(file("a.csv", `${above}${row}\n${usual}`), schema);
    expect(error).toMatchObject({ code: "invalid_value", subject: { column, line: 3002 } });
  });

  it("is refused after a title, and in a later file", async () => {
    const path = `${folder({ "a.csv": above, "b.csv": `Title\n${above}1.5,,,a` })}/*.csv`;
    expect((await failureOf(path, schema)).subject).toMatchObject({ column: "n", line: 3003 });
  });

  it("is refused where two columns read one header", async () => {
    const error = await failureOf(
      file("a.csv", "x\n1.5\n"),
      { a: t.int8(), b: t.float64() },
      { columns: { a: "x", b: "x" } },
    );
    expect(error.subject).toMatchObject({ column: "a", line: 2 });
  });
});

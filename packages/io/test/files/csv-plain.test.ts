import { type ColumnType, t } from "@segmentstream/core";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { logTo } from "../../src/discover/trial.js";
import { readFiles } from "../../src/files/read-files.js";
import { ReadSession } from "../../src/files/read-session.js";
import { plainText } from "../../src/files/values/plain.js";
import { failureOf, file, folder, rowsOf } from "./support.js";

it("a column of plain values gives what the rules would", async () => {
  const schema: Record<string, ColumnType> = {
    n: t.int64(),
    n8: t.int8(),
    n16: t.int16(),
    n32: t.int32(),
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
    return fc.sample(texts, { seed: 7, numRuns: 500 });
  });
  const lines = columns[0]?.map((_, row) => columns.map((cells) => (row % 9 ? cells[row] : `"${cells[row]}"`)));
  const path = file("a.csv", `${Object.keys(schema)}\n${lines?.join("\n")}`);
  const rows = await rowsOf(path, schema, options);
  expect(rows).toHaveLength(500);
  // With `nulls`, no column is plain.
  expect(rows).toEqual(await rowsOf(path, schema, { ...options, nulls: ["none"] }));
});

const isPlain = (type: ColumnType, text: string) => new RegExp(`^(?:${plainText(type, {})})$`).test(text);

it("a date is plain if the calendar has it", () => {
  const two = (number: number) => String(number).padStart(2, "0");
  for (const year of [1900, 1996, 2000, 2008, 2023, 2024, 2100])
    for (let month = 0; month <= 13; month++)
      for (let day = 0; day <= 32; day++) {
        const text = `${year}-${two(month)}-${two(day)}`;
        expect(isPlain(t.date(), text), text).toBe(new Date(Date.UTC(year, month - 1, day)).toJSON().startsWith(text));
      }
});

it("no integer past its type's range is plain", () => {
  for (const bits of [8, 16, 32, 64] as const)
    for (let past = 2n ** BigInt(bits - 1); past < 10n ** 21n; past += past / 50n)
      expect(isPlain(t[`int${bits}`](), String(past)), String(past)).toBe(false);
});

it("bad values of any kind, in several files, are rejected with their lines before the only load", async () => {
  const bad = ["x,,a", "300,,a", "1,2023-02-29,a", ",,a", "1,,", '"\0\'",,a', "1"];
  const plain = "0,2024-02-29,a\n".repeat(3);
  const text = `n,day,s\n${`${bad.join(`\n${plain}`)}\n+1,14 Mar 2024,""\n127,,b\n`.repeat(50)}`;
  const files = ["a.csv", "b.csv"].map((name) => ({ name, path: file(name, text), size: text.length }));
  const letters: string[] = [];
  const session = new ReadSession(
    {},
    {
      schema: { n: t.int8().notNull(), day: t.date(), s: t.string().notNull() },
      log: logTo(() => {}),
      signal: new AbortController().signal,
      reject: ({ origin, raw }) => letters.push(`${origin}: ${raw}`),
    },
  );
  const loads: unknown[] = [];
  for await (const { data } of readFiles(files, session))
    if ("localSql" in data)
      loads.push(await (await session.engine()).all(`select sum(n)::int as n from (${data.localSql})`));
  await session.close();
  expect(loads).toEqual([[{ n: 100 * 128 }]]);
  const lines = text.split("\n").flatMap((raw, at) => (bad.includes(raw) ? `line ${at + 1}: ${raw}` : []));
  expect(letters).toEqual(files.flatMap(({ name }) => lines.map((line) => `${name}, ${line}`)));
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

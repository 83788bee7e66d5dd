import { join } from "node:path";
import { t } from "@segmentstream/core";
import { expect, it } from "vitest";
import { type FromFilesOptions, fromFiles } from "../../src/files.js";
import { file, folder, parquet, project } from "./support.js";

const WHOLE = "select cast(record as varchar) as text from records";
const shaped = (path: string, options?: FromFilesOptions) =>
  project()((s) => s.schema({ text: t.string() }).shape(WHOLE).load(fromFiles(path, options)));

async function recordsOf(path: string, options?: FromFilesOptions) {
  const source = shaped(path, options);
  await source.run();
  return (await source.rows()).map(({ text }) => JSON.parse(text as string));
}

it("gives a CSV row as an object of header to text", async () => {
  const home = folder({ "a.csv": '\ufeff\n;;\nOrder ID;Total, net;\n007; 1,5 ;\n"";NA;\n', "b.csv": "name\nZoë\n" });
  expect(await recordsOf(join(home, "a.csv"), { delimiter: ";", nulls: ["NA"] })).toEqual([
    { "Order ID": "007", "Total, net": "1,5" },
    { "Order ID": "", "Total, net": null },
  ]);
  expect(await recordsOf(join(folder({ "a.csv": ";;\na;b\n1;\n", "b.csv": "name\nZoë\n" }), "*"))).toEqual([
    { a: "1", b: null },
    { name: "Zoë" },
  ]);
});

it.each([
  ["a title", "Orders\na,b\n1,2\n", "invalid_file"],
  ["a padded title", "Orders,\na,b\n1,2\n", "invalid_file"],
  ["two possible separators", "a;b,c\n1;2,3\n", "invalid_file"],
  ["a repeated header", "a,a\n1,2\n", "ambiguous_column"],
])("does not guess at %s", async (_, text, code) =>
  expect((await shaped(file("a.csv", text)).failure()).code).toBe(code),
);

it("refuses a first row that looks like data, until it is said to be the header", async () => {
  const failure = await shaped(file("a.csv", "1,Ann\n2,Bob\n")).failure();
  expect(failure.subject).toMatchObject({ line: 1, option: "header" });
});

const RECORD = '{"id":9007199254740993,"cost":{"net":1234567890.123456789012}}';
it.each<[string, () => string | Promise<string>, FromFilesOptions?]>([
  ["JSON Lines", () => file("a.jsonl", RECORD)],
  ["an array", () => file("a.json", `[${RECORD}]`)],
  ["a document", () => file("a.json", `{"data":[${RECORD}]}`), { records: "data" }],
  ["Parquet", () => parquet("select 9007199254740993 as id, {net: 1234567890.123456789012} as cost")],
  ["JSON in Parquet", () => parquet(`select 9007199254740993 as id, '{"net":1234567890.123456789012}'::json as cost`)],
])("keeps every digit of %s", async (_, write, options) => {
  const path = await write();
  for (const keepsDeadLetters of [false, true]) {
    const source = project()((s) => {
      const typed = s
        .schema({ id: t.int64(), net: t.decimal(38, 12) })
        .shape("select record->>'id' as id, record->>'$.cost.net' as net from records");
      return (keepsDeadLetters ? typed.deadLetters() : typed).load(fromFiles(path, options));
    });
    await source.run();
    expect(await source.rows()).toEqual([{ id: 9007199254740993n, net: "1234567890.123456789012" }]);
  }
});

it.each(["page", "run"] as const)("keeps records that do not parse as dead letters, in the mode %s", async (mode) => {
  const path = join(folder({ "a.csv": "a,b\n1\n2,3\n", "b.jsonl": '{"a":\n[4]\n{"a":NaN}\n' }), "*");
  const source = project()((s) =>
    s.schema({ text: t.string() }).shape(WHOLE, { mode }).deadLetters().load(fromFiles(path)),
  );
  await source.run();
  expect(await source.rows()).toEqual([{ text: '{"a":"2","b":"3"}' }, { text: "[4]" }]);
  expect((await source.deadLetters()).map(({ raw }) => raw)).toEqual(["1", '{"a":', '{"a":NaN}']);
});

it("shapes only new files", async () => {
  const path = join(folder({ "a.csv": "a\n1\n", "b.csv": "a\n2\n" }), "*");
  const source = project()((s) =>
    s.schema({ text: t.string() }).shape(WHOLE, { mode: "page" }).incremental().load(fromFiles(path)),
  );
  await source.run();
  await source.run();
  expect(await source.rows()).toEqual([{ text: '{"a":"1"}' }, { text: '{"a":"2"}' }]);
});

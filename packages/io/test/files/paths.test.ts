import { readdirSync } from "node:fs";
import { join, relative } from "node:path";
import { t } from "@segmentstream/core";
import { afterEach, expect, it, vi } from "vitest";
import { type FromFilesOptions, fromFiles } from "../../src/files.js";
import { failureOf, file, folder, load, parquet, rowsOf, source } from "./support.js";

const schema = { id: t.int32() };
const ids = async (path: string, options?: FromFilesOptions) =>
  (await rowsOf(path, schema, options)).map(({ id }) => id);
afterEach(() => vi.unstubAllEnvs());

it("reads a glob in order, whatever each file's format and layout", async () => {
  const path = folder({
    "b.csv": "x;ID\na;2\n",
    "a.csv": "id,x\n1,a\n",
    "c/d.json": '{"id":3}',
    "e.tsv": "id\n4",
    ".hidden.csv": "",
  });
  const { rows, logs } = await load(`${relative(process.cwd(), path)}/**/*`, schema);
  expect(rows.map(({ id }) => id)).toEqual([1, 2, 3, 4]);
  expect(logs).toHaveLength(1);
});

it.each(["csv", "jsonl"])("reads 1,100 small %s files, and finds the bad one", async (format) => {
  const content = (id: unknown) => (format === "csv" ? `id\n${id}\n` : `\n{"id":${id}}\n`);
  const files = Object.fromEntries(Array.from({ length: 1100 }, (_, id) => [`${1000 + id}.${format}`, content(id)]));
  expect(await ids(`${folder(files)}/*`)).toEqual(Array.from({ length: 1100 }, (_, id) => id));
  const path = folder({ ...files, [`1777.${format}`]: content(1.5) });
  expect((await failureOf(`${path}/*`, schema)).subject).toMatchObject({ file: join(path, `1777.${format}`), line: 2 });
});

it("keeps the order of files whose layouts alternate", async () => {
  const layouts = [(id: number) => `id,x\n${id},a\n`, (id: number) => `x;id\r\na;${id}\r\n`];
  const expected = Array.from({ length: 60 }, (_, id) => id);
  const files = Object.fromEntries(expected.map((id) => [`${100 + id}.csv`, layouts[id % 2]?.(id) as string]));
  expect(await ids(`${folder(files)}/*`)).toEqual(expected);
  const error = await failureOf(`${folder({ ...files, "141.csv": "x;id\na;1\na;b\n" })}/*`, schema);
  expect(error.subject).toMatchObject({ file: expect.stringMatching(/141.csv$/), line: 3 });
});

it.each(["a[1].csv", "a*.csv", "a?.csv", "a\\[1].csv", "it's {a,b} (1).csv"])("reads %s as itself", async (name) => {
  expect(await ids(join(folder({ [name]: "id\n1\n", "a1.csv": "id\n2\n" }), name))).toEqual([1]);
});

it("takes brackets in an existing folder, in a match, and parentheses, as themselves", async () => {
  const path = folder({ "x [1]/a[1] (2).csv": "id\n1\n", "x [1]/a1 (2).csv": "id\n2\n", "x 1/a (2).csv": "id\n3\n" });
  expect(await ids(`${path}/x [1]/* (2).csv`)).toEqual([2, 1]);
});

it("does not let a folder named id=9 overwrite the column", async () => {
  const path = folder({ "id=9/a.csv": "id\n1\n", "id=9/b.jsonl": '{"id":2}' });
  await parquet("select 3 as id", join(path, "id=9/c.parquet"));
  expect(await ids(`${path}/*/*`)).toEqual([1, 2, 3]);
});

it("refuses a glob that matches nothing, unless allowEmpty", async () => {
  const pattern = `${folder()}/absent/*.csv`;
  expect(await failureOf(pattern, schema)).toMatchObject({ code: "file_not_found", subject: { option: "allowEmpty" } });
  expect(await ids(pattern, { allowEmpty: true })).toEqual([]);
});

it("explains a misspelt file, a folder and an unknown extension", async () => {
  const path = folder({ "orders.dat": "id\n1\n" });
  expect((await failureOf(`${path}/order.dat`, schema)).message).toContain('Did you mean "orders.dat"?');
  expect((await failureOf(path, schema)).message).toContain("a folder");
  expect((await failureOf(`${path}/orders.dat`, schema)).subject.option).toBe("format");
  expect(await ids(`${path}/orders.dat`, { format: "csv" })).toEqual([1]);
});

it("never reads the warehouse's own file", async () => {
  const path = folder();
  const run = source(`${path}/*.duckdb`, schema, { format: "csv" }, join(path, "w.duckdb")).run({ stateDir: folder() });
  await expect(run).rejects.toThrow("the warehouse itself");
});

it("leaves no scratch copies, after success or failure", async () => {
  const scratch = folder();
  vi.stubEnv("TMPDIR", scratch);
  await ids(file("a.csv", "\ufeffid\n1\n"));
  await failureOf(file("a.csv", "\ufeffid\nx\n"), schema);
  expect(readdirSync(scratch)).toEqual([]);
});

it("describes itself without touching a file", () => {
  expect(fromFiles("absent/*.csv", { decimal: ",", timezone: undefined }).describe()).toEqual({
    kind: "files",
    path: "absent/*.csv",
    decimal: ",",
  });
});

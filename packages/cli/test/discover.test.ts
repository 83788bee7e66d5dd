import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { Project, REPOSITORY, STACK_FRAME } from "./support/project.js";

const project = new Project();
afterAll(() => project.remove());

project.write("package.json", '{ "type": "module" }');
project.write(
  "data/Orders 2024.csv",
  'Order ID;Branch;Total (EUR);Placed;"say ""hi""\n*/ `x`\u2028"\n20240314;007;1.234,50;03.04.2024;a\n2;120;5;14.04.2024;b\n',
);
project.write(
  "data/visits.jsonl",
  '{"id":"2024-03-14T09:00:00Z","n":9007199254740993,"cart":{"lines":[{"sku":"01","price":19.90}],"a \\"b\\"\\n":null}}\n',
);

const porting = (totals: string, big: string) => `
import { pipeline, t } from "@segmentstream/core";
import { fromFiles } from "@segmentstream/io/files";

export default pipeline()
  .source("totals", (s) => s\n${totals}\n.load(fromFiles("data/totals.csv")))
  .model("big", (m) => m.from("totals")\n${big}\n.sql("select branch, total * 2 as twice from totals"))
  .task("chore", (k) => k.run(() => 1));
`;
project.write("data/totals.csv", "Branch,Total\n007,1.50\n");
project.write("pipeline.ts", porting(".schema({})", ".schema({})"));

async function printed(...args: string[]): Promise<string> {
  const { code, stdout, stderr } = await project.run(["discover", ...args]);
  expect([code, stderr]).toEqual([0, ""]);
  return stdout;
}

async function loaded(file: string, code: string, table: string) {
  project.write(file, code);
  await project.json(["run", "--all", "--file", file]);
  return project.json(["query", "--file", file, `select * from ${table}`]);
}

test("what it prints for a file or an asset loads, and compiles", async () => {
  expect(await loaded("orders.ts", await printed("data/Orders 2024.csv"), "bronze.orders_2024")).toEqual([
    { order_id: "20240314", branch: "007", total_eur: "1234.50", placed: "2024-04-03", say_hi_x: "a" },
    { order_id: "2", branch: "120", total_eur: "5.00", placed: "2024-04-14", say_hi_x: "b" },
  ]);
  expect(await loaded("visits.ts", await printed("data/vis*.jsonl"), "bronze.vis")).toEqual([
    {
      id: "2024-03-14T09:00:00Z",
      n: "9007199254740993",
      cart: { lines: [{ sku: "01", price: 19.9 }], 'a "b"\n': null },
    },
  ]);
  const ported = porting(await printed("--asset", "totals"), await printed("--asset", "big"));
  expect(await loaded("ported.ts", ported, "silver.big")).toEqual([{ branch: "007", twice: "3.00" }]);

  const compilerOptions = { module: "NodeNext", strict: true, skipLibCheck: true, noEmit: true, types: [] };
  project.write("tsconfig.json", JSON.stringify({ compilerOptions, files: ["orders.ts", "visits.ts", "ported.ts"] }));
  const tsc = join(REPOSITORY, "node_modules/typescript/bin/tsc");
  expect(spawnSync(process.execPath, [tsc, "-p", project.folder], { encoding: "utf8" })).toMatchObject({
    stdout: "",
    status: 0,
  });
}, 120_000);

test("a flag settles what a comment asks for, and is printed as an option", async () => {
  project.write("times.csv", "name,at\na,2024-03-14 10:00\n");
  expect(await printed("times.csv")).toMatch(/\/\/ .*set timezone.*\n +at: t\.string\(\),/);
  expect(await project.json(["discover", "times.csv", "--timezone", "Europe/Berlin"])).toMatchObject({
    name: "times",
    schema: { at: { kind: "timestamp" } },
    notes: [],
    code: expect.stringContaining('fromFiles("times.csv", { timezone: "Europe/Berlin" })'),
  });
});

test("a file that is not UTF-8 is refused with the command that goes on", async () => {
  writeFileSync(join(project.folder, "my bank.csv"), Buffer.from("name,n\nZoë,1\n", "latin1"));
  const { stderr } = await project.run(["discover", "my bank.csv"]);
  expect(stderr).toContain("run: npx segmentstream discover 'my bank.csv' --encoding windows-1252");
  expect(await printed("my bank.csv", "--encoding", "windows-1252")).toContain('{ encoding: "windows-1252" }');
});

test.each([
  [[], 2, "Give a PATH"],
  [["data/totals.csv", "--asset", "big"], 2, "mix"],
  [["data/totals.csv", "--decimal", "x"], 2, "decimal"],
  [["--asset", "bug"], 2, '"big"'],
  [["--asset", "chore"], 2, "has no schema"],
  [["data/none.csv"], 1, "none.csv"],
])("discover %j exits %i, and says why", async (args, code, hint) => {
  const ending = await project.run(["discover", ...args]);
  expect(ending).toMatchObject({ code, stdout: "", stderr: expect.stringContaining(hint) });
  expect(ending.stderr).not.toMatch(STACK_FRAME);
});

import { join } from "node:path";
import { expect, test } from "vitest";
import { REPOSITORY, Scratch } from "./support/scratch.js";

const SHARED = 'test("t", ({ skip }) => skip("../shared/data is absent"));';

test.each([
  ["a missing server", 1, 'test("t", ({ skip }) => skip("no Postgres"));', {}],
  ["no reason", 1, 'describe.skip("d", () => test("t", () => {}));', {}],
  ["data that should be there", 1, SHARED, { "../shared/design.md": "" }],
  ["data that CI cannot install", 0, SHARED, {}],
])("a skip for %s exits %i", async (_, exit, code, files) => {
  const scratch = new Scratch({ "a.test.js": code, ...files });
  const reporter = `--reporter=${join(REPOSITORY, "scripts/forbid-skips.js")}`;
  const ending = await scratch.node("node_modules/vitest/vitest.mjs", "run", "--globals", reporter);
  expect(ending.code).toBe(exit);
  expect(ending.stderr.includes("No test may skip here, but a.test.js >")).toBe(exit === 1);
});

test("only the DuckLake tests may skip, and only for their extension", async () => {
  const suite = (name: string, note = "DuckDB's ducklake extension is not installed") =>
    `describe("${name}", () => test("t", ({ skip }) => skip("${note}")));`;
  const scratch = new Scratch({
    "packages/io/test/duckdb/to-duckdb.test.ts":
      suite("in ducklake") + suite("in ducklake", "slow") + suite("in duckdb"),
    "a.test.js": suite("in ducklake"),
  });
  const reporter = `--reporter=${join(REPOSITORY, "scripts/forbid-skips.js")}`;
  const { stderr } = await scratch.node("node_modules/vitest/vitest.mjs", "run", "--globals", reporter);
  expect(stderr.match(/(?<=but |\.ts > )(?:a\.test\.js|in .*: \w+)/g)?.sort()).toEqual([
    "a.test.js",
    "in duckdb > t did: DuckDB",
    "in ducklake > t did: slow",
  ]);
});

import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "tsup";
import { expect, test } from "vitest";
import { packageBuild } from "../../tsup.base.js";
import { assembleStarter } from "../building/starter.js";
import { type Files, REPOSITORY, Scratch } from "./support/scratch.js";

const library = (name: string, code: string): Files => ({
  [`node_modules/${name}/package.json`]: { name, version: "1.2.3", type: "module", sideEffects: false },
  [`node_modules/${name}/index.js`]: code,
  [`node_modules/${name}/LICENSE.md`]: `The licence of ${name}.`,
});

async function noticesOf(files: Files): Promise<string> {
  const { root } = new Scratch({
    "index.ts": 'export { a } from "@some/outer";',
    ...library("@some/outer", 'import { b } from "inner"; export const a = () => b(); export { c } from "shaken";'),
    ...library("inner", "export const b = () => 1;"),
    ...library("shaken", "export const c = () => 2;"),
  }).write(files);
  const place = { entry: { index: join(root, "index.ts") }, outDir: join(root, "dist") };
  await build({ ...packageBuild([], ["@some/outer"]), ...place, config: false, dts: false, silent: true });
  return readFileSync(join(root, "dist/THIRD-PARTY-NOTICES.txt"), "utf8");
}

test("the notices are those of the libraries whose code is in the bundle", async () => {
  const notices = await noticesOf({ "node_modules/inner/NOTICE": "A further notice." });
  expect(notices).toContain("@some/outer 1.2.3\n\nThe licence of @some/outer.");
  expect(notices).toContain("inner 1.2.3\n\nThe licence of inner.\n\nA further notice.");
  expect(notices).not.toContain("shaken");
});

test("a library with no licence cannot be bundled", async () => {
  await expect(noticesOf({ "node_modules/inner/LICENSE.md": null })).rejects.toThrow("inner has no licence file");
});

test("what running the example leaves behind stays out of the starter", () => {
  const left = [".env", ".segmentstream/runs/1.jsonl", "shop.duckdb", "node_modules/a/index.js"];
  const { root } = new Scratch({
    ".gitignore": readFileSync(join(REPOSITORY, ".gitignore"), "utf8"),
    "docs/page.md": "",
    "packages/cli/starter/gitignore": "",
    ...Object.fromEntries(["pipeline.ts", ...left].map((name) => [`examples/commerce/${name}`, ""])),
  });
  assembleStarter(root, join(root, "out"));
  expect(readdirSync(join(root, "out")).sort()).toEqual(["docs", "gitignore", "pipeline.ts"]);
});

test("npx in a clone that is not built says so, and works once it is", () => {
  const copied = ["package.json", "scripts/build.js", "packages/cli/bin/segmentstream.js"];
  const clone = new Scratch(
    Object.fromEntries(copied.map((path) => [path, readFileSync(join(REPOSITORY, path), "utf8")])),
  );
  const args = ["--offline", "--cache", join(clone.root, "../cache"), "segmentstream"];
  const npx = () => spawnSync("npx", args, { cwd: clone.root, encoding: "utf8" });
  expect(npx()).toMatchObject({ status: 1, stderr: expect.stringContaining("run npm start") });
  clone.write({ "packages/cli/dist/main.js": 'export const main = () => console.log("built");' });
  expect(npx()).toMatchObject({ status: 0, stdout: "built\n" });
});

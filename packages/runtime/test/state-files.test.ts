import { mkdtempSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { makeStateFolder, readStateFile, writeStateFile } from "../src/internal/state-files.js";

const folder = mkdtempSync(join(tmpdir(), "state-files-"));
afterAll(() => rmSync(folder, { recursive: true }));

test("a state file is replaced whole, in a folder made for it", () => {
  const file = join(folder, "new", "deeper", "state.json");
  expect(readStateFile(file, 1)).toBeUndefined();
  writeStateFile(folder, file, 1, { long: "x".repeat(100) });
  writeStateFile(folder, file, 1, { short: 1 });
  expect(readStateFile(file, 2)).toEqual({ short: 1 });
  expect(readdirSync(dirname(file))).toEqual(["state.json"]);
  if (process.platform !== "win32") expect(statSync(file).mode & 0o777).toBe(0o600);
});

test.each(["a/b", "b", "./c/d/", "e/../f/g"])("the relative folder %s is made", (relative) => {
  const before = process.cwd();
  process.chdir(folder);
  onTestFinished(() => process.chdir(before));
  makeStateFolder("state", relative, { durable: true });
  expect(statSync(join(folder, relative)).isDirectory()).toBe(true);
});

test("a state file of a later format is refused", () => {
  const file = join(folder, "later.json");
  writeStateFile(folder, file, 2, {});
  expect(() => readStateFile(file, 1)).toThrow(expect.objectContaining({ code: "newer_format", subject: { file } }));
});

test.each(["", "{", "null", "[]", "{}", '{"format":"1"}'])("a damaged state file is not taken for none: %j", (text) => {
  const file = join(folder, "damaged.json");
  writeFileSync(file, text);
  expect(() => readStateFile(file, 1)).toThrow();
});

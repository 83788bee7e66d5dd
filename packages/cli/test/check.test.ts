import { readFileSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { Project } from "./support/project.js";

const project = new Project();
const STRICT = { env: { STRICT: "1" } };
beforeAll(() => {
  project.write(
    "pipeline.ts",
    `import { pipeline, t } from "@segmentstream/core";
     const rows = Array.from({ length: 8 }, (_, id) => ({ id, status: id > 0 ? "lost" : "paid" }));
     export default pipeline("shop")
       .source("orders", (s) => s.schema({ id: t.int64(), status: t.string() }).rows(() => rows))
       .check("one", (c) => c.on("orders").unique("id"))
       .check("known", (c) => c.on("orders").accepted("status", process.env.STRICT ? ["paid"] : ["paid", "lost"]));`,
  );
  return project.json(["run", "--all"]);
});
afterAll(() => project.remove());

test("check exits 0 when every check passes, and 1 with every failing row when one does not", async () => {
  expect(await project.json(["check"])).toMatchObject({ status: "passed", checks: { length: 2 } });
  const { code, stdout } = await project.run(["check", "--select", "orders", "--show-rows"], STRICT);
  expect(code).toBe(1);
  expect(stdout).toContain('Check "known" failed: 7 rows with a value that is not accepted');
  expect(stdout.match(/^ ?\d {2}lost$/gm)).toHaveLength(7);
});

test("check saves the failing rows to a new file, and replaces none", async () => {
  expect((await project.run(["check", "--save-rows", "bad.jsonl"], STRICT)).code).toBe(1);
  expect((await project.run(["check", "--save-rows", "bad.jsonl"])).code).toBe(2);
  const lines = readFileSync(project.path("bad.jsonl"), "utf8").trim().split("\n");
  expect(lines).toHaveLength(7);
  expect(lines).toContain('{"check":"known","asset":"orders","day":null,"row":{"id":"1","status":"lost"}}');
});

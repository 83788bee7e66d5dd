import { existsSync, readFileSync } from "node:fs";
import { afterAll, expect, test, vi } from "vitest";
import { isRunning, script } from "../../io/test/singer/support.js";
import { Project } from "./support/project.js";

const project = new Project();
afterAll(() => project.remove());

project.write(".env", "SEGMENTSTREAM_SHOP_TOKEN=from-the-env-file\n");
project.write(
  "pipeline.ts",
  `import { pipeline, t } from "@segmentstream/core";
  import { fromSinger, secret, toSinger } from "@segmentstream/io/singer";
  console.log("not a message");
  const stdout = '{"type":"RECORD","stream":"a","record":{"id":9007199254740993}}';
  const config = { stdout, token: secret("token"), report: "report.json", hang: Boolean(process.env.HANG) };
  export default pipeline("shop")
    .source("orders", (s) => s.schema({ id: t.int64() }).load(fromSinger(${JSON.stringify(script("tap.mjs"))}, { key: "shop", config })))
    .export("out", (e) => e.from("orders").write(toSinger()));`,
);

test("kill -9 leaves neither the tap nor its config", async () => {
  const { child } = project.start(["run", "--all"], { env: { HANG: "1" } });
  const { pids, args } = await vi.waitFor(() => JSON.parse(readFileSync(project.path("report.json"), "utf8")), 30_000);
  expect(readFileSync(args[1], "utf8")).toContain("from-the-env-file");
  child.kill("SIGKILL");
  await vi.waitFor(() => expect([...pids.map(isRunning), existsSync(args[1])]).toEqual([false, false, false]), 10_000);
});

test("stdout holds the messages and nothing else, or with --json one value and no messages", async () => {
  const { code, stdout, stderr } = await project.run(["run", "--all"]);
  const types = stdout
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line).type);
  expect([code, types]).toEqual([0, ["SCHEMA", "RECORD", "STATE"]]);
  expect(stdout).toContain('{"id":9007199254740993}');
  expect(stderr).toContain("2 succeeded");

  const refused = await project.run(["run", "--select", "out", "--json"]);
  expect([refused.code, JSON.parse(refused.stdout).steps[0].error.code]).toEqual([1, "stdout_taken"]);
});

import { existsSync, readdirSync, readFileSync } from "node:fs";
import { afterEach, expect, it } from "vitest";
import { Project } from "./support/project.js";

const PIPELINE = `
import { pipeline, t } from "@segmentstream/core";
import { toFiles } from "@segmentstream/io/files";

export default pipeline("shop")
  .params({ lowest: t.int32().notNull() })
  .model("rows", (m) => m
    .schema({ key: t.int64(), id: t.int64() })
    .sql("select $lowest + range % 3 as key, range as id from range(3000)"))
  .export("out", (e) => e.from("rows").write(toFiles("out/{key}.csv")));
`;

/** Kills its own process just before the export's nth change to a name. */
const KILLER = `
const fs = require("node:fs");
let left = Number(process.env.KILL_AT);
for (const name of ["renameSync", "rmSync"]) {
  const change = fs[name];
  fs[name] = (path, ...rest) => {
    if (String(path).includes("/out/") && --left === 0) process.kill(process.pid, "SIGKILL");
    return change(path, ...rest);
  };
}
require("node:module").syncBuiltinESMExports();
`;

let project: Project;
afterEach(() => project.remove());

it("leaves only whole files after kill -9 at any point of a commit, and the next run tidies up", async () => {
  project = new Project();
  project.write("pipeline.ts", PIPELINE);
  project.write("killer.cjs", KILLER);
  project.write("out/theirs.txt", "theirs");
  const run = (lowest: number, env = {}) => project.run(["run", "--all", "--param", `lowest=${lowest}`], { env });
  const listed = () => readdirSync(project.path("out")).sort();
  const tidy = [".segmentstream-exports", "0.csv", "1.csv", "2.csv", "theirs.txt"];

  expect(await run(0)).toMatchObject({ code: 0 });
  let kills = 0;
  for (; ; kills++) {
    const killing = { NODE_OPTIONS: `--require ${JSON.stringify(project.path("killer.cjs"))}`, KILL_AT: kills + 1 };
    if ((await run(1, killing)).code !== null) break;
    for (const name of listed().filter((each) => each.endsWith(".csv")))
      expect(readFileSync(project.path(`out/${name}`), "utf8")).toMatch(/^key,id\n(\d,\d+\n){1000}$/);
    expect(existsSync(project.path("out/1.csv"))).toBe(true);
    expect((await run(0)).code).toBe(0);
    expect(listed()).toEqual(tidy);
  }
  // One removal, the inventory, three files, and what is left in the staging folder and its lock.
  expect(kills).toBe(7);
  expect(listed()).toEqual([".segmentstream-exports", "1.csv", "2.csv", "3.csv", "theirs.txt"]);
}, 180_000);

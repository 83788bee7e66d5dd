import { spawnSync } from "node:child_process";
import { mkdirSync, readdirSync, utimesSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { COMMAND, Project } from "./support/project.js";

// Moments too brief for the short form of crashes.test.ts to hit.

const PIPELINE = `
import { pipeline, t } from "@segmentstream/core";
import { makeTemporaryFolder } from "@segmentstream/warehouse/internal";

export default pipeline("p")
  .source("visits", (s) => s.schema({ n: t.int32() }).append().rows(() => [{ n: 1 }]))
  .task("hang", (k) => k.run(() => new Promise(() => setInterval(console.error, 10, makeTemporaryFolder(), "hanging"))))
  .task("nothing", (k) => k.run(() => {}));
`;

function setUp(): Project {
  const project = new Project();
  onTestFinished(() => project.remove());
  project.write("pipeline.ts", PIPELINE);
  return project;
}

const visit = ["run", "-s", "visits"];

/** The code of the error with which a run ends when no file can have more than so many blocks of 512 bytes. */
function onFullDisk(project: Project, blocks: number): string {
  const limited = ["-c", `ulimit -f ${blocks} && exec "$@"`, "sh", process.execPath, COMMAND, ...visit, "--json"];
  return JSON.parse(spawnSync("sh", limited, { cwd: project.folder, encoding: "utf8" }).stdout).error.code;
}

test("a disk that fills in the first moments of a run leaves nothing in the next one's way", async () => {
  const project = setUp();
  await project.json(["validate"]);
  // In the run's first event, and then in each of the three headers of a new database.
  const codes = [0, 4, 12, 20].map((blocks) => onFullDisk(project, blocks));
  expect(codes).toEqual(["state_unwritable", "warehouse_failed", "warehouse_failed", "warehouse_failed"]);
  project.write(".segmentstream/.warehouse.duckdb.new-of-a-killed-run", "");
  await project.json(visit);
  expect(readdirSync(project.path(".segmentstream")).sort()).toEqual(["runs", "warehouse.duckdb"]);
});

test("a run that died while it let a reader in keeps nobody out, and a live one does", async () => {
  const project = setUp();
  const note = ".segmentstream/.warehouse.duckdb.reserved";
  async function codeAfter(text: string) {
    project.write(note, text);
    const lately = new Date(Date.now() - 1500);
    utimesSync(project.path(note), lately, lately);
    return (await project.run([...visit, "--wait", "0s"])).code;
  }
  expect([await codeAfter(`${2 ** 30} a run`), await codeAfter(""), await codeAfter(`${process.pid} a run`)]).toEqual([
    0, 0, 1,
  ]);
});

test("the next run removes the temporary folders of a killed one, and no others", async () => {
  const project = setUp();
  const env = { TMPDIR: project.path("temp") };
  mkdirSync(project.path("temp/segmentstream-theirs"), { recursive: true });
  const ours = () => readdirSync(env.TMPDIR).filter((name) => name.startsWith("segmentstream-"));
  const { child, says, ended } = project.start(["run", "-s", "hang"], { env });
  await says("hanging");
  await project.json(["run", "-s", "nothing", "--state-dir", "other"], { env });
  expect(ours()).toHaveLength(2);
  child.kill("SIGKILL");
  await ended;
  await project.json(["run", "-s", "nothing"], { env });
  expect(ours()).toEqual(["segmentstream-theirs"]);
});

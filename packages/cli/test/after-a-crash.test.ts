import { spawnSync } from "node:child_process";
import { mkdirSync, readdirSync, statSync } from "node:fs";
import { lockFile } from "@segmentstream/runtime/internal/state-files";
import { expect, onTestFinished } from "vitest";
import { postgresTest } from "../../warehouse/test/postgres/server.js";
import { COMMAND, Project } from "./support/project.js";

// Faults that the short form of crashes.test.ts would seldom hit, or cannot cause.

const test = postgresTest();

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
  expect(readdirSync(project.path(".segmentstream")).sort()).toEqual([
    ".gitignore",
    "monitor",
    "runs",
    "unsettled",
    "warehouse.duckdb",
  ]);
});

test("a run that died while it let a reader in keeps nobody out, and a live one does", async () => {
  const project = setUp();
  const note = ".segmentstream/.warehouse.duckdb.reserved";
  const code = async () => (await project.run([...visit, "--wait", "0s"])).code;
  // Its process id is another's by now.
  project.write(note, `${process.pid} a run`);
  expect(await code()).toBe(0);
  onTestFinished(lockFile(project.path(note))?.release as () => void);
  expect(await code()).toBe(1);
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

test("a Postgres whose disk fills keeps the old rows and no scratch table, and a rerun goes through", async ({
  database,
  skip,
}) => {
  skip(spawnSync("prlimit", ["--version"]).status !== 0, "prlimit, of util-linux, is not installed");
  const project = setUp();
  project.write(
    "pipeline.ts",
    `import { pipeline, sql, t } from "@segmentstream/core";
    import { postgres } from "@segmentstream/warehouse/postgres";
    const wide = \`select repeat('x', 1000) as text from generate_series(1, \${process.env.ROWS})\`;
    const schema = { text: t.string() };
    export default pipeline("p")
      .warehouse(postgres("${database.url}"))
      .model("replaced", (m) => m.schema(schema).sql(wide))
      .model("appended", (m) => m.schema(schema).append().sql(wide))
      .model("kept", (m) => m.schema(schema).query(async (db, { scratch }) => {
        const rows = await scratch(db.selectFrom(sql.raw(\`(\${wide})\`).as("wide")).selectAll());
        return db.selectFrom(rows).selectAll();
      }));`,
  );
  const [server] = await database.sql("select split_part(pg_read_file('postmaster.pid'), E'\\n', 1) as pid");
  const { uid, gid } = statSync(`/proc/${server?.pid}`);
  function limitFiles(bytes: number | "unlimited"): void {
    expect(spawnSync("prlimit", [`--pid=${server?.pid}`, `--fsize=${bytes}:`], { uid, gid }).status).toBe(0);
  }
  const counts = async () => {
    const tables = ["silver.replaced", "silver.appended", "silver.kept", "pg_tables where tablename ~ '^_ss_'"];
    const [row] = await database.sql(`select array[${tables.map((name) => `(select count(*)::int from ${name})`)}]`);
    return row?.array;
  };

  await project.json(["run", "--all"], { env: { ROWS: "1" } });
  // Room for a segment of its log, without which it would stop.
  limitFiles(16 * 2 ** 20);
  const { stdout } = await project.run(["run", "--all", "--json"], { env: { ROWS: "16000" } });
  limitFiles("unlimited");
  const full = { error: { code: "warehouse_failed", remedy: expect.stringContaining("free disk") } };
  expect(JSON.parse(stdout).steps).toMatchObject([full, full, full]);
  expect(await counts()).toEqual([1, 1, 1, 0]);
  await project.json(["run", "--all"], { env: { ROWS: "16000" } });
  expect(await counts()).toEqual([16_000, 16_001, 16_000, 0]);
});

import { existsSync, readdirSync } from "node:fs";
import { afterAll, describe, expect, test } from "vitest";
import manifest from "../package.json" with { type: "json" };
import { fixture, Project, STACK_FRAME } from "./support/project.js";

const shop = new Project(fixture("shop"));
afterAll(() => shop.remove());

const IMPORT = 'import { pipeline, t } from "@segmentstream/core";\n';

describe("arguments", () => {
  test("--help lists the commands, and a command's help its options", async () => {
    const help = await shop.run(["--help"]);
    expect(help.code).toBe(0);
    for (const name of ["validate", "describe", "plan", "run", "query", "runs"])
      expect(help.stdout).toContain(`\n  ${name} `);
    expect((await shop.json(["run", "--help"])).help).toMatch(/--select.*--file/s);
  });

  test("--version is the package's", async () => {
    expect(await shop.run(["--version"])).toEqual({ code: 0, stdout: `${manifest.version}\n`, stderr: "" });
    expect(await shop.json(["--version"])).toEqual({ version: manifest.version });
  });

  test.each([
    [[], "Name one of these commands"],
    [["valdate"], "did you mean validate"],
    [["run"], "Nothing is selected"],
    [["run", "nightly", "--all"], "exclude each other"],
    [["run", "--selct", "orders"], "did you mean --select"],
    [["run", "--select", ","], "at least one"],
    [["run", "--select", "order"], 'Did you mean "orders"?'],
    [["plan", "nighty"], 'Did you mean "nightly"?'],
    [["run", "--all", "--wait", "5"], '"30s"'],
    [["run", "--all", "--concurrency", "0"], "whole number"],
    [["run", "--all", "--yes"], "--yes needs --full-refresh"],
    [["run", "--all", "--chaos", "--lost-after", "5s"], "--lost-after needs --temporal"],
    [["run", "--all", "--detach"], "--detach needs --temporal"],
    [["run", "--all", "--lost-after", "5s"], "--lost-after needs --temporal"],
    [["serve", "--flush-age", "5s"], "--flush-age needs --collector-port"],
    [["serve", "--once", "--watch"], "cannot be used with"],
    [["worker", "--param", "a=b"], "each run brings its own"],
    [["query"], "Missing required argument"],
    [["runs", "show", "1999"], 'no run "1999"'],
    [["validate", "--file", "nowhere.ts"], "There is no file"],
  ])("%j is exit 2, with one JSON value", async (args, message) => {
    const { code, stdout, stderr } = await shop.run([...args, "--json"]);
    expect(code).toBe(2);
    expect(JSON.parse(stdout).error.message).toContain(message);
    expect(stderr).toContain(message);
    expect(stderr).not.toMatch(STACK_FRAME);
  });
});

describe("inspecting", () => {
  test("validate, describe and plan run no asset and write no state", async () => {
    const env = { FAULT: "exit" };
    expect((await shop.run(["validate"], { env })).stdout).toBe(
      'Pipeline "shop" is valid: 3 assets, 1 check, 1 job.\n',
    );
    expect((await shop.run(["describe"], { env })).stdout).toMatch(/model spending\n.*gold\.spending.*job nightly/s);
    expect((await shop.run(["plan", "nightly"], { env })).stdout).toMatch(/3\. model spending.*sum\(cents\)/s);
    expect(await shop.json(["validate"], { env })).toEqual([]);
    expect(await shop.json(["describe"], { env })).toMatchObject({ name: "shop", jobs: [{ name: "nightly" }] });
    expect(existsSync(shop.path(".segmentstream"))).toBe(false);
  });

  test.each([
    ["--all", "customers orders spending"],
    ["--select orders,customers", "customers orders"],
    ["--select orders --select spending", "orders spending"],
    ["--select spending --with-upstream", "customers orders spending"],
    ["--select orders --with-downstream", "orders spending"],
  ])("plan %s takes %s", async (args, assets) => {
    const { steps } = await shop.json(["plan", ...args.split(" ")]);
    expect(steps.map((step: { asset: string }) => step.asset)).toEqual(assets.split(" "));
  });

  test("describe shows a job's labels, and the schedules of the state folder that it is given", async () => {
    shop.write(
      "scheduled.ts",
      `${IMPORT}export default pipeline().task("train", (k) => k.run(() => {}))
        .job("heavy", (j) => j.select("train").labels("gpu")).schedule("often", (s) => s.job("heavy").every("1h"));`,
    );
    const place = ["--file", "scheduled.ts", "--state-dir", "paused"];
    await shop.json(["schedules", "pause", "often", ...place]);
    expect((await shop.run(["describe", ...place])).stdout).toMatch(/labels +gpu\n.*next +paused/s);
  });

  test("an invalid pipeline is exit 2, with every problem", async () => {
    shop.write(
      "invalid.ts",
      `${IMPORT}export default pipeline("bad")
        .source("orders", (s) => s.schema({ id: t.int32() }).rows(() => []))
        .model("copy", (m) => m.from("order").schema({ id: t.int32() }).sql("select 1 as id"))
        .job("nightly", (j) => j.select("nothing"));`,
    );
    const validated = await shop.run(["validate", "--file", "invalid.ts"]);
    expect(validated.code).toBe(2);
    expect(validated.stdout).toMatch(/has 2 problems.*Did you mean "orders"\?.*"nothing"/s);
    const ran = await shop.run(["run", "--all", "--json", "--file", "invalid.ts"]);
    expect(ran.code).toBe(2);
    expect(JSON.parse(ran.stdout).error.problems).toHaveLength(2);
  });
});

describe("loading", () => {
  test.each([
    ["syntax.ts", "\nconst = 1;", /Unexpected token.*syntax\.ts:2/],
    ["throws.ts", 'type A = 1;\n\nthrow new Error("no settings");', /no settings\n {2}Thrown in throws\.ts:3/],
    ["imports.ts", 'import "not-installed";', /not-installed.*\n.*npm install/s],
    ["named.ts", `${IMPORT}export const shop = pipeline();`, /export default shop;/],
  ])("%s does not load: exit 2", async (file, text, message) => {
    shop.write(file, text);
    const { code, stderr } = await shop.run(["validate", "--file", file]);
    expect(code).toBe(2);
    expect(stderr).toMatch(message);
    expect(stderr).not.toMatch(STACK_FRAME);
  });

  test("a file that awaits for ever does not end in silence", async () => {
    shop.write("waits.ts", "await new Promise(() => {}); export default 1;");
    const { code, stderr } = await shop.run(["validate", "--file", "waits.ts"]);
    expect(code).toBe(1);
    expect(stderr).toContain("never settle");
  });

  test("the .env beside the file is loaded, and the real environment wins", async () => {
    shop.write("env/pipeline.mjs", `${IMPORT}export default pipeline(process.env.FIRST + "_" + process.env.SECOND);`);
    shop.write("env/.env", '\ufeffFIRST="file"\r\nSECOND=file\r\n');
    expect((await shop.json(["describe", "--file", "env"], { env: { SECOND: "real" } })).name).toBe("file_real");
  });

  test("the code's paths start at its file, and a flag's at the shell's folder", async () => {
    shop.write("elsewhere/note.txt", "");
    const place = ["--file", "../pipeline.ts", "--state-dir", "state"];
    const launch = { cwd: shop.path("elsewhere"), env: { SEGMENTSTREAM_STATE_DIR: "beaten" } };
    await shop.json(["run", "--select", "customers", ...place], launch);
    expect(readdirSync(shop.path("elsewhere/state"))).toContain("warehouse.duckdb");
    expect(await shop.json(["runs", ...place], launch)).toHaveLength(1);
    expect(await shop.json(["query", "from bronze.customers", ...place], launch)).toHaveLength(2);
  });

  test("a second start transforms nothing, and the packages never are", async () => {
    await shop.json(["validate"]);
    const { stderr } = await shop.run(["validate"], { env: { JITI_DEBUG: "1", NO_COLOR: "1" } });
    expect(stderr).toMatch(/\[hit\].*pipeline\.ts/);
    expect(stderr).toMatch(/\[native\].*core.dist.index\.js/);
    expect(stderr).not.toMatch(/\[miss\]|\[fallback\]/);
  });
});

import { execFileSync } from "node:child_process";
import { buildSync } from "esbuild";
import { expect, onTestFinished, test } from "vitest";
import { Project } from "./support/project.js";

const shop = (price: number, comment = "") => `import { pipeline, t } from "@segmentstream/core";
  import { daily } from "@segmentstream/partitions";
  export default pipeline("shop")
    .source("sales", (s) => s.schema({ day: t.date(), price: t.int32() })
      .partitionBy("day", daily("2024-01-01").until("2024-01-03"))
      .rows(({ partition }): { day: string; price: number }[] => { ${comment}
        return [{ day: partition.first, price: ${price} }];
      }))
    .model("total", (m) => m.fromAll("sales").schema({ n: t.int64() }).sql("select sum(price) as n from sales"));`;

function newProject(): Project {
  const project = new Project();
  onTestFinished(() => project.remove());
  project.write("package.json", '{ "type": "module" }');
  project.write("pipeline.ts", shop(1));
  return project;
}

const statesOf = async (project: Project) =>
  (await project.json(["status"])).assets.map(({ state }: { state: string }) => state);

test("status and a stale run name the ways out of outdated, and accept takes one for some days", async () => {
  const project = newProject();
  await project.json(["run", "--stale"]);
  project.write("pipeline.ts", shop(2));
  const { stdout } = await project.run(["status"]);
  expect(stdout).toMatch(/sales +outdated[\s\S]*its function changed[\s\S]*segmentstream accept sales/);
  const run = await project.run(["run", "--stale"]);
  expect([run.code, run.stdout + run.stderr]).toEqual([0, expect.stringContaining("segmentstream accept sales")]);

  await project.json(["accept", "sales", "--from", "2024-01-01", "--to", "2024-01-02"]);
  expect((await project.json(["status"])).assets[0]).toMatchObject({ outdated: ["2024-01-03"] });
  await project.json(["run", "--select", "sales", "--from", "2024-01-03", "--to", "2024-01-03"]);
  await project.json(["run", "--stale"]);
  expect(await statesOf(project)).toEqual(["fresh", "fresh"]);
  expect((await project.run(["query", "select n from silver.total"])).stdout).toMatch(/\b4\b/);
});

test("what lacks days is partial, in the summary and in status", async () => {
  const project = newProject();
  const { stdout, stderr } = await project.run(["run", "--all", "--from", "2024-01-01", "--to", "2024-01-01"]);
  expect(stdout + stderr).toContain('2 days of "sales"');
  expect((await project.run(["status"])).stdout).toMatch(/total +partial[\s\S]*2 days of "sales"/);
});

test("running from a bundle and from the command in turn rebuilds nothing, and both see an edit", async () => {
  const project = newProject();
  project.write(
    "script.ts",
    `import shop from "./pipeline.ts";
     const { steps } = await shop.run({ partitions: "stale" });
     console.log(JSON.stringify([steps.length, (await shop.status()).assets[0].state]));`,
  );
  function script(): unknown {
    const [entryPoints, outfile] = [[project.path("script.ts")], project.path("bundle.js")];
    buildSync({ entryPoints, outfile, bundle: true, minify: true, format: "esm", packages: "external" });
    return JSON.parse(execFileSync(process.execPath, [outfile], { cwd: project.folder }).toString());
  }
  await project.json(["run", "--stale"]);
  expect(script()).toEqual([0, "fresh"]);
  project.write("pipeline.ts", shop(1, "// In cents."));
  expect([script(), (await project.json(["run", "--stale"])).steps]).toEqual([[0, "fresh"], []]);
  project.write("pipeline.ts", shop(2));
  expect([script(), await statesOf(project)]).toEqual([
    [0, "outdated"],
    ["outdated", "waiting"],
  ]);
});

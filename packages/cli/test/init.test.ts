import { mkdirSync, readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { extract } from "tar";
import { expect, onTestFinished, test } from "vitest";
import { readPackages } from "../../../scripts/workspace.js";
import { Project, REPOSITORY } from "./support/project.js";

function newProject(): Project {
  const project = new Project();
  onTestFinished(() => project.remove());
  return project;
}

const text = (...path: string[]) => readFileSync(join(...path), "utf8");

const contentsOf = (folder: string) =>
  Object.fromEntries(
    readdirSync(folder, { recursive: true, encoding: "utf8" })
      .filter((name) => !name.startsWith(".segmentstream") && statSync(join(folder, name)).isFile())
      .map((name) => [name, text(folder, name)]),
  );

test("writes the commerce example with the docs, into a folder that it makes", async () => {
  const project = newProject();
  const { directory, files } = await project.json(["init", "a b/día"]);
  expect(directory).toBe(project.path("a b/día"));

  const written = contentsOf(directory);
  expect(Object.keys(written).sort()).toEqual(files.map((file: string) => join(file)).sort());
  expect(files).toEqual(
    expect.arrayContaining([".dockerignore", ".gitignore", "Dockerfile", "README.md", "tsconfig.json"]),
  );
  expect(contentsOf(join(directory, "docs"))).toEqual(contentsOf(join(REPOSITORY, "docs")));
  const { "package.json": manifest = "", ...example } = contentsOf(join(REPOSITORY, "examples/commerce"));
  expect(written).toMatchObject(example);
  expect(JSON.parse(text(directory, "package.json")).scripts).toMatchObject(JSON.parse(manifest).scripts);
  expect(await project.json(["validate", "--file", directory])).toEqual([]);
});

test("outside a registry, it hands on copies of what our packages publish", async () => {
  const project = newProject();
  const { directory } = await project.json(["init", "shop"]);
  const { dependencies } = JSON.parse(text(directory, "package.json"));
  for (const { id } of readPackages(REPOSITORY)) {
    const file = join(directory, dependencies[`@segmentstream/${id}`].replace(/^file:(?=vendor\/)/, ""));
    mkdirSync(project.path(id));
    await extract({ file, cwd: project.path(id), strip: 1 });
    const { files } = JSON.parse(text(project.path(id), "package.json"));
    expect(readdirSync(project.path(id)).sort()).toEqual([...files, "LICENSE", "README.md", "package.json"].sort());
    expect(contentsOf(project.path(`${id}/dist`))).toEqual(contentsOf(join(REPOSITORY, "packages", id, "dist")));
  }
});

test("leaves other files in the folder alone", async () => {
  const project = newProject();
  project.write("docs/mine.md", "Mine.");
  const { code, stdout } = await project.run(["init", "."]);
  expect([code, stdout]).toEqual([0, "Wrote the starter to this folder. Next:\n  npm install\n  npm start\n"]);
  expect(text(project.path("docs/mine.md"))).toBe("Mine.");
});

test.each(["package.json", "docs/command.md", ".gitignore"])(
  "refuses to overwrite %s, and writes nothing",
  async (name) => {
    const project = newProject();
    project.write(`shop/${name}`, "Mine.");
    const { code, stdout } = await project.run(["init", "shop", "--json"]);
    expect(code).toBe(2);
    expect(JSON.parse(stdout).error).toMatchObject({ code: "would_overwrite", message: expect.stringContaining(name) });
    expect(contentsOf(project.path("shop"))).toEqual({ [join(name)]: "Mine." });
  },
);

test.each([
  ["the folder is a file", (project: Project) => project.write("shop", "Mine.")],
  ["a file has a folder's name", (project: Project) => project.write("shop/docs", "Mine.")],
  [
    "the last folder cannot be made",
    (project: Project) => {
      mkdirSync(project.path("shop"));
      symlinkSync(project.path("nowhere/deeper"), project.path("shop/vendor"), "junction");
    },
  ],
])("where %s, it says so and leaves all as it was", async (_, prepare) => {
  const project = newProject();
  prepare(project);
  const listing = () =>
    statSync(project.path("shop")).isFile() ? text(project.path("shop")) : readdirSync(project.path("shop"));
  const before = listing();
  const { code, stderr } = await project.run(["init", "shop"]);
  expect(code).toBe(1);
  expect(stderr).toContain(`The starter could not be written to ${project.path("shop")}`);
  expect(listing()).toEqual(before);
});

test.each([[[]], [[""]]])("needs a folder's name, not %j", async (args) => {
  const project = newProject();
  expect((await project.run(["init", ...args])).code).toBe(2);
  expect(readdirSync(project.folder)).toEqual(["node_modules"]);
});

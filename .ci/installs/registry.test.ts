import { cpSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { readPackages } from "../../scripts/workspace.js";
import { copyOfRepository, PACKAGES, Place, REPOSITORY } from "./support/place.js";
import { proveStarter, readmeExample } from "./support/proofs.js";
import { Registry } from "./support/registry.js";

const top = Place.temporary();
const registry = new Registry(top.at("registry"));
const repository = top.at("repository");
const remote = top.at("remote.git");

const lines = (text: string) => text.split("\n").filter(Boolean);
const tagsIn = async (place: Place) => lines(await place.run("git", "tag")).sort();
const versions = () => readPackages(repository.folder).map(({ name, manifest }) => `${name}@${manifest.version}`);
const release = async (...flags: string[]) =>
  lines(
    await repository.run("node", "scripts/release.js", "--registry", registry.url, "--push", remote.folder, ...flags),
  );

/** Versions the pending changesets as a maintainer would, with the checkout's tools. */
async function version(): Promise<void> {
  await repository.run(join(REPOSITORY, "node_modules/.bin/changeset"), "version");
  await repository.commit("Version the packages");
}

let first: string[];
beforeAll(async () => {
  await copyOfRepository(repository);
  registry.serve(repository).write(".git/info/exclude", "node_modules\n");
  symlinkSync(join(REPOSITORY, "node_modules"), repository.path("node_modules"));
  for (const { path, folder } of PACKAGES)
    cpSync(join(path, "dist"), repository.path(`${folder}/dist`), { recursive: true });
  await top.run("git", "init", "--bare", remote.folder);
  await version();
  first = await release();
});

async function installedAlone(name: string): Promise<Place> {
  const project = registry.project(top.at(name.replace("/", "-")));
  await project.run("npm", "install", name);
  return project;
}

describe("what was published", () => {
  test("is every package, each with a pushed tag", async () => {
    expect(first.filter((line) => line.startsWith("publish ")).sort()).toEqual(
      versions()
        .map((tag) => `publish ${tag}`)
        .sort(),
    );
    expect(await tagsIn(remote)).toEqual(versions().sort());
  });

  test("core alone runs a source and a model", async () => {
    const project = await installedAlone("@segmentstream/core");
    project.write("example.js", readmeExample("packages/core") ?? "");
    expect(await project.run("node", "example.js")).toBe("[ { total: '20.00' } ]\n");
    expect(project.has("node_modules/@duckdb")).toBe(true);
    expect(project.has("node_modules/@segmentstream/cli")).toBe(false);
  });

  const light = PACKAGES.filter(({ id }) =>
    ["errors", "schema", "runtime", "partitions", "connections", "events-client"].includes(id),
  );
  test.each(light)("$name alone loads, and brings no DuckDB", async ({ name }) => {
    const project = await installedAlone(name);
    await project.run("node", "--input-type=module", "--eval", `import "${name}"`);
    expect(project.read("package-lock.json")).not.toMatch(/duckdb/i);
  });

  test("the command writes a starter that takes its packages from the registry", async () => {
    const starter = top.at("shop");
    await proveStarter(await installedAlone("@segmentstream/cli"), starter, registry);
    await starter.run("npm", "run", "typecheck");
    expect(starter.has("vendor")).toBe(false);
    const { dependencies } = JSON.parse(starter.read("package.json"));
    for (const [name, range] of Object.entries<string>(dependencies).filter(([name]) =>
      name.startsWith("@segmentstream/"),
    ))
      expect(versions()).toContain(`${name}@${range.replace(/^\^/, "")}`);
  });
});

describe("a later release", () => {
  const done = (output: string[]) => output.filter((line) => !line.startsWith("skip "));

  test("publishes nothing if no version has changed", async () => {
    expect((await release()).sort()).toEqual(
      versions()
        .map((tag) => `skip ${tag}: already published`)
        .sort(),
    );
  });

  test("restores a lost tag, at the commit that was published", async () => {
    const [tag = ""] = versions();
    const published = await repository.run("git", "rev-parse", tag);
    for (const place of [repository, remote]) await place.run("git", "tag", "--delete", tag);
    await repository.commit("Move on");
    expect(done(await release())).toEqual([`tag ${tag}: already published`]);
    expect(await remote.run("git", "rev-parse", tag)).toBe(published);
  });

  test("skips a version that is tagged, unless that tag asked for the release", async () => {
    const before = versions();
    repository.write(".changeset/mend.md", '---\n"@segmentstream/cli": patch\n---\n\nMend it.\n');
    await version();
    const [tag = "", ...others] = versions().filter((each) => !before.includes(each));
    expect(others).toEqual([]);

    await repository.run("git", "tag", tag);
    expect(done(await release())).toEqual([]);
    expect(done(await release("--pushed-tag", tag))).toEqual([`publish ${tag}`, `+ ${tag}`]);
  });

  test("refuses files that are not committed", async () => {
    repository.write("packages/core/src/stray.ts", "");
    await expect(release()).rejects.toThrow(/Commit or remove these first:\n.*stray\.ts/);
  });
});

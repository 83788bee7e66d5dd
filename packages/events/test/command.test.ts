import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Project, REPOSITORY } from "../../cli/test/support/project.js";

function example(): Project {
  const project = new Project(join(REPOSITORY, "examples/web-analytics"));
  onTestFinished(() => project.remove());
  return project;
}

test("the web analytics example goes from HTTP events to visits to people", async () => {
  const project = example();
  expect(await project.run(["exec", "demo.ts"])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('"tablet-2 25:00" is flagged'),
  });
  await project.json(["run", "--all"]);
  expect(await project.json(["query", "select * from gold.people order by person"])).toEqual([
    { person: "phone-1", devices: "2", visits: "3", pages: "5" },
    { person: "tablet-2", devices: "1", visits: "1", pages: "1" },
  ]);
});

test("the command steers a collector in another process, which delivers as it stops", async () => {
  const project = example();
  const server = project.start(["serve", "--collector-port", "0"]);
  await server.says("no write key yet");
  const [{ writeKey }, { endpoint }] = await Promise.all([
    project.json(["events", "rotate-key", "website"]),
    project.json(["events", "get", "website"]),
  ]);
  const post = async () =>
    (await fetch(endpoint, { method: "POST", headers: { authorization: `Bearer ${writeKey}` }, body: "{}" })).status;
  expect(await post()).toBe(202);
  expect(await project.json(["events", "flush"])).toEqual([{ key: "website", delivered: 1, setAside: 0 }]);
  expect(await post()).toBe(202);
  expect((await project.run(["events", "pause", "website"])).stdout).toBe('Stream "website" is paused.\n');
  expect(await post()).toBe(403);
  expect((await project.run(["events"])).stdout).toMatch(/^website +paused +issued +\d+ bytes +http:/m);
  await project.json(["events", "resume", "website"]);
  expect(await post()).toBe(202);
  server.child.kill("SIGTERM");
  expect(await server.ended).toMatchObject({ code: 0, stderr: expect.stringContaining("Delivered 2 events") });

  project.write(
    "events/events.ts",
    readFileSync(project.path("events/events.ts"), "utf8").replace("user_id: t.string()", "user_id: t.int64()"),
  );
  const endings = await Promise.all(
    [["validate"], ["serve", "--collector-port", "0"], ["events", "get", "websit"]].map((args) => project.run(args)),
  );
  expect(endings.map(({ code, stdout, stderr }) => [code, /error\[(\w+)\]/.exec(stdout + stderr)?.[1]])).toEqual([
    [2, "incompatible_contract"],
    [2, "incompatible_contract"],
    [2, "unknown_stream"],
  ]);
});

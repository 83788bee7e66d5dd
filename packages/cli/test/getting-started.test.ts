import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { Project, REPOSITORY } from "./support/project.js";

function block(page: string, language: string): string {
  const text = readFileSync(join(REPOSITORY, page), "utf8").replaceAll("\r\n", "\n");
  return text.split(`\`\`\`${language}\n`)[1]?.split("```")[0] ?? "";
}

const project = new Project();
afterAll(() => project.remove());

test.each(["README.md", "docs/getting-started.md"])("the pipeline in %s gives the table shown", async (page) => {
  project.write("orders.csv", block("docs/getting-started.md", "csv"));
  project.write("pipeline.ts", block(page, "ts"));
  await project.json(["run", "--all"]);
  const { stdout } = await project.run(["query", "select * from gold.revenue order by country"]);
  expect(stdout).toBe(block("docs/getting-started.md", "text"));
});

test.each(["models", "checks", "partitions", "jobs-and-schedules", "run-time-values", "exports"])(
  "the sample that opens docs/%s.md runs in an empty folder, by the command below it",
  async (name) => {
    const empty = new Project();
    onTestFinished(() => empty.remove());
    empty.write("pipeline.ts", block(`docs/${name}.md`, "ts"));
    const [, command = ""] = /^npx segmentstream (run [^#\n]*)/.exec(block(`docs/${name}.md`, "sh")) ?? [];
    expect(await empty.json(command.trim().split(" "))).toMatchObject({ status: "succeeded" });
  },
);

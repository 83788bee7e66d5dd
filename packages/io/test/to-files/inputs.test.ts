import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { pipeline, t } from "@segmentstream/core";
import { daily } from "@segmentstream/partitions";
import { expect, test } from "vitest";
import { fromFiles, toFiles } from "../../src/files.js";
import { folder } from "../files/support.js";
import { errorOf, filesIn, inMemory } from "./support.js";

const schema = { id: t.int32(), name: t.string() };
const INPUT = "id,name,more\n1,a,kept\n";

const copying = (from: string, to: string) =>
  pipeline("shop")
    .params({ stem: t.string() })
    .source("rows", (s) => s.schema(schema).load(fromFiles(from)))
    .export("out", (e) => e.from("rows").write(toFiles(to)));
const options = () => ({ ...inMemory(), params: { stem: "a" } });

test.each([
  ["by its name", "data/a.csv", "data/a.csv"],
  ["by another spelling", "data/a.csv", "data/new/../a.csv"],
  ["that a glob matches", "data/*.csv", "data/a.csv"],
  ["that a glob would match next time", "data/**/*.csv", "data/new/b.csv"],
  ["through a parameter", "data/{stem}.csv", "data/a.csv"],
  ["through a column", "data/*.csv", "data/of-{name}.csv"],
  ["through a link to its folder", "data/*.csv", "linked/a.csv"],
  ["that is read through a link", "link.csv", "data/a.csv"],
])("an export does not write its pipeline's input %s", async (_, from, to) => {
  const root = folder({ "data/a.csv": INPUT });
  symlinkSync(join(root, "data"), join(root, "linked"));
  symlinkSync(join(root, "data/a.csv"), join(root, "link.csv"));
  expect(await errorOf(copying(`${root}/${from}`, `${root}/${to}`).run(options()))).toMatchObject({
    code: "overwrites_input",
    message: expect.stringContaining('which the source "rows" reads'),
  });
  expect(filesIn(join(root, "data"))).toEqual({ "a.csv": INPUT });
});

test.each([
  ["data/*.csv", "data/a.jsonl"],
  ["data/*.csv", "data/out/a.csv"],
  ["data/**/*.csv", "a.csv"],
  ["data/{stem}.csv", "data/b.csv"],
])("a source of %s leaves %s free", async (from, to) => {
  const root = folder({ "data/a.csv": INPUT });
  await copying(join(root, from), join(root, to)).run(options());
  expect(Object.keys(filesIn(root))).toContain(to);
});

test("dead letters do not replace the file that they came from", async () => {
  const root = folder({ "a.csv": "id,name\nx,a\n" });
  const path = join(root, "a.csv");
  const shop = pipeline("shop").source("rows", (s) =>
    s
      .schema(schema)
      .deadLetters({ to: toFiles(path) })
      .load(fromFiles(path)),
  );
  expect(await errorOf(shop.run(inMemory()))).toMatchObject({ code: "overwrites_input" });
  expect(filesIn(root)).toEqual({ "a.csv": "id,name\nx,a\n" });
});

test("every day and every value of a source outside the run is spared, and no other name", async () => {
  const root = folder();
  const run = (name: string) =>
    pipeline("shop")
      .source("days", (s) =>
        s
          .schema({ day: t.date() })
          .partitionBy("day", daily("2024-01-01"))
          .load(fromFiles(join(root, "{day}.csv"))),
      )
      .source("shops", (s) =>
        s
          .schema(schema)
          .each("name", ["north", "south"])
          .load(fromFiles(join(root, "{each}.csv"))),
      )
      .source("rows", (s) => s.schema(schema).rows(() => []))
      .export("out", (e) => e.from("rows").write(toFiles(join(root, name))))
      .job("send", (j) => j.select("rows", "out"))
      .run("send", inMemory());
  expect((await errorOf(run("2024-05-06.csv"))).message).toContain('"days" reads');
  expect((await errorOf(run("south.csv"))).remedy).toContain('after("out")');
  await run("summary.csv");
  expect(Object.keys(filesIn(root))).toEqual(["summary.csv"]);
});

test("a source that comes after an export may read it", async () => {
  const root = folder({ "a.csv": INPUT });
  const shop = copying(join(root, "a.csv"), join(root, "b.csv")).source("back", (s) =>
    s
      .schema(schema)
      .after("out")
      .load(fromFiles(join(root, "b.csv"))),
  );
  const given = options();
  await shop.run(given);
  expect(await shop.read("back", given)).toEqual([{ id: 1, name: "a" }]);
});

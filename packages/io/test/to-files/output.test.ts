import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { pipeline, t } from "@segmentstream/core";
import { duckdb } from "@segmentstream/warehouse/duckdb";
import { expect, test } from "vitest";
import { toFiles, toFolder } from "../../src/files.js";
import { folder } from "../files/support.js";
import { exporting, filesIn } from "./support.js";

test("a run with an output leaves an earlier delivery and its ledger entry as they were", async () => {
  const [home, real, look] = [folder(), folder(), folder()];
  const place = { warehouse: duckdb(join(home, "warehouse.duckdb")), stateDir: home };
  const rows = [{ id: 1 }];
  const shop = exporting({ id: t.int32() }, rows, toFiles(join(real, "a.csv")));
  const status = async () => (await shop.status(place)).assets.find(({ name }) => name === "out");
  await shop.run(place);
  const delivered = await status();
  await shop.run({ ...place, select: ["out"], output: toFolder(look) });
  expect(await status()).toEqual(delivered);

  rows.push({ id: 2 });
  const { runId } = await shop.run({ ...place, output: toFolder(look) });
  expect([filesIn(real), filesIn(look)]).toEqual([{ "a.csv": "id\n1\n" }, { "out/a.csv": "id\n1\n2\n" }]);
  await expect(shop.rerun(runId, place)).rejects.toThrow("a rerun would deliver them");
  await shop.run({ ...place, partitions: "stale" });
  expect(filesIn(real)).toEqual({ "a.csv": "id\n1\n2\n" });
});

test("a second look replaces the first, though the path or the routes were edited", async () => {
  const [stateDir, look] = [folder(), folder()];
  const base = pipeline("shop").source("a", (s) => s.schema({ id: t.int32() }).rows(() => [{ id: 1 }]));
  async function filesFor(path: string, ...routed: string[]): Promise<string[]> {
    const built = base.export("out", (e) => {
      const routes = routed.reduce((each, to) => each.route("false", toFiles(to)) as never, e.from("a"));
      return routed.length > 0 ? routes.otherwise(toFiles(path)) : routes.write(toFiles(path));
    });
    await built.run({ stateDir, output: toFolder(look) });
    return Object.keys(filesIn(look)).sort();
  }
  await filesFor("a.csv");
  writeFileSync(join(look, "out/mine.txt"), "");
  expect(await filesFor("{id}/b.csv")).toEqual(["out/1/b.csv", "out/mine.txt"]);
  await filesFor("a.csv", "b.csv", "c.csv");
  expect(await filesFor("a.csv", "b.csv")).toEqual(["out/mine.txt", "out/route-1/b.csv", "out/route-2/a.csv"]);
  expect(await filesFor("a.csv")).toEqual(["out/a.csv", "out/mine.txt"]);
});

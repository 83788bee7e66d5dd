import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Project } from "./support/project.js";

const PIPELINE = `
import { writeFileSync } from "node:fs";
import { pipeline, t } from "@segmentstream/core";
import { fromFiles, toFiles } from "@segmentstream/io/files";
import { duckdb } from "@segmentstream/warehouse/duckdb";

const crm = {
  describe: () => ({ kind: "crm" }),
  async open() {
    writeFileSync("crm-was-opened", "");
    return { async write() {}, async commit() {}, async abort() {} };
  },
};

export default pipeline("shop")
  .warehouse(duckdb("warehouse.parquet"))
  .source("orders", (s) => s
    .schema({ id: t.int64(), country: t.string() })
    .deadLetters({ to: toFiles("real/rejects.csv") })
    .load(fromFiles("data/*.csv")))
  .export("split", (e) => e.from("orders").route("id = 1", toFiles("real/{country}/a.csv", { delimiter: ";" })).otherwise(crm))
  .export("whole", (e) => e.from("orders").write(toFiles("real/whole/all.csv")))
  .task("announce", (task) => task.after("whole").run(() => writeFileSync("announced", "")));
`;

const projects: Project[] = [];
afterAll(() => Promise.all(projects.map((each) => each.remove())));

function shop(): Project & { read(name: string): string } {
  const project = new Project();
  projects.push(project);
  mkdirSync(project.path("data"));
  project.write("data/a.csv", "id,country\n1,DE\n2,PT\nx,FR\n");
  project.write("pipeline.ts", PIPELINE);
  return Object.assign(project, { read: (name: string) => readFileSync(project.path(name), "utf8") });
}

describe("run --output", () => {
  test("reaches no destination, and leaves every delivery to a later run", async () => {
    const project = shop();
    const reached = () => ["real", "crm-was-opened", "announced"].filter((name) => existsSync(project.path(name)));
    const { stderr, code } = await project.run(["run", "--all", "--output", "look"]);
    expect([code, reached()]).toEqual([0, []]);
    expect(stderr).toContain('Leaving out "announce": it comes after "whole", which this run does not deliver.');
    expect(project.read("look/split/route-1/DE/a.csv")).toBe("id;country\n1;DE\n");
    expect(project.read("look/split/route-2/rows.jsonl")).toBe('{"id":2,"country":"PT"}\n');
    expect(project.read("look/orders/rejects.csv")).toContain('"x,FR"');

    project.write("data/a.csv", "id,country\n1,ES\nx,FR\n");
    await project.json(["run", "--stale", "--output", "look"]);
    expect(readdirSync(project.path("look/split/route-1"))).toEqual([".segmentstream-exports", "ES"]);
    expect(reached()).toEqual([]);

    await project.json(["run", "--stale"]);
    expect(reached()).toHaveLength(3);
    expect(project.read("real/whole/all.csv")).toBe(project.read("look/whole/all.csv"));
    expect(project.read("real/rejects.csv")).toContain('"x,FR"');
  });

  test("replaces neither a real destination nor a stranger's file", async () => {
    const project = shop();
    const onReal = await project.run(["run", "--select", "orders,whole", "--output", "real"]);
    expect([onReal.code, existsSync(project.path("real/whole"))]).toEqual([1, false]);
    expect(onReal.stderr).toContain("which has the real destination");

    mkdirSync(project.path("look/whole"), { recursive: true });
    project.write("look/whole/all.csv", "mine");
    const { stderr } = await project.run(["run", "--select", "whole", "--output", "look"]);
    expect(stderr).toContain("give --output another folder");
    expect(stderr).not.toContain("--take-over");
    expect(project.read("look/whole/all.csv")).toBe("mine");
  });

  test.each(["--temporal", "--take-over", "--chaos"])("is refused with %s", async (flag) => {
    const { code, stderr } = await shop().run(["run", "--all", "--output", "look", flag]);
    expect([code, stderr]).toEqual([2, expect.stringContaining(flag)]);
  });
});

describe("query --output", () => {
  let project: ReturnType<typeof shop>;
  beforeAll(async () => {
    project = shop();
    await project.json(["run", "--select", "orders"]);
  });
  const query = (sql: string, ...more: string[]) => project.run(["query", sql, "--output", ...more]);

  test("writes exact values, and the header of an empty result", async () => {
    const sql = "select id, 9223372036854775807 as id, 1.50 as total, '=1' as text from bronze.orders order by 1 desc;";
    expect((await query(sql, "{out}/a.csv")).stdout).toBe("Wrote 2 rows to {out}/a.csv.\n");
    expect(project.read("{out}/a.csv")).toBe(
      "id,id:1,total,text\n2,9223372036854775807,1.50,'=1\n1,9223372036854775807,1.50,'=1\n",
    );
    await query("from bronze.orders limit 0", "{out}/b.tsv");
    expect(project.read("{out}/b.tsv")).toBe("id\tcountry\n");
    expect(readdirSync(project.path("{out}"))).toEqual(["a.csv", "b.tsv"]);
  });

  test("writes the widest integers, and names a date that no file holds", async () => {
    const wide = ["18446744073709551615", `-${"9".repeat(38)}`, "9".repeat(38)];
    await query(`select ${wide[0]}::ubigint as a, ${wide[1]}::hugeint as b, ${wide[2]}::uhugeint as c`, "wide.csv");
    expect(project.read("wide.csv")).toBe(`a,b,c\n${wide}\n`);
    const { stderr } = await query("select date '-infinity' as day", "day.csv");
    expect(stderr).toMatch(/"day": "-infinity" is not a date.*Cast that column/s);
  });

  test("keeps the order of a result that is saved in parts", async () => {
    const columns = Array.from({ length: 50 }, (_, at) => `n::int as c${at}`);
    await query(`select ${columns} from range(50000) as t(n) order by n desc`, "long.csv");
    expect(project.read("long.csv").match(/^\d+/gm)?.join()).toBe(
      Array.from({ length: 50_000 }, (_, at) => 49_999 - at).join(),
    );
  });

  test("replaces a file only with --overwrite, and only once the query has succeeded", async () => {
    project.write("mine.csv", "mine");
    expect((await query("select 1 as a", "mine.csv")).stderr).toContain("--overwrite");
    expect((await query("select error('no')", "mine.csv", "--overwrite")).code).toBe(1);
    expect(project.read("mine.csv")).toBe("mine");
    await query("select 1 as a", "mine.csv", "--overwrite");
    expect(project.read("mine.csv")).toBe("a\n1\n");
  });

  test("never replaces the warehouse, a link or what a source reads", async () => {
    symlinkSync("data/a.csv", project.path("link.csv"));
    const refusals = { "warehouse.parquet": "is the warehouse", "link.csv": "a link", "data/b.csv": '"orders" reads' };
    for (const [path, why] of Object.entries(refusals))
      expect((await query("select 1 as a", path, "--overwrite")).stderr).toContain(why);
    expect(await project.json(["query", "select count(*)::int as n from bronze.orders"])).toEqual([{ n: 2 }]);
  });

  test("takes an unknown extension for wrong usage", async () => {
    expect((await query("select 1", "a.xls")).code).toBe(2);
  });
});

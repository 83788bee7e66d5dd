import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Pipeline, pipeline, RunError, t } from "@segmentstream/core";
import { daily } from "@segmentstream/partitions";
import fc from "fast-check";
import { expect, it } from "vitest";
import { onDisk, scratchFolder, written } from "../../core/test/support.js";
import { fromFiles } from "../src/files.js";

const days = daily("2024-01-01").until("2024-01-03");
const N = { n: t.int64() };
const DAY = { day: t.date(), ...N };
const KEYED = { id: t.int32(), ...N };

/** All that can be edited. Each part is a small number that goes into a function, an option, some SQL or some data. */
const PARTS = [
  "code",
  "days",
  "async",
  "option",
  "shape",
  "priced",
  "merged",
  "note",
  "check",
  "file",
  "dayFile",
  "plain",
  "marked",
] as const;
type World = Record<(typeof PARTS)[number], number>;

function shopOf(world: World, folder: string): Pipeline {
  const file = join(folder, "a.csv");
  const columns = { n: world.option % 2 ? "b" : "a" };
  const built = pipeline("shop")
    .source("code", (s) => s.schema(N).rows(written(`() => [{ /* ${world.note} */ n: ${world.code} }]`)))
    .source("days", (s) =>
      s
        .schema(DAY)
        .partitionBy("day", days)
        .rows(written(`({ partition }) => [{ day: partition.first, n: ${world.days} }]`)),
    )
    .source("file", (s) => s.schema(N).load(fromFiles(file, { columns })))
    .source("log", (s) => s.schema(N).append().load(fromFiles(file, { columns })))
    .source("day_files", (s) =>
      s
        .schema(DAY)
        .partitionBy("day", days)
        .batch(3)
        .load(fromFiles(join(folder, "{day}.csv"))),
    )
    .source("shaped", (s) =>
      s
        .schema(N)
        .incremental()
        .shape(`select (record ->> 'a')::int + ${world.shape} as n from records`)
        .load(fromFiles(file)),
    )
    .external("plain", (e) => e.schema(N))
    .external("marked", (e) => e.schema(N).watermark("n"))
    .model("priced", (m) =>
      m
        .from("days", "day_files", "code")
        .schema(DAY)
        .partitionBy("day", days)
        .batch(2)
        .sql(
          `select day, days.n * code.n + day_files.n + ${world.priced} as n from days join day_files using (day), code -- ${world.note}`,
        ),
    )
    .model("total", (m) => m.fromAll("priced").schema(N).sql("select sum(n) as n from priced"))
    .model("merged", (m) => m.from("file").schema(KEYED).mergeOn("id").sql(`select ${world.merged} as id, n from file`))
    .model("shown", (m) =>
      m.from("file", "marked").schema(N).view().sql("select file.n + marked.n as n from file, marked"),
    )
    .model("later", (m) =>
      m
        .from("shown")
        .schema(N)
        .query(written(`async (db) => db.selectFrom("shown").select((eb) => eb("n", "+", ${world.async}).as("n"))`)),
    )
    .model("outside", (m) => m.from("plain").schema(N).sql("from plain"))
    .model("last", (m) =>
      m.from("outside", "merged").schema(N).sql("select sum(outside.n + merged.n) as n from outside, merged"),
    )
    .check("small", (c) => c.on("code").violations(`from code where n > ${3 - world.check}`));
  return built as never;
}

const TABLES = "code days file log day_files shaped priced total merged shown later outside last".split(" ");

async function setUp(world: World, folder: string, outside: (sql: string) => Promise<void>): Promise<void> {
  writeFileSync(join(folder, "a.csv"), `a,b\n${world.file},${world.file + 10}\n`);
  for (const [index, day] of days.keys().entries())
    writeFileSync(join(folder, `${day}.csv`), `day,n\n${day},${index === 1 ? world.dayFile : 0}\n`);
  const tables = (["plain", "marked"] as const).map(
    (name) => `create or replace table bronze.${name} as select ${world[name]}::bigint as n`,
  );
  await outside(`create schema if not exists bronze; ${tables.join("; ")}`);
}

const mayFail = (error: unknown) => (error instanceof RunError ? undefined : Promise.reject(error));
const spelt = (rows: readonly object[]) => rows.map((row) => Object.values(row).join(":")).sort();

const action = fc.oneof(
  { weight: 5, arbitrary: fc.record({ edit: fc.constantFrom(...PARTS), to: fc.nat(2) }) },
  { weight: 2, arbitrary: fc.constant({ stale: true }) },
  {
    weight: 2,
    arbitrary: fc.record({
      run: fc.constantFrom(...TABLES),
      keys: fc.subarray(days.keys(), { minLength: 1 }),
      withUpstream: fc.boolean(),
      fullRefresh: fc.boolean(),
    }),
  },
);

it("calls fresh only what a build from nothing would give, after any edits and runs", {
  timeout: 300_000,
}, async () => {
  let compared = 0;
  async function holds(actions: readonly (typeof action extends fc.Arbitrary<infer Action> ? Action : never)[]) {
    const world = Object.fromEntries(PARTS.map((part) => [part, 1])) as World;
    const [folder, { place, outside }] = [scratchFolder(), onDisk()];
    await setUp(world, folder, outside);
    await shopOf(world, folder).run({ ...place, partitions: "stale" });
    for (const [index, step] of actions.entries()) {
      if ("edit" in step) await setUp(Object.assign(world, { [step.edit]: step.to }), folder, outside);
      const shop = shopOf(world, folder);
      if ("stale" in step) await shop.run({ ...place, partitions: "stale" }).catch(mayFail);
      if ("run" in step) {
        const { run, keys, withUpstream } = step;
        // Running an append by name is a wish for its rows twice.
        const fullRefresh = step.fullRefresh || run === "log";
        const isDaily = ["days", "day_files", "priced"].includes(run);
        const options = {
          select: [run],
          withUpstream,
          fullRefresh,
          yes: fullRefresh,
          partitions: isDaily ? { keys } : undefined,
        };
        await shop.run({ ...place, ...options }).catch(mayFail);
      }
      if (index % 4 !== 3) continue;

      const clean = onDisk();
      await setUp(world, folder, clean.outside);
      await shop.run({ ...clean.place, partitions: "stale" }).catch(mayFail);
      for (const { asset, kind, state, fresh } of (await shop.status(place)).assets) {
        if (kind === "external" || (state !== "fresh" && fresh.length === 0)) continue;
        const rowsIn = async (where: object) =>
          spelt(
            ((await shop.read(asset as never, where)) as { day?: string }[]).filter(
              ({ day }) => state === "fresh" || fresh.includes(day as string),
            ),
          );
        expect([asset, await rowsIn(place)]).toEqual([asset, await rowsIn(clean.place)]);
        compared++;
      }
    }
  }
  const numRuns = Number(process.env.FRESH_RUNS ?? 8);
  await fc.assert(fc.asyncProperty(fc.array(action, { minLength: 12, maxLength: 12 }), holds), {
    seed: 23,
    numRuns,
    endOnFailure: true,
    unbiased: true,
  });
  expect(compared).toBeGreaterThan(10 * numRuns);
});

import { existsSync, mkdirSync } from "node:fs";
import { tmpdir } from "node:os";
import { daily } from "@segmentstream/partitions";
import { newFolderPath } from "@segmentstream/runtime/internal/state-files";
import { describe, expect, it } from "vitest";
import { type Database, type ModelContext, pipeline, sql, t } from "../src/index.js";
import { runModel } from "../src/testing.js";
import { failedRun, inMemory, stepError } from "./support.js";

const N = { n: t.int64() };
type Query = (db: Database<{ seed: typeof N }>, context: ModelContext) => Promise<unknown>;

const withModel = (query: Query) =>
  pipeline()
    .source("seed", (s) => s.schema(N).rows(() => [{ n: 40 }]))
    .model("m", (m) =>
      m
        .from("seed")
        .schema(N)
        .query(query as never),
    );

const halving =
  (change: { step?: string; verdict?: string; most?: number; onRound?: () => unknown } = {}): Query =>
  async (db, { iterate }) => {
    const last = await iterate({
      initial: db.selectFrom("seed").select("n"),
      async step(previous, { scratch }) {
        await change.onRound?.();
        const halves = await scratch(
          db.selectFrom(previous).select(sql.raw<number>(change.step ?? "greatest(n // 2, 1)").as("n")),
        );
        return db.selectFrom(halves).select("n");
      },
      changed: (previous, next) =>
        db.selectFrom([previous.as("a"), next.as("b")]).select(sql.raw(change.verdict ?? "a.n <> b.n").as("changed")),
      maxIterations: change.most ?? 6,
    });
    return db.selectFrom(last).select("n");
  };

const SCRATCH = "select count(*)::int as n from duckdb_tables() where table_name like 'scratch%'";

describe("iterate", () => {
  it("reaches a fixed point with two states at most, leaves no table, and is planned as decided at run time", async () => {
    const place = inMemory();
    const counts: unknown[] = [];
    const built = withModel(
      halving({ onRound: async () => counts.push((await pipeline().query(SCRATCH, place)).rows[0]?.n) }),
    );
    expect((await built.plan()).steps[1]).toMatchObject({ decidedAtRunTime: true, sql: null });
    await built.run(place);
    expect([await built.read("m", place), counts]).toEqual([[{ n: 1n }], Array(6).fill(1)]);
    expect((await built.query(SCRATCH, place)).rows).toEqual([{ n: 0 }]);
  });

  it.each([
    [{ most: 5 }, "iteration_bound"],
    [{ step: "n / 2" }, "iteration_drift"],
    [{ verdict: "null::boolean" }, "iteration_verdict"],
    [{ verdict: "1" }, "iteration_verdict"],
    [{ step: "nope" }, "invalid_sql"],
  ])("fails for %j, leaving the old table and no scratch while the run goes on", async (change, code) => {
    const place = inMemory();
    await withModel(halving()).run(place);
    let left: unknown;
    const built = withModel(halving(change)).task("look", (k) =>
      k.retry({ attempts: 500, backoff: { initial: "5ms", factor: 1 } }).run(async () => {
        if (!failed) throw new Error("not yet");
        left = (await pipeline().query(SCRATCH, place)).rows;
      }),
    );
    let failed = false;
    const error = await stepError(
      built.run({ ...place, onEvent: (event) => (failed ||= event.type === "step.finished" && event.step === "m") }),
    );
    expect([error.code, left, await built.read("m", place)]).toEqual([code, [{ n: 0 }], [{ n: 1n }]]);
  });

  it("leaves no scratch when cancelled, even if the callback goes on", async () => {
    const place = inMemory();
    const controller = new AbortController();
    let rounds = 0;
    const built = withModel(halving({ onRound: () => ++rounds === 3 && controller.abort() }));
    expect((await failedRun(built.run({ ...place, signal: controller.signal }))).status).toBe("cancelled");
    expect((await built.query(SCRATCH, place)).rows).toEqual([{ n: 0 }]);
  });
});

it("lets a final query join scratch tables, which may read only the model's inputs", async () => {
  const joined = withModel(async (db, { scratch }) => {
    const double = await scratch(db.selectFrom("seed").select((eb) => eb("n", "*", 2).as("twice")));
    return db
      .selectFrom("seed")
      .crossJoin(double.as("d"))
      .select((eb) => eb(eb("n", "+", eb.ref("d.twice")), "+", double.rowCount).as("n"));
  });
  expect(await runModel(joined, "m", { inputs: { seed: [{ n: 1 }] } })).toEqual([{ n: 4n }]);
  const straying = withModel(async (db, { scratch }) => scratch(db.selectFrom("other" as never).selectAll()));
  await expect(runModel(straying, "m")).rejects.toMatchObject({ code: "undeclared_input" });
});

describe("runModel", () => {
  const days = daily("2024-01-01");
  const DAY = { day: t.date().notNull(), n: t.int64() };
  const built = pipeline()
    .params({ factor: t.int32().notNull() })
    .source("sales", (s) =>
      s
        .schema(DAY)
        .partitionBy("day", days)
        .rows(() => Promise.reject(new Error("It must not run."))),
    )
    .model("scaled", (m) =>
      m.from("sales").schema(DAY).partitionBy("day", days).sql("select day, n * $factor as n from sales"),
    )
    .model("latest", (m) =>
      m.fromAll("scaled").schema(DAY).mergeOn("day").sql("from scaled where day > (select max(day) from previous)"),
    )
    .check("never", (c) => c.on("scaled").rowCount({ max: 0 }));
  const rows = [1, 2, 3].map((n) => ({ day: `2024-01-0${n}`, n }));

  it("runs one model on given rows, with its days, parameters and previous rows", async () => {
    const params = { factor: 10 };
    expect(
      await runModel(built, "scaled", {
        inputs: { sales: rows },
        params,
        partitions: { keys: ["2024-01-02", "2024-01-09"] },
      }),
    ).toEqual([{ day: "2024-01-02", n: 20n }]);
    const merged = await runModel(built, "latest", {
      inputs: { scaled: rows },
      params,
      previous: [{ day: "2024-01-02", n: 0 }],
    });
    expect(merged.map((row) => row.n)).toEqual([0n, 3n]);
  });

  it("refuses rows that do not fit, and an input that the model lacks", async () => {
    const test = { params: { factor: 1 }, partitions: { latest: 1 } };
    await expect(runModel(built, "scaled", { ...test, inputs: { sales: [{ day: "soon" }] } })).rejects.toMatchObject({
      code: "invalid_value",
    });
    await expect(runModel(built, "scaled", { ...test, inputs: { sales: [{ dya: "" } as never] } })).rejects.toThrow(
      'no column "dya"',
    );
    await expect(runModel(built, "scaled", { ...test, inputs: { latest: [] } })).rejects.toThrow(
      'does not read "latest"',
    );
  });
});

it("removes the temporary folder of a process that died during the run", async () => {
  const built = pipeline().task("orphan", (k) =>
    k.run(() => {
      // Nobody holds its lock.
      const orphaned = newFolderPath(tmpdir(), "segmentstream-");
      mkdirSync(orphaned);
      return orphaned;
    }),
  );
  const { steps } = await built.run(inMemory());
  expect([steps[0]?.output, existsSync(steps[0]?.output as string)]).toEqual([expect.any(String), false]);
});

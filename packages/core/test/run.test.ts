import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { pipeline, type RunEvent, t } from "../src/index.js";
import { failedRun, gate, inMemory, onDisk, statuses, stepError } from "./support.js";

const N = { n: t.int32() };
const numbers = (produce: () => Iterable<{ n: number }> | AsyncIterable<{ n: number }> | Promise<{ n: number }[]>) =>
  pipeline("p").source("numbers", (s) => s.schema(N).rows(produce));
const one = numbers(() => [{ n: 1 }]);

describe("publishing", () => {
  it("never shows a reader an empty or half-loaded table", async () => {
    const { place } = onDisk();
    await one.run(place);
    const seen: unknown[] = [];
    await numbers(async function* () {
      for (let n = 0; n < 300_000; n++) yield { n };
      seen.push(await one.read("numbers", place), (await one.query("from bronze.numbers", place)).rows);
    }).run(place);
    expect(seen).toEqual([[{ n: 1 }], [{ n: 1 }]]);
    expect(await one.read("numbers", place)).toHaveLength(300_000);
  });

  it("keeps the old rows when a source throws midway, and leaves no table behind", async () => {
    const { place } = onDisk();
    await one.run(place);
    const cause = new Error("HTTP 500");
    const failing = numbers(function* () {
      for (let n = 0; n < 5000; n++) yield { n };
      throw cause;
    });
    expect(await stepError(failing.run(place))).toMatchObject({
      code: "source_failed",
      message: 'Source "numbers" threw: HTTP 500',
      cause,
    });
    expect(await one.read("numbers", place)).toEqual([{ n: 1 }]);
    const tables = await one.query("select table_name as name from duckdb_tables() order by 1", place);
    expect(tables.rows.map((row) => row.name)).toEqual([
      "dead_letters",
      "format",
      "ledger",
      "numbers",
      "state",
      "work",
    ]);
  });

  it("clears the table and records success for zero rows, where that is allowed", async () => {
    const place = inMemory();
    await one.run(place);
    expect((await numbers(() => []).run({ ...place, allowEmpty: true })).steps).toMatchObject([
      { status: "succeeded", rows: 0 },
    ]);
    expect(await one.read("numbers", place)).toEqual([]);
  });

  it("takes a new schema, and keeps users' views", async () => {
    const { place, outside } = onDisk();
    await one.run(place);
    await outside("create view mine as select n from bronze.numbers");
    const wider = pipeline("p").source("numbers", (s) =>
      s.schema({ note: t.string(), n: t.float64() }).rows(() => [{ n: 3.7 }]),
    );
    await expect(wider.read("numbers", place)).rejects.toMatchObject({ code: "outdated_input" });
    await wider.run(place);
    expect((await wider.query("from mine", place)).rows).toEqual([{ n: 3.7 }]);
  });

  it("records content, definition and inputs in the ledger", async () => {
    const place = inMemory();
    for (const values of [
      [1, 2],
      [2, 1],
      [1, 3],
    ]) {
      await numbers(() => values.map((n) => ({ n })))
        .model("copy", (m) => m.from("numbers").tier("gold").table("copied").schema(N).sql("from numbers"))
        .run(place);
    }
    const { rows } = await one.query("from _segmentstream.ledger order by sequence", place);
    const [first, copy, reordered, , changed] = rows;
    expect(copy).toMatchObject({ asset: "copy", table_schema: "gold", table_name: "copied", row_count: 2n });
    expect(copy?.inputs).toBe(JSON.stringify({ numbers: first?.version }));
    expect(reordered?.version).toBe(first?.version);
    expect(changed?.version).not.toBe(first?.version);
  });

  it("refuses a ledger from a later version", async () => {
    const { place, outside } = onDisk();
    await one.run(place);
    await outside("update _segmentstream.format set version = 99");
    expect(await stepError(one.run(place))).toMatchObject({ code: "newer_format" });
  });

  it("does not double rows when runs overlap, and names the holder", async () => {
    const { place } = onDisk();
    const [started, finish] = [gate(), gate()];
    const first = numbers(async () => {
      started.open();
      await finish.opened;
      return [{ n: 7 }];
    }).run(place);
    await started.opened;
    const refused = await stepError(one.run({ ...place, wait: "60ms" }));
    const second = one.run({ ...place, onEvent: (event) => event.type === "run.waiting" && finish.open() });
    expect(refused).toMatchObject({ code: "warehouse_busy", message: expect.stringContaining((await first).runId) });
    await second;
    expect(await one.read("numbers", place)).toEqual([{ n: 1 }]);
  });
});

describe("a run", () => {
  const diamond = pipeline("p")
    .source("good", (s) => s.schema(N).rows(() => [{ n: 1 }]))
    .source("bad", (s) => s.schema(N).rows(() => Promise.reject("no")))
    .model("from_bad", (m) => m.from("bad", "good").schema(N).sql("from bad"))
    .model("after_that", (m) => m.after("from_bad").schema(N).sql("select 1 as n"))
    .source("from_good", (s) =>
      s
        .from("good")
        .schema(N)
        .rows(({ read }) => read("good")),
    );

  it("skips what depends on a failure, and does the rest", async () => {
    const result = await failedRun(diamond.run(inMemory()));
    expect(statuses(result)).toEqual({
      good: "succeeded",
      bad: "failed",
      from_bad: "skipped",
      after_that: "skipped",
      from_good: "succeeded",
    });
    expect(result.steps.slice(3)).toMatchObject([
      { reason: '"bad" failed', attempts: 0 },
      { rows: 1, attempts: 1 },
    ]);
  });

  it("says which input was never built", async () => {
    expect(await stepError(diamond.run({ ...inMemory(), select: ["from_good"] }))).toMatchObject({
      code: "missing_input",
      subject: { asset: "from_good", input: "good" },
    });
  });

  it("runs independent steps at once, up to the limit", async () => {
    let [active, most] = [0, 0];
    const full = gate();
    let wide = pipeline("p");
    for (let index = 0; index < 8; index++) {
      wide = wide.source(`s${index}`, (s) =>
        s.schema(N).rows(async () => {
          most = Math.max(most, ++active);
          if (active === 3) full.open();
          await full.opened;
          active--;
          return [];
        }),
      );
    }
    await wide.run({ ...inMemory(), concurrency: 3 });
    expect(most).toBe(3);
  });

  it("sends the same gapless events to its listener and its file", async () => {
    const place = inMemory();
    const events: RunEvent[] = [];
    const { runId, steps } = await failedRun(diamond.run({ ...place, onEvent: (event) => events.push(event) }));
    expect(events.map((event) => event.sequence)).toEqual(events.map((_, index) => index + 1));
    const typesOf = (step: string) =>
      events.filter((event) => "step" in event && event.step === step).map(({ type }) => type);
    expect(typesOf("bad")).toEqual(["step.started", "attempt.started", "attempt.finished", "step.finished"]);
    expect([events[0]?.type, events.at(-1)?.type]).toEqual(["run.started", "run.finished"]);
    expect(await diamond.getRun(runId, place)).toMatchObject(
      JSON.parse(JSON.stringify({ status: "failed", events, steps })),
    );
  });

  it("outlives a listener that throws", async () => {
    const place = inMemory();
    const { runId } = await one.run({ ...place, onEvent: () => Promise.reject(new Error("oops")) });
    expect((await one.getRun(runId, place)).events.filter(({ type }) => type === "log")).toMatchObject([
      { message: "onEvent failed: oops" },
    ]);
  });

  it("lists runs newest first, despite a torn file, and refuses a later format", async () => {
    const place = inMemory();
    const ids = [(await one.run(place)).runId, (await one.run(place)).runId];
    const file = join(place.stateDir, "runs", `${ids[0]}.jsonl`);
    appendFileSync(file, '{"seq');
    expect((await one.listRuns(place)).map((run) => run.runId)).toEqual(ids.toReversed());
    writeFileSync(file, readFileSync(file, "utf8").replace('"format":1', '"format":99'));
    await expect(one.getRun(ids[0] as string, place)).rejects.toMatchObject({ code: "newer_format" });
  });
});

describe("cancellation", () => {
  const endless = {
    "a source that never answers": numbers(() => new Promise(() => {})),
    "a generator that never waits": numbers(function* () {
      for (;;) yield { n: 2 };
    }),
    "an async generator of empty pages": numbers(async function* () {
      for (;;) yield [] as never;
    }),
    "a long query": pipeline("p").model("numbers", (m) =>
      m.tier("bronze").schema(N).sql("select max(hash(range) % 5) as n from range(1000000000000)"),
    ),
  };

  it.each(Object.entries(endless))("stops %s, and keeps the old rows", async (_, slow) => {
    const { place } = onDisk();
    await one.run(place);
    const controller = new AbortController();
    const onEvent = (event: RunEvent) => event.type === "step.started" && setTimeout(() => controller.abort(), 50);
    const waiting = slow.model("next", (m) => m.after("numbers").schema(N).sql("select 1 as n"));
    const result = await failedRun(waiting.run({ ...place, signal: controller.signal, onEvent }));
    expect([result.status, statuses(result)]).toEqual(["cancelled", { numbers: "cancelled", next: "cancelled" }]);
    expect(await one.read("numbers", place)).toEqual([{ n: 1 }]);
    await one.run({ ...place, wait: "0ms" });
  });

  it("starts nothing once aborted", async () => {
    const result = await failedRun(one.run({ ...inMemory(), signal: AbortSignal.abort() }));
    expect(result.steps).toMatchObject([{ status: "cancelled", attempts: 0 }]);
  });
});

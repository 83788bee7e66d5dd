import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { daily } from "@segmentstream/partitions";
import { lockFile } from "@segmentstream/runtime/internal/state-files";
import fc from "fast-check";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { newRunId } from "../src/execute/record/run-file.js";
import { pipeline, type RetentionOptions, t, type Warehouse } from "../src/index.js";
import { inMemory, scratchFolder } from "./support.js";

const DAY_MS = 86_400_000;

afterEach(() => void vi.useRealTimers());

const passDays = (days: number) => void vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + days * DAY_MS });
const fileOf = (stateDir: string, runId: string) => join(stateDir, "runs", `${runId}.jsonl`);

const chore = (retention: RetentionOptions = {}) =>
  pipeline("p")
    .retention(retention)
    .task("a", (k) => k.run(() => {}));

/** Writes the files of runs that began a second apart, and gives their ids. */
function addRuns(stateDir: string, count: number, daysAgo: number, { ends = true, ...more } = {}): string[] {
  mkdirSync(join(stateDir, "runs"), { recursive: true });
  return Array.from({ length: count }, (_, index) => {
    const time = new Date(Date.now() - daysAgo * DAY_MS + index * 1000);
    const runId = newRunId(time);
    const events = [
      { type: "run.started", format: 1, runId, time, pipeline: "p", steps: [], ...more },
      { type: "run.finished", runId, time, status: "succeeded" },
    ];
    const lines = events.slice(0, ends ? 2 : 1).map((event) => `${JSON.stringify(event)}\n`);
    writeFileSync(fileOf(stateDir, runId), lines.join(""));
    return runId;
  });
}

test("old runs go, but not the newest 1,000, those that have not ended or been settled, or another's", async () => {
  const place = inMemory();
  const { stateDir } = place;
  const one = (daysAgo: number, more = {}) => addRuns(stateDir, 1, daysAgo, more)[0] as string;
  const [live, unsettled, damaged] = [one(99, { ends: false }), one(98), one(97)];
  const spared = [live, unsettled, one(96, { ends: false, executor: "temporal" }), one(95, { format: 99 }), "0-notes"];
  spared.push(one(94, { pipeline: "q" }), one(1, { pipeline: "q" }));
  const going = [damaged, one(93, { ends: false }), ...addRuns(stateDir, 3, 92)];
  const newest = addRuns(stateDir, 999, 40);
  onTestFinished(lockFile(fileOf(stateDir, live))?.release as () => void);
  mkdirSync(join(stateDir, "unsettled"));
  writeFileSync(join(stateDir, "unsettled", unsettled), "");
  for (const runId of [damaged, "0-notes"]) writeFileSync(fileOf(stateDir, runId), "");
  const left = (ids: string[]) => ids.filter((runId) => existsSync(fileOf(stateDir, runId)));

  for (const runs of ["forever", "100d"] as const) rmSync(fileOf(stateDir, (await chore({ runs }).run(place)).runId));
  expect(left(going)).toEqual(going);
  await chore().run(place);
  expect([left(going), left(spared), left(newest)]).toEqual([[], spared, newest]);
  // Two more have left the newest 1,000 by the next pass.
  await chore().run(place);
  expect(left(newest)).toEqual(newest);
  passDays(1 / 24);
  await chore().run(place);
  expect(left(newest)).toEqual(newest.slice(2));
  await expect(chore().getRun(damaged, place)).rejects.toMatchObject({ code: "unknown_run" });
});

test("a backlog is worked off over several runs, and a long listing follows its folder", async () => {
  const place = inMemory();
  const count = () => readdirSync(join(place.stateDir, "runs")).filter((name) => name.endsWith(".jsonl")).length;
  addRuns(place.stateDir, 10_050, 50);
  const recent = addRuns(place.stateDir, 1100, 29);
  utimesSync(join(place.stateDir, "runs"), 1000, 1000);
  const newest = async () => (await chore().listRuns({ ...place, limit: 2 })).map(({ runId }) => runId);
  expect([await newest(), await newest()]).toEqual(Array(2).fill(recent.slice(-2).reverse()));
  const { runId } = await chore().run(place);
  expect([count(), await newest()]).toEqual([1151, [runId, recent.at(-1)]]);
  await chore().run(place);
  expect(count()).toBe(1102);
}, 120_000);

test.each([{ runs: 5000 }, { ledger: "1 year" }, { run: "365d" }, "90d", null])("%j is no retention", (retention) => {
  expect(chore(retention as never).validate()).toMatchObject([{ code: "invalid_option" }]);
});

const n = { n: t.int32() };
const visits = pipeline("p").source("visits", (s) =>
  s
    .schema(n)
    .append()
    .rows(() => [{ n: 1 }]),
);

const countIn = async (table: string, place: object) =>
  Number((await visits.query(`select count(*)::int as n from ${table}`, place)).rows[0]?.n);

/** Leaves only the first event, as if the run had been killed after its commits. */
function asCrashed(stateDir: string, { runId }: { runId: string }): string {
  writeFileSync(fileOf(stateDir, runId), `${readFileSync(fileOf(stateDir, runId), "utf8").split("\n")[0]}\n`);
  return runId;
}

test("the ledger keeps what a rerun needs, and a rerun is refused once another state folder has pruned that", async () => {
  const place = inMemory();
  for (let count = 0; count < 3; count++) await visits.run(place);
  passDays(2);
  const crashed = asCrashed(place.stateDir, await visits.run(place));
  await visits.run(place);
  passDays(40);
  await visits.run(place);
  await visits.rerun(crashed, place);
  expect([await countIn("bronze.visits", place), await countIn("_segmentstream.ledger", place)]).toEqual([6, 4]);
  passDays(1);
  await visits.run({ ...place, stateDir: scratchFolder() });
  await expect(visits.rerun(crashed, place)).rejects.toThrow("could add them twice");
  expect(await countIn("bronze.visits", place)).toBe(7);
});

test("the ledger is pruned once a day, and a failure to is only a warning", async () => {
  const { warehouse, stateDir } = inMemory();
  const pruneLedger = vi.fn(() => Promise.reject(new Error("No right to delete.")));
  const open: Warehouse["open"] = async (options) => ({ ...(await warehouse.open(options)), pruneLedger });
  const place = { stateDir, warehouse: { ...warehouse, open } };
  vi.useFakeTimers({ toFake: ["Date"], now: new Date("2024-03-10T12:00Z") });
  await visits.run(place);
  await visits.run(place);
  passDays(1);
  const { runId } = await visits.run(place);
  await visits.run(place);
  expect(pruneLedger).toHaveBeenCalledOnce();
  expect(JSON.stringify(await visits.getRun(runId, place))).toContain("The ledger was not pruned: No right to delete.");
});

const ACTIONS = ["run", "run", "stale", "day", "crash", "rerun", "edit", "preview", "promote", "rollback"] as const;

/** What a user sees after each of some actions, a day apart, and how many rows the metadata has in the end. */
async function seenWith(ledger: RetentionOptions["ledger"], actions: readonly (typeof ACTIONS)[number][]) {
  vi.useFakeTimers({ toFake: ["Date"], now: new Date("2024-03-10T12:00Z") });
  const place = inMemory();
  const all = { ...place, partitions: { from: "2024-03-01", to: "2024-03-02" } };
  let [edits, today, crashed] = [0, 0, "none"];
  const shop = () =>
    visits
      .retention({ ledger })
      .source("orders", (s) =>
        s
          .schema(n)
          .mergeOn("n")
          .incremental("n", { start: 0 })
          .rows(({ cursor }) => [{ n: cursor.start + 1 }]),
      )
      .source("days", (s) =>
        s
          .schema({ day: t.date(), ...n })
          .partitionBy("day", daily("2024-03-01").until("2024-03-02"))
          .rows(({ partition }) => [{ day: partition.first, n: today }]),
      )
      .model("total", (m) => m.schema(n).sql(`select (sum(n) + ${edits})::int as n from orders`))
      .task("tell", (k) => k.after("total").run(() => {}));
  const act = {
    run: () => shop().run(all),
    stale: () => shop().run({ ...place, partitions: "stale" }),
    day: () => shop().run({ ...place, select: ["days"], partitions: { latest: 1 } }),
    crash: async () => (crashed = asCrashed(place.stateDir, await shop().run(all))),
    rerun: () => shop().rerun(crashed, place),
    edit: async () => edits++,
    preview: (): Promise<unknown> => act.edit().then(() => shop().createPreview("next", place)),
    promote: () => shop().promote("next", place),
    rollback: () => shop().rollback(place),
  };
  const seen: unknown[] = [];
  for (const action of ["run", "run", "run", ...actions] as const) {
    passDays(1);
    today++;
    const outcome = await act[action]().then(
      () => action,
      (error) => (["rerun", "promote", "rollback"].includes(action) ? error.code : Promise.reject(error)),
    );
    const status = JSON.stringify(await shop().status(place)).replace(/(\d{8}-\d{6}-\d{3})\w{4}/g, "$1");
    const tables = "select n from bronze.visits union all from bronze.orders union all select n from bronze.days";
    seen.push(
      outcome,
      status,
      (await shop().query(`${tables} order by n`, place)).rows,
      await shop().read("total", place),
    );
  }
  return {
    seen,
    rows: (await countIn("_segmentstream.ledger", place)) + (await countIn("_segmentstream.work", place)),
  };
}

test("whatever is done, a pipeline whose ledger is pruned behaves as one that keeps it all", async () => {
  const shipping = ["preview", "day", "promote", "day", "rollback", "crash", "run", "run", "rerun"] as const;
  await fc.assert(
    fc.asyncProperty(fc.array(fc.constantFrom(...ACTIONS), { minLength: 7, maxLength: 9 }), async (actions) => {
      const [pruned, whole] = [await seenWith("0s", actions), await seenWith("forever", actions)];
      expect(pruned.seen).toEqual(whole.seen);
      expect(pruned.rows).toBeLessThan(whole.rows);
      if (actions.join() === shipping.join()) expect(pruned.seen).toEqual(expect.arrayContaining([...shipping]));
    }),
    { seed: 29, numRuns: 2, examples: [[[...shipping]]], endOnFailure: true },
  );
}, 240_000);

import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { daily } from "@segmentstream/partitions";
import { duckdb } from "@segmentstream/warehouse/duckdb";
import { beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { pipeline, type ScheduleBuilder, type ScheduleFailure, type ServeOptions } from "../src/index.js";
import { scratchFolder } from "./support.js";

type Timing = (schedule: ScheduleBuilder<{ sync: true }>) => ScheduleBuilder<{ sync: true }>;

const days = daily("2040-01-01").timezone("Asia/Kolkata");
const nightly: Timing = (s) => s.cron("0 0 * * *").latest(1);
const setClock = (time: string) => vi.setSystemTime(new Date(`2040-01-${time}+05:30`));

let place: { stateDir: string; warehouse: ReturnType<typeof duckdb> };
let built: string[];
let work: (signal: AbortSignal) => unknown;

beforeEach(() => {
  vi.useFakeTimers({ toFake: ["Date"] });
  setClock("01T12:00:00");
  [place, built, work] = [{ stateDir: scratchFolder(), warehouse: duckdb(":memory:") }, [], () => {}];
  return () => vi.useRealTimers();
});

const jobOnly = () =>
  pipeline("shop")
    .task("pull", (k) =>
      k
        .partitionOn(days)
        .retry({ attempts: 1 })
        .run(async ({ partition, signal }) => {
          built.push(partition.keys.join().slice(8));
          await work(signal);
        }),
    )
    .job("sync", (j) => j.select("pull"));
const shop = (timing: Timing) => jobOnly().schedule("tick", (s) => timing(s.job("sync")));

/** Starts a new server at each time, as a restart does, and gives the days that each built. */
async function servedAt(timing: Timing, ...times: string[]): Promise<string[]> {
  const all = [];
  for (const time of times) {
    setClock(time);
    await (await shop(timing).serve({ ...place, once: true })).ended;
    all.push(built.splice(0).join());
  }
  return all;
}

async function serving(served: Pick<ReturnType<typeof shop>, "serve">, options: ServeOptions = {}) {
  const server = await served.serve({ ...place, ...options });
  onTestFinished(() => server.stop(AbortSignal.abort()));
  return server;
}

const statuses = () =>
  shop(nightly)
    .listSchedules(place)[0]
    ?.ticks.map(({ status, count }) => status + (count ?? ""));

test("ticks in Kolkata do not miss the day boundary, and a restart never repeats one", async () => {
  expect(
    await servedAt(
      nightly,
      "01T12:00:00",
      "01T23:59:59",
      "02T00:00:00",
      "02T00:00:01",
      "01T23:00:00",
      "02T00:00:00",
      "03T00:00:30",
    ),
  ).toEqual(["", "", "01", "", "", "", "02"]);
  expect(shop(nightly).listSchedules(place)).toMatchObject([
    {
      timezone: "Asia/Kolkata",
      nextTicks: ["2040-01-03T18:30:00.000Z", "2040-01-04T18:30:00.000Z", "2040-01-05T18:30:00.000Z"],
    },
  ]);
});

test.each([
  [undefined, "06", ["succeeded", "missed5"]],
  [0, "", ["missed6"]],
  [3, "04,05,06", ["succeeded", "succeeded", "succeeded", "missed3"]],
])(
  "missed ticks do not vanish: catchUp(%s) runs them for their own days, and logs the rest",
  async (most, caught, log) => {
    const timing: Timing = (s) => (most === undefined ? nightly(s) : nightly(s).catchUp(most));
    expect(await servedAt(timing, "01T12:00:00", "07T09:00:00", "07T10:00:00")).toEqual(["", caught, ""]);
    expect(statuses()).toEqual(log);
  },
);

test("editing a cron or its zone replays nothing", async () => {
  await servedAt(nightly, "01T12:00:00");
  expect(await servedAt((s) => s.cron("0 * * * *").latest(1).catchUp(50), "05T09:00:01", "05T10:00:00")).toEqual([
    "",
    "04",
  ]);
  expect(await servedAt((s) => s.cron("0 * * * *").timezone("UTC").latest(1).catchUp(50), "07T09:31:00")).toEqual([""]);
});

test("unpausing replays nothing", async () => {
  const timing: Timing = (s) => nightly(s).catchUp(50);
  await servedAt(timing, "01T12:00:00");
  await shop(timing).pauseSchedule("tick", place);
  expect(await servedAt(timing, "03T00:00:00")).toEqual([""]);
  expect(shop(timing).listSchedules(place)).toMatchObject([{ paused: true, nextTicks: [] }]);
  setClock("05T00:01:00");
  await shop(timing).resumeSchedule("tick", place);
  expect(await servedAt(timing, "05T00:02:00", "06T00:00:00")).toEqual(["", "05"]);
  await expect(shop(timing).pauseSchedule("tock", place)).rejects.toMatchObject({ code: "unknown_schedule" });
});

test("every() is due at once, and then a gap after its run has ended", async () => {
  work = () => vi.setSystemTime(Date.now() + 600_000);
  const timing: Timing = (s) => s.every("15m").latest(1, { includeToday: true });
  expect(await servedAt(timing, "02T12:00:00", "02T12:24:59", "02T12:25:00", "09T12:00:00")).toEqual([
    "02",
    "",
    "02",
    "09",
  ]);
});

test("stale() builds what is missing", async () => {
  expect(await servedAt((s) => s.every("1h").stale(), "03T12:00:00", "04T12:00:00")).toEqual(["01,02", "03"]);
});

test("a failing run and a failing hook stop nothing, and a crash is reported once and not run again", async () => {
  const failures: ScheduleFailure[] = [];
  const warnings: string[] = [];
  const timing: Timing = (s) =>
    nightly(s).onFailure((failure) => Promise.reject(new Error(`call ${failures.push(failure)}`)));
  const server = await serving(shop(timing), { onWarning: ({ code }) => warnings.push(code) });
  work = () => (built.length === 1 ? Promise.reject(new Error("The API is down.")) : undefined);
  await expect
    .poll(() => readdirSync(join(place.stateDir, "schedules"), { recursive: true }).join())
    .toMatch(/ticks.json(,|$)/);
  for (const [time, log] of [
    ["02T00:00:00", ["failed"]],
    ["03T00:00:00", ["succeeded", "failed"]],
  ] as const) {
    setClock(time);
    await expect.poll(statuses).toEqual(log);
  }
  await server.stop();
  const [failed] = (await shop(timing).listRuns(place)).slice(-1);
  expect(failures).toMatchObject([
    {
      schedule: "tick",
      job: "sync",
      tick: "2040-01-01T18:30:00.000Z",
      runId: failed?.runId,
      error: { message: expect.stringContaining("The API is down.") },
    },
  ]);
  expect(warnings).toEqual(["hook_failed"]);

  const [folder] = readdirSync(join(place.stateDir, "schedules"));
  const file = join(place.stateDir, "schedules", folder as string, "tick.ticks.json");
  writeFileSync(file, readFileSync(file, "utf8").replace("succeeded", "running"));
  expect(statuses()).toEqual(["crashed", "failed"]);
  built.length = 0;
  expect(
    await servedAt((s) => nightly(s).onFailure((failure) => failures.push(failure)), "03T00:01:00", "03T00:02:00"),
  ).toEqual(["", ""]);
  expect(failures.map(({ error }) => error.code)).toEqual(["run_failed", "run_cut_short"]);
});

test("a job never overlaps itself, whoever started it", async () => {
  setClock("03T12:00:00");
  let [running, most] = [0, 0];
  let release = () => {};
  const released = new Promise<void>((resolve) => (release = resolve));
  work = async () => {
    most = Math.max(most, ++running);
    await released;
    await new Promise((resolve) => setTimeout(resolve, 30));
    running--;
  };
  const twice = shop((s) => s.every("1h").latest(1)).schedule("other", (s) => s.job("sync").every("1h").latest(1));
  const byHand = twice.run("sync", { ...place, partitions: { keys: ["2040-01-01"] } });
  await expect.poll(() => built).toEqual(["01"]);
  await (await twice.serve({ ...place, once: true })).ended;
  release();
  await byHand;
  await (await twice.serve({ ...place, once: true })).ended;
  expect([built, most]).toEqual([["01", "02", "02"], 1]);
});

test("a second server says who holds the pipeline, and stopping drains unless it is cancelled", async () => {
  setClock("03T12:00:00");
  let finish = () => {};
  work = (signal) =>
    new Promise<void>((resolve) => {
      finish = resolve;
      signal.addEventListener("abort", () => resolve());
    });
  const failures: string[] = [];
  const often = shop((s) =>
    s
      .every("1h")
      .latest(1)
      .onFailure(({ error }) => failures.push(error.code)),
  );
  await expect(often.serve({ ...place, prepare: () => Promise.reject(new Error("No port.")) })).rejects.toThrow(
    "No port.",
  );
  expect(statuses()).toEqual([]);
  const first = await serving(often);
  await expect(often.serve(place)).rejects.toMatchObject({
    code: "already_serving",
    message: expect.stringContaining(`process ${process.pid}`),
  });
  await expect.poll(() => built).toHaveLength(1);
  const stopped = first.stop();
  setTimeout(() => finish(), 50);
  await stopped;
  setClock("03T14:00:00");
  const second = await serving(often);
  await expect.poll(() => built).toHaveLength(2);
  await second.stop(AbortSignal.timeout(10));
  expect([statuses(), failures]).toEqual([["cancelled", "succeeded"], ["run_cut_short"]]);
});

test.each<[Timing, string]>([
  [(s) => s.latest(1), "unfinished"],
  [(s) => s.cron("0 3 * * *"), "partitions_required"],
  [(s) => s.cron("*/30 * * * *").stale(), "invalid_cron"],
  [(s) => nightly(s).timezone("Mars/Olympus"), "unknown_time_zone"],
  [(s) => nightly(s).every("1h"), "invalid_builder"],
  [(s) => nightly(s).stale(), "invalid_builder"],
  [(s) => nightly(s).catchUp(101), "invalid_option"],
  [(s) => s.every("1h").stale().catchUp(1), "invalid_option"],
  [(s) => s.every("1h").stale().timezone("UTC"), "invalid_option"],
  [(s) => s.every("0s").stale(), "invalid_option"],
  [(s) => s.every("1m").latest(0), "invalid_option"],
])("a wrong schedule is a problem: %#", (timing, code) => {
  expect(shop(timing).validate()).toMatchObject([{ code, subject: { schedule: "tick" } }]);
});

test("a schedule names a job that exists", () => {
  const misspelt = jobOnly().schedule("tick", (s) => s.job("synk" as never).every("1h"));
  expect(misspelt.validate()).toMatchObject([
    { code: "unknown_job", message: expect.stringContaining('Did you mean "sync"?') },
  ]);
});

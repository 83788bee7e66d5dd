import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { daily } from "@segmentstream/partitions";
import { t } from "@segmentstream/schema";
import { duckdb } from "@segmentstream/warehouse/duckdb";
import { beforeEach, describe, expect, it, onTestFinished, vi } from "vitest";
import {
  type Alert,
  type NotifyOptions,
  PipelineError,
  pipeline,
  type ServeOptions,
  type Serving,
  type Warehouse,
} from "../src/index.js";
import { failedRun, gate, inMemory, scratchFolder } from "./support.js";

let [alerts, rows, place]: [Alert[], () => object[], { stateDir: string }] = [[], () => [], { stateDir: "" }];
const collect = (alert: Alert) => void alerts.push(alert);
const fail = (): never => {
  throw new Error("The origin is down.");
};
/** Those since it was last called. */
const events = () => alerts.splice(0).map(({ event, of }) => (of ? `${event} ${of}` : event));

beforeEach(() => {
  [alerts, rows, place] = [[], () => [{ id: 1 }], { stateDir: scratchFolder() }];
});

const quiet = () =>
  pipeline("shop")
    .source("orders", (s) =>
      s
        .schema({ id: t.int64() })
        .deadLetters()
        .retry({ attempts: 2, backoff: "1ms" })
        .rows(() => rows() as never),
    )
    .model("counted", (m) => m.sql("select count(*) as n from orders"))
    .check("few", (c) => c.on("orders").warnOnly().rowCount({ max: 2 }))
    .job("load", (j) => j.select("orders").withDownstream());
const shop = (options?: NotifyOptions) => quiet().notify(collect, options);
const attempt = (built: { run(options: object): Promise<unknown> }, options: object = {}) =>
  built.run({ ...place, ...options }).catch(() => {});

async function serving(built: { serve(options: ServeOptions): Promise<Serving> }, options: ServeOptions = {}) {
  const server = await built.serve({ ...place, onWarning() {}, ...options });
  onTestFinished(() => server.stop(AbortSignal.abort()));
  return server;
}
const until = (holds: () => unknown) =>
  vi.waitFor(() => expect(holds()).toBeTruthy(), { timeout: 30_000, interval: 20 });

describe("an alert", () => {
  it("tells of a failure once, after its retries, and then of its end", async () => {
    await attempt(shop());
    rows = fail;
    const { runId } = await failedRun(shop().run(place));
    await attempt(shop());
    await attempt(shop());
    expect(alerts).toMatchObject([
      { event: "failed", assets: ["orders"], runId, command: `segmentstream runs show ${runId}` },
    ]);
    const [{ text, since, command }] = alerts.splice(0) as [Alert];
    for (const part of ['"shop"', "The origin is down.", since, command]) expect(text).toContain(part);
    rows = () => [{ id: 1 }];
    await attempt(shop());
    await attempt(shop());
    expect(events()).toEqual(["recovered failed"]);
  });

  it("tells of a check that warns, of dead letters and of drift, each when it is new", async () => {
    const told = async (given: object[]) => {
      rows = () => given;
      await attempt(shop());
      await attempt(shop());
      return events();
    };
    expect(await told([{ id: 1 }, { id: 2 }, { id: 3 }])).toEqual(["warned"]);
    expect(await told([{ id: 1 }])).toEqual(["recovered warned"]);
    expect(await told([{ id: 1 }, { id: "x" }])).toEqual(["warned"]);
    expect(await told([{ id: 1, note: "a" }])).toEqual(["drift"]);
    expect(await told([{ id: 1, note: "a", more: 1 }])).toEqual(["drift"]);
  });

  it("tells of a column that an inferring source gains, but not of its first", async () => {
    const inferring = pipeline("shop")
      .source("orders", (s) => s.rows(() => rows()))
      .notify(collect);
    await attempt(inferring);
    rows = () => [{ id: 1, note: "a" }];
    await attempt(inferring);
    expect(alerts).toMatchObject([{ event: "drift", text: expect.stringContaining('"note"') }]);
  });

  it("does not call an asset recovered while a day of it has failed", async () => {
    let failing = ["2024-01-01", "2024-01-03"];
    const days = pipeline("shop")
      .task("pull", (k) =>
        k.partitionOn(daily("2024-01-01")).run(({ partition }) => failing.includes(partition.first) && fail()),
      )
      .notify(collect);
    const told = async (from: string, to = from) => {
      await attempt(days, { partitions: { from, to } });
      return events();
    };
    expect([await told("2024-01-01"), await told("2024-01-02"), await told("2024-01-03")]).toEqual([
      ["failed"],
      [],
      ["failed"],
    ]);
    expect((await days.status(place)).assets[0]?.failed?.keys).toEqual(failing);
    failing = [];
    expect([await told("2024-01-03"), await told("2024-01-01")]).toEqual([[], ["recovered failed"]]);
  });

  it("goes only to the channels that list its event, or the one that it ends", async () => {
    rows = () => [{ id: 1 }, { id: 2 }, { id: 3 }];
    const built = shop({ on: ["failed", "recovered"] });
    await attempt(built);
    rows = fail;
    await attempt(built);
    rows = () => [{ id: 1 }];
    await attempt(built);
    expect(events()).toEqual(["failed", "recovered failed"]);
  });

  it("ends when its asset is removed", async () => {
    rows = fail;
    await attempt(shop());
    await attempt(
      pipeline("shop")
        .task("other", (k) => k.run(() => {}))
        .notify(collect),
    );
    expect(events()).toEqual(["failed", "recovered failed"]);
  });

  it("tells of a warehouse that cannot be reached, but not of a wrong command", async () => {
    const warehouse: Warehouse = { ...duckdb(), open: async () => fail() };
    await attempt(shop(), { select: ["nothing"] });
    expect(events()).toEqual([]);
    for (const partitions of ["stale", undefined]) await attempt(shop(), { warehouse, partitions });
    expect([events(), (await shop().status(place)).failedJobs]).toMatchObject([["failed"], [{ job: null }]]);
    await attempt(shop());
    expect(events()).toEqual(["recovered failed"]);
  });

  it("tells of a run whose process has died, which only a run of the same assets mends", async () => {
    const { runId } = await quiet().run({ ...place, select: ["orders"] });
    const file = join(place.stateDir, "runs", `${runId}.jsonl`);
    writeFileSync(file, readFileSync(file, "utf8").replace(/(step\.started.*\n)[\s\S]*/, "$1"));
    await attempt(shop(), { select: ["counted"] });
    expect(alerts.splice(0)).toMatchObject([
      { event: "failed", runId, assets: ["orders"], error: { code: "run_cut_short" } },
    ]);
    await attempt(shop());
    expect(events()).toEqual(["recovered failed"]);
  });

  it("tells of a run that the command has cancelled for a fault, but not of an interruption", async () => {
    for (const code of ["interrupted", "uncaught_error"]) {
      const cancelling = new AbortController();
      rows = () => {
        cancelling.abort(new PipelineError({ code, message: "Stopped.", remedy: "None." }));
        return [];
      };
      await attempt(shop(), { signal: cancelling.signal });
    }
    expect(alerts).toMatchObject([{ event: "failed", error: { code: "uncaught_error" } }]);
  });
});

describe("no alert", () => {
  it("comes of a preview or a warehouse in memory, then or later", async () => {
    await attempt(shop());
    rows = fail;
    await attempt(shop(), { warehouse: inMemory().warehouse });
    await shop()
      .createPreview("next", { ...place, select: ["orders"] })
      .catch(() => {});
    rows = () => [{ id: 1 }];
    await attempt(shop());
    expect(events()).toEqual([]);
  });

  it("of a target with no exports goes to a channel that is not its own", async () => {
    const own: string[] = [];
    const built = shop()
      .target("prod")
      .target("dev", { exports: false })
      .target("staging", { exports: false })
      .notify(({ target }) => own.push(`staging: ${target}`), { target: "staging" })
      .notify(({ target }) => own.push(`prod: ${target}`), { target: "prod" });
    rows = fail;
    for (const target of ["dev", "staging", "prod"]) await attempt(built, { target });
    expect([alerts.map(({ command }) => command.split(" ").slice(-2)), own]).toEqual([
      [["--target", "prod"]],
      ["staging: staging", "prod: prod"],
    ]);
  });
});

describe("the outbox", () => {
  it("keeps what a channel did not take, in order, and fails no run", async () => {
    const printed = vi.spyOn(console, "error").mockImplementation(() => {});
    onTestFinished(() => printed.mockRestore());
    const [late, isDown] = [[] as Alert[], { now: true }];
    const built = shop().notify((alert) => (isDown.now ? fail() : late.push(alert)));
    rows = fail;
    await attempt(built);
    rows = () => [{ id: 1 }];
    await built.run(place);
    expect(printed).toHaveBeenCalledWith(expect.stringContaining("The origin is down."));
    isDown.now = false;
    await built.run(place);
    await built.run(place);
    expect([late.length, late]).toEqual([2, alerts]);
  });

  it("gives each alert once to runs that end together", async () => {
    const built = pipeline("shop")
      .task("a", (k) => k.run(fail))
      .task("b", (k) => k.run(fail))
      .notify(collect);
    await Promise.all(["a", "b", "a", "b"].map((name) => attempt(built, { select: [name], wait: "1m" })));
    expect(alerts.flatMap(({ assets }) => assets).sort()).toEqual(["a", "b"]);
  });

  it.each([
    [
      "is damaged",
      (folder: string) => {
        mkdirSync(folder);
        writeFileSync(join(folder, "state.json"), "{");
      },
    ],
    ["cannot be written", (folder: string) => symlinkSync(join(folder, "..", "gone", "away"), folder)],
  ])("still delivers if its file %s", async (_, spoil) => {
    const printed = vi.spyOn(console, "error").mockImplementation(() => {});
    onTestFinished(() => printed.mockRestore());
    spoil(join(place.stateDir, "monitor"));
    rows = fail;
    await attempt(shop());
    expect([events(), printed.mock.calls.length > 0]).toEqual([["failed"], true]);
  });

  it("is not needed for runs to be taken in", async () => {
    mkdirSync(join(place.stateDir, "unsettled"));
    for (let at = 0; at < 50; at++) writeFileSync(join(place.stateDir, "unsettled", `20240101-000000-${at}`), "");
    rows = fail;
    await attempt(quiet());
    expect(readdirSync(join(place.stateDir, "unsettled")).filter((name) => /^\d/.test(name))).toEqual([]);
    expect((await quiet().status(place)).assets[0]?.failed?.error?.message).toContain("The origin is down.");
  });
});

describe("a server", () => {
  const often = () => shop().schedule("often", (s) => s.job("load").every("10ms"));

  it("alerts once however many ticks fail, and calls onFailure for each", async () => {
    const hooked: unknown[] = [];
    rows = fail;
    const server = await serving(
      shop().schedule("often", (s) =>
        s
          .job("load")
          .every("10ms")
          .onFailure((each) => hooked.push(each)),
      ),
    );
    await until(() => hooked.length >= 3 && alerts.length > 0);
    expect(server.report().assets[0]).toMatchObject({ asset: "orders", failed: { keys: [] }, lastSuccess: null });
    rows = () => [{ id: 1 }];
    await until(() => alerts.length > 1);
    expect(events()).toEqual(["failed", "recovered failed"]);
  });

  it("says that it is blocked by whatever holds the warehouse, and when that lets go", async () => {
    const [real, held] = [duckdb(), gate()];
    vi.useFakeTimers({ toFake: ["setTimeout"], shouldAdvanceTime: true });
    onTestFinished(() => void vi.useRealTimers());
    let isWaiting = false;
    const warehouse: Warehouse = {
      ...real,
      async open(options) {
        options.onWait?.("process 42");
        isWaiting ||= options.access === "write";
        await held.opened;
        return real.open({ ...options });
      },
    };
    await serving(often(), { warehouse });
    await until(() => isWaiting);
    expect(alerts).toEqual([]);
    vi.advanceTimersByTime(31_000);
    await until(() => alerts.length > 0);
    expect(alerts[0]?.text).toContain("process 42");
    held.open();
    await until(() => alerts.length > 1);
    expect(events()).toEqual(["blocked", "recovered blocked"]);
  });

  it("calls its heartbeat only while all is well", async () => {
    let beats = 0;
    await serving(often().heartbeat(() => beats++, { every: "10ms" }));
    await until(() => beats > 1);
    rows = fail;
    await until(() => alerts.length > 0);
    const [before, meanwhile] = [beats, [] as number[]];
    rows = () => (meanwhile.length > 6 ? [{ id: 1 }] : meanwhile.push(beats) && fail()) as object[];
    await until(() => beats > before);
    expect([meanwhile.length, new Set(meanwhile)]).toEqual([7, new Set([before])]);
  });

  it("calls no heartbeat while its warehouse cannot be reached, and forgets a failed job that is gone", async () => {
    let beats = 0;
    const down: Warehouse = { ...duckdb(), open: async () => fail() };
    const built = pipeline("shop")
      .task("pull", (k) => k.run(() => {}))
      .heartbeat(() => beats++);
    await (await serving(built, { once: true, warehouse: down })).ended;
    await built
      .job("old", (j) => j.select("pull"))
      .run("old", { ...place, warehouse: down })
      .catch(() => {});
    expect(beats).toBe(0);
    await (await serving(built, { once: true })).ended;
    expect(beats).toBe(1);
  });

  it("tells of lateness, gives a new asset its time first, and sees a run by hand end it", async () => {
    const built = pipeline("shop")
      .task("pull", (k) => k.freshWithin("2h").run(() => {}))
      .notify(collect);
    const after = async (hours: number) => {
      vi.setSystemTime(Date.now() + hours * 3_600_000);
      await (await serving(built, { once: true })).ended;
      return events();
    };
    onTestFinished(() => void vi.useRealTimers());
    expect([await after(0), await after(1), await after(1.5), await after(1)]).toEqual([[], [], ["late"], []]);
    await built.run(place);
    expect(await after(0)).toEqual(["recovered late"]);
  });
});

it("validates its channels", () => {
  const codes = (built: { validate(): { message: string }[] }) => built.validate().map(({ message }) => message);
  expect(codes(quiet().notify("https://example.com" as never))).toEqual([expect.stringContaining("notify()")]);
  expect(codes(shop({ on: ["fail" as never] }))).toEqual([expect.stringContaining("the on of notify()")]);
  expect(codes(shop({ target: "prod" }))).toEqual([expect.stringContaining('"prod"')]);
  expect(codes(quiet().heartbeat(collect, { every: "0s" }))).toHaveLength(1);
});

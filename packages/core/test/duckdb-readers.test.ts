// Other programs read our files with DuckDB 1.4, which runs in a process of its own.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { t } from "@segmentstream/schema";
import { type DuckdbOptions, duckdb } from "@segmentstream/warehouse/duckdb";
import { beforeEach, describe, expect, it, onTestFinished, vi } from "vitest";
import { toDuckdb } from "../../io/src/duckdb.js";
import { type Alert, pipeline } from "../src/index.js";
import { failedRun, scratchFolder } from "./support.js";

const CLIENT = fileURLToPath(new URL("../../../.ci/installs/node_modules/duckdb-1.4", import.meta.url));
const READER = `
  const { DuckDBInstance } = require(process.argv[1]);
  (async () => {
    const connection = await (await DuckDBInstance.create(process.argv[2], { access_mode: process.argv[3] })).connect();
    for await (const sql of require("node:readline").createInterface(process.stdin))
      console.log(JSON.stringify(await connection.runAndReadAll(sql).then((found) => found.getRowsJson(), String)));
  })();`;

/** It holds the file until it is closed. */
function reader(file: string, mode = "READ_ONLY") {
  const child = spawn(process.execPath, ["-e", READER, CLIENT, file, mode], { stdio: ["pipe", "pipe", "inherit"] });
  const [lines, ended] = [createInterface(child.stdout)[Symbol.asyncIterator](), once(child, "exit")];
  const close = async () => void (child.kill("SIGKILL") && (await ended));
  onTestFinished(close);
  const ask = async (sql: string) => child.stdin.write(`${sql}\n`) && JSON.parse((await lines.next()).value);
  return { ask, close };
}

async function read(file: string, ...statements: string[]): Promise<unknown[]> {
  const { ask, close } = reader(file);
  const answers = [];
  for (const sql of statements) answers.push(await ask(sql));
  return close().then(() => answers);
}

const TABLES = "select schema_name || '.' || table_name from duckdb_tables() order by 1";
let [folder, ids] = ["", [1]];
const at = (name: string) => join(folder, name);
beforeEach(({ skip }) => {
  skip(!existsSync(CLIENT), "DuckDB 1.4 is not installed: run npm ci --prefix .ci/installs");
  [folder, ids] = [scratchFolder(), [1]];
});

const shop = (snapshot?: DuckdbOptions["snapshot"], file = "shop.duckdb") =>
  pipeline("shop")
    .warehouse(duckdb(at(file), { snapshot }))
    .source("orders", (s) => s.schema({ id: t.int32() }).rows(() => ids.map((id) => ({ id }))))
    .model("counted", (m) => m.tier("gold").description("How many").sql("select count(*)::int as n from orders"))
    .model("shown", (m) => m.tier("gold").view().sql("select max(id) as id from orders"));
const place = () => ({ stateDir: at("state") });

it("opens a new warehouse and an exported file, with every type", async () => {
  const schema = {
    ...{ a: t.int64(), b: t.decimal(38, 9), c: t.timestamp(), d: t.date(), e: t.json(), f: t.bytes(), g: t.interval() },
    ...{ h: t.array(t.struct({ x: t.string() })), i: t.localTimestamp(), j: t.time(), k: t.float64(), l: t.boolean() },
  };
  const row = { a: 2n ** 63n - 1n, b: "1.000000001", c: "2024-03-01T10:00:00.000001Z", e: { y: 1 }, h: [{ x: "é" }] };
  await shop()
    .source("all_types", (s) =>
      s
        .schema(schema)
        .index("a")
        .rows(() => Array(5000).fill(row)),
    )
    .export("copy", (e) => e.from("all_types").write(toDuckdb(at("out.duckdb"), { table: "all_types" })))
    .run(place());
  const values = (table: string) =>
    `select distinct a, b, epoch_us(c), e->>'y', h[1].x, coalesce(d::text, f::text, g::text, i::text, j::text, k::text, l::text) from ${table}`;
  const expected = [["9223372036854775807", "1.000000001", "1709287200000001", "1", "é", null]];
  expect(
    await read(at("shop.duckdb"), "select left(version(), 4)", values("bronze.all_types"), "from gold.shown"),
  ).toEqual([[["v1.4"]], expected, [[1]]]);
  expect(await read(at("out.duckdb"), values("all_types"))).toEqual([expected]);
});

describe("a snapshot", () => {
  it.each(["READ_ONLY", "READ_WRITE"])(
    "makes no run wait for a reader that is %s, which keeps what it has opened",
    async (mode) => {
      const built = shop(at("bi.duckdb"));
      await built.run(place());
      const early = reader(at("bi.duckdb"), mode);
      expect(await early.ask(TABLES)).toEqual([["bronze.orders"], ["gold.counted"], ["gold.shown"]]);
      await early.ask("delete from gold.shown");
      ids = [1, 2];
      await built.run({ ...place(), wait: "0s" });
      const comment = "select comment from duckdb_tables() where table_name = 'counted'";
      expect(await read(at("bi.duckdb"), "from gold.counted, gold.shown", comment)).toEqual([[[2, 2]], [["How many"]]]);
      expect(await early.ask("from gold.counted")).toEqual([[1]]);
    },
  );

  it("has only the chosen tiers, is left alone while they are the same, and follows a failed run and a prune", async () => {
    const tables = (tiers: string[]) =>
      pipeline("shop")
        .warehouse(duckdb(at("shop.duckdb"), { snapshot: { path: at("bi.duckdb"), tiers } }))
        .source("orders", (s) =>
          s.schema({ id: t.int32(), note: t.string() }).rows(() => ids.map((id) => ({ id, note: "hunter2" }))),
        );
    const built = (tiers = ["gold"]) =>
      tables(tiers).model("counted", (m) => m.tier("gold").sql("select count(*)::int as n from orders"));
    await built(["bronze", "gold"]).run(place());
    await built().run(place());
    expect([await read(at("bi.duckdb"), TABLES), readFileSync(at("bi.duckdb")).includes("hunter2")]).toEqual([
      [[["gold.counted"]]],
      false,
    ]);
    const { ino } = statSync(at("bi.duckdb"));
    ids = [2];
    await built().run(place());
    expect(statSync(at("bi.duckdb")).ino).toBe(ino);
    ids = [1, 2];
    await failedRun(
      built()
        .task("fails", (k) => k.run(() => Promise.reject(new Error("No."))))
        .run(place()),
    );
    expect(await read(at("bi.duckdb"), "from gold.counted")).toEqual([[[2]]]);
    await tables(["gold"]).prune({ ...place(), yes: true });
    expect([await read(at("bi.duckdb"), TABLES), readdirSync(folder).filter((name) => name.includes("draft"))]).toEqual(
      [[[]], []],
    );
  });

  it("follows a promotion and a rollback, and refuses a misspelt tier", async () => {
    const built = shop(at("bi.duckdb"));
    await built.run(place());
    ids = [1, 2];
    await built.createPreview("next", { ...place(), select: ["orders"], withDownstream: true });
    await built.promote("next", { ...place(), refresh: false });
    expect(await read(at("bi.duckdb"), "from gold.counted")).toEqual([[[2]]]);
    await built.rollback({ ...place(), yes: true });
    await expect(
      shop({ path: at("bi.duckdb"), tiers: ["glod"] }).run({ ...place(), select: ["shown"] }),
    ).rejects.toThrow('"glod"');
    expect(await read(at("bi.duckdb"), "from gold.counted")).toEqual([[[1]]]);
  });

  it("replaces no other file, alerts once, and is made again once that is gone", async () => {
    const alerts: Alert[] = [];
    const built = shop(at("bi.duckdb")).notify((alert) => alerts.push(alert));
    writeFileSync(at("bi.duckdb"), "mine");
    for (const _ of [1, 2]) await expect(built.run(place())).rejects.toMatchObject({ code: "snapshot_failed" });
    expect([readFileSync(at("bi.duckdb"), "utf8"), (await built.status(place())).failedJobs.length]).toEqual([
      "mine",
      1,
    ]);
    rmSync(at("bi.duckdb"));
    await built.run(place());
    expect(alerts.map(({ event }) => event)).toEqual(["failed", "recovered"]);
    await expect(shop(at("bi.duckdb"), "other.duckdb").run(place())).rejects.toThrow("another warehouse");
    await expect(shop(at("shop.duckdb")).run(place())).rejects.toThrow("not a snapshot");
  });

  it("agrees with itself while a server's runs go on, and has the last of them", async () => {
    const built = shop(at("bi.duckdb"))
      .source("pairs", (s) =>
        s
          .schema({ id: t.int32() })
          .append()
          .rows(() => [{ id: ids.push(ids.length + 1) }]),
      )
      .model("mirror", (m) => m.view().sql("select count(*)::int as n from pairs"))
      .job("load", (j) => j.select("pairs", "mirror"))
      .schedule("often", (s) => s.job("load").every("1ms"));
    const server = await built.serve(place());
    await vi.waitFor(() => expect(ids.length > 4 && existsSync(at("bi.duckdb"))).toBe(true), { timeout: 30_000 });
    const both = "select n, (select count(*)::int from bronze.pairs) from silver.mirror";
    const [[[n, count]]] = (await read(at("bi.duckdb"), both)) as [[[number, number]]];
    expect(n).toBe(count);
    await server.stop();
    expect(await read(at("bi.duckdb"), both)).toEqual([[[ids.length - 1, ids.length - 1]]]);
  });
});

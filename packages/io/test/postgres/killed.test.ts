import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { expect, vi } from "vitest";
import { folder } from "../files/support.js";
import followed, { warehouseAt } from "./followed.js";
import { CREATE_TABLE, dice, randomTransaction } from "./random-changes.js";
import { byId, LOGICAL, postgresTest } from "./support.js";

// A long run: POSTGRES_KILLS=500 POSTGRES_SEED=2 npx vitest run packages/io/test/postgres/killed
const KILLS = Number(process.env.POSTGRES_KILLS ?? 4);
const SEED = Number(process.env.POSTGRES_SEED ?? 1);
const KILLS_A_COMPARISON = 2;
const COMPARISONS_A_WAREHOUSE = KILLS > 4 ? 5 : 1;

const COMMAND = join(import.meta.dirname, "../../../cli/bin/segmentstream.js");

const test = postgresTest(LOGICAL);

test("the copy ends equal to a changing table, wherever its runs are killed", {
  timeout: 60_000 + KILLS * 20_000,
}, async ({ database, onTestFinished, annotate }) => {
  const [roll, rollKill] = [dice(SEED), dice(~SEED)];
  const writer = new pg.Client(database.url);
  await writer.connect();
  onTestFinished(() => writer.end().finally(vi.unstubAllEnvs));
  vi.stubEnv("SEGMENTSTREAM_POSTGRES_URL", database.url);
  await writer.query(CREATE_TABLE);
  const tally = { kills: 0, transactions: 0, comparisons: 0 };
  async function change(): Promise<void> {
    await writer.query(randomTransaction(roll));
    tally.transactions++;
  }

  /** Changes the table for as long as the command runs. The clock starts once that has reached the server. */
  async function runAndKill(warehouse: string, stateDir: string, withinMs: number): Promise<string> {
    for (let count = 0; count < 60; count++) await change();
    const since = (await writer.query("select clock_timestamp()::text as now")).rows[0].now;
    const child = spawn(
      process.execPath,
      [COMMAND, "run", "--all", "--file", join(import.meta.dirname, "followed.ts")],
      {
        env: { ...process.env, WAREHOUSE: warehouse, SEGMENTSTREAM_STATE_DIR: stateDir },
        stdio: ["ignore", "ignore", "pipe"],
      },
    );
    let log = "";
    child.stderr.on("data", (text) => {
      log += text;
    });
    const closed = once(child, "close");
    const arrived = "select from pg_stat_activity where backend_type = 'walsender' and backend_start > $1";
    for (let timer: NodeJS.Timeout | undefined; child.exitCode === null && !child.killed; await sleep(timer ? 2 : 10)) {
      if (!timer && (await writer.query(arrived, [since])).rowCount)
        timer = setTimeout(() => child.kill("SIGKILL"), rollKill(withinMs));
      if (timer) await change();
    }
    const [code, signal] = await closed;
    if (signal) tally.kills++;
    else expect(code, log).toBe(0);
    return log;
  }

  for (let round = 0; tally.kills < KILLS; round++) {
    const stateDir = folder();
    const place = round % 2 ? database.url : join(stateDir, "warehouse.duckdb");
    const options = { stateDir, warehouse: warehouseAt(place) };
    await writer.query("drop schema if exists bronze, _segmentstream cascade");
    const logs: string[] = [];
    for (let count = 0; count < COMPARISONS_A_WAREHOUSE; count++) {
      // The very first dies about its snapshot.
      for (const goal = tally.kills + KILLS_A_COMPARISON; tally.kills < goal; )
        logs.push(await runAndKill(place, stateDir, logs.length === 0 ? 100 : 600));
      await followed.run({ ...options, onEvent: (event) => void logs.push(JSON.stringify(event)) });
      expect(byId(await followed.read("a", options))).toEqual((await writer.query("table a order by id")).rows);
      tally.comparisons++;
    }
    // A second snapshot would hide what the changes had got wrong.
    expect(logs.join()).not.toContain("Copying all");
  }
  await annotate(JSON.stringify(tally));
});

import { describe, expect, type TestContext } from "vitest";
import { postgresTest } from "../../warehouse/test/postgres/server.js";
import type { ChaosReport } from "../src/chaos/chaos.js";
import { fixture, Project } from "./support/project.js";

// The long form: CRASH_KILLS=1000 npx vitest run packages/cli/test/crashes
const KILLS = Number(process.env.CRASH_KILLS ?? 0);
const SEED = process.env.CRASH_SEED ?? "1";

const DAYS = ["--latest", "3"];

/** With each one's share of a warehouse's kills. */
const SELECTIONS = [
  { name: "every write mode", args: ["everything", ...DAYS], share: 0.34, inShort: 5 },
  { name: "what is stale", args: ["everything", "--stale"], share: 0.22, inShort: 0 },
  { name: "a run that can be repeated", args: ["repeatable", ...DAYS], share: 0.22, inShort: 0 },
  { name: "a full refresh", args: ["refreshed", ...DAYS, "--full-refresh", "--yes"], share: 0.22, inShort: 0 },
].flatMap(({ share, inShort, ...selection }) => {
  const kills = KILLS > 0 ? Math.round((KILLS / 2) * share) : inShort;
  return kills > 0 ? { ...selection, kills } : [];
});

const test = postgresTest();

type Context = Pick<TestContext, "onTestFinished">;

async function chaos({ onTestFinished }: Context, args: readonly string[], env: Record<string, string> = {}) {
  const project = new Project(fixture("crashes"));
  onTestFinished(() => project.remove());
  const { code, stdout, stderr } = await project.run(
    ["run", ...args, "--chaos", "--old-param", "edition=1", "--json"],
    { env },
  );
  return { code, stderr, report: JSON.parse(stdout) as ChaosReport };
}

describe.concurrent.for(SELECTIONS)("$name", { timeout: 300_000 + KILLS * 10_000 }, ({ name, args, kills }) => {
  async function survives(context: Context, scratch: string): Promise<void> {
    const more = ["--scratch", scratch, "--kills", String(kills), "--seed", SEED];
    const { code, stderr, report } = await chaos(context, [...args, ...more]);
    const { warehouse, faults, boundaries, reads, comparisons, unsteady } = report;
    if (KILLS > 0) console.log(`${name}, on ${warehouse}:`, JSON.stringify({ faults, boundaries, reads, comparisons }));
    expect(code, stderr).toBe(0);
    expect(faults.boundary + faults.time).toBe(kills);
    expect(Math.min(faults.disk, faults.overlap, reads, comparisons)).toBeGreaterThan(0);
    expect(faults.connection > 0).toBe(warehouse === "postgres");
    if (kills >= boundaries.total * 1.5) expect(boundaries.killedAt).toBe(boundaries.total);
    // Nothing else may escape comparison.
    const history = { asset: "plans", columns: ["valid_from", "valid_to"] };
    expect(unsteady).toEqual(args[0] === "refreshed" ? [] : [history]);
  }

  test("survives on DuckDB", ({ onTestFinished }) => survives({ onTestFinished }, "scratch.duckdb"));
  test("survives on Postgres", ({ database, onTestFinished }) => survives({ onTestFinished }, database.url));
});

describe.concurrent.skipIf(KILLS > 0)("the harness fails on a warehouse", { timeout: 300_000 }, () => {
  const NODE_OPTIONS = `--import=${new URL("support/break-warehouses.mjs", import.meta.url)}`;

  async function violationOf(context: Context, BREAK: string, asset: string, scratch: string) {
    const args = ["--select", asset, "--scratch", scratch, "--kills", "15", "--seed", "1"];
    const { code, stderr, report } = await chaos(context, args, { NODE_OPTIONS, BREAK });
    expect([code, stderr]).toEqual([1, expect.stringMatching(/invariant_broken[\s\S]*--seed 1 /)]);
    return report.violation;
  }

  const torn = { invariant: "old_or_new", message: expect.stringMatching(/"staff".* was neither old nor new/) };

  test("that publishes in two commits, on DuckDB", async ({ onTestFinished }) => {
    expect(await violationOf({ onTestFinished }, "atomicity", "staff", "scratch.duckdb")).toMatchObject(torn);
  });

  test("that publishes in two commits, on Postgres", async ({ database, onTestFinished }) => {
    expect(await violationOf({ onTestFinished }, "atomicity", "staff", database.url)).toMatchObject(torn);
  });

  test("that applies a commit twice", async ({ onTestFinished }) => {
    const violation = await violationOf({ onTestFinished }, "idempotence", "visits", "scratch.duckdb");
    expect(violation?.message).toMatch(/"visits".*number of rows: (60, not 30|90, not 60)/);
  });

  test("that leaves a folder behind", async ({ onTestFinished }) => {
    const violation = await violationOf({ onTestFinished }, "sweeping", "staff", "scratch.duckdb");
    expect(violation?.invariant).toBe("no_scratch_left");
  });
});

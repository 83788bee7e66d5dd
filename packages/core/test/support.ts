import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { DuckDBInstance } from "@duckdb/node-api";
import { duckdb } from "@segmentstream/warehouse/duckdb";
import { onTestFinished } from "vitest";
import { type PipelineStatus, type Problem, RunError, type RunResult, type Warehouse } from "../src/index.js";

export function scratchFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), "segmentstream-test-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** Options for a fresh in-memory warehouse. */
export const inMemory = (): { warehouse: Warehouse; stateDir: string } => ({
  warehouse: duckdb(":memory:"),
  stateDir: scratchFolder(),
});

/** Options for a fresh warehouse file, and a way to change that file as another program would. */
export function onDisk() {
  const stateDir = scratchFolder();
  async function outside(sql: string): Promise<void> {
    const instance = await DuckDBInstance.create(join(stateDir, "warehouse.duckdb"));
    const connection = await instance.connect();
    (await connection.run(sql)).closeSync();
    connection.closeSync();
    instance.closeSync();
  }
  return { place: { stateDir }, outside };
}

export async function failedRun(run: Promise<RunResult>): Promise<RunResult> {
  const outcome = await run.catch((error: unknown) => error);
  if (outcome instanceof RunError) return outcome.result;
  throw outcome instanceof Error ? outcome : new Error("The run succeeded.");
}

/** The error of the first step that failed. */
export async function stepError(run: Promise<RunResult>): Promise<Problem> {
  const { steps, error } = await failedRun(run);
  return (steps.find((step) => step.error)?.error ?? error) as Problem;
}

export const statuses = ({ steps }: RunResult): Record<string, string> =>
  Object.fromEntries(steps.map((step) => [step.id, step.status]));

/** A promise, and the function that fulfils it. */
export function gate(): { opened: Promise<void>; open(): void } {
  let open = () => {};
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { opened, open };
}

/** A function with this text, as if its file had been edited. */
export const written = (text: string): never => new Function(`return ${text}`)() as never;

/** The state of each asset. */
export const states = async (
  built: { status(place: object): Promise<PipelineStatus> },
  place: object,
): Promise<Record<string, string>> =>
  Object.fromEntries((await built.status(place)).assets.map(({ asset, state }) => [asset, state]));

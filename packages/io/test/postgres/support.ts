import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { type Problem, pipeline, type RunResult, type Warehouse } from "@segmentstream/core";
import { duckdb } from "@segmentstream/warehouse/duckdb";
import { onTestFinished } from "vitest";
import { folder } from "../files/support.js";

export { type Database, databaseAt, postgresTest } from "../../../warehouse/test/postgres/server.js";

export type Row = Record<string, unknown>;
type Source = Parameters<Parameters<ReturnType<typeof pipeline>["source"]>[1]>[0];

export const LOGICAL = { wal_level: "logical", max_replication_slots: 200 };

export const byId = <Each extends Row>(rows: readonly Each[]): Each[] =>
  rows.toSorted((a, b) => Number(a.id) - Number(b.id));

export const failureOf = (run: Promise<unknown>): Promise<Problem> =>
  run.then(
    () => Promise.reject(new Error("Expected a failed step.")),
    (error) => error.result?.steps.find((step: { error?: Problem }) => step.error)?.error ?? Promise.reject(error),
  );

/** A warehouse that outlasts its pipelines, each of which has one source, `rows`. */
export function project(warehouse: Warehouse = duckdb(":memory:")) {
  const stateDir = folder();
  // biome-ignore lint/suspicious/noExplicitAny: each test declares its own columns
  return (define: (source: Source) => any, params = {}) => {
    const built = pipeline("copy").warehouse(warehouse).params(params).source("rows", define);
    const logs: string[] = [];
    const onEvent = (event: object) => void ("message" in event && logs.push(String(event.message)));
    const run = (more: object = {}): Promise<RunResult> => built.run({ stateDir, onEvent, ...more });
    const rows = async () => byId((await built.read("rows" as never, { stateDir })) as Row[]);
    return {
      built,
      stateDir,
      logs,
      run,
      rows,
      load: (more?: object) => run(more).then(rows),
      failure: (more?: object) => failureOf(run(more)),
      letters: () => built.listDeadLetters({ stateDir }),
      replay: () => built.replayDeadLetters({ stateDir }),
    };
  };
}

/** A way to a server that hangs up on everyone once `budget` bytes have passed, as a server that has died does. */
export async function flakyWay(to: string): Promise<{ url: string; budget: number }> {
  const sockets = new Set<Socket>();
  const server = createServer((near) => {
    const far = connect(Number(new URL(to).port), "127.0.0.1");
    for (const [from, into] of [
      [near, far],
      [far, near],
    ] as const) {
      sockets.add(from);
      from.on("error", () => {}).on("close", () => into.destroy());
      from.on("data", (chunk) => {
        way.budget -= chunk.length;
        if (way.budget < 0) for (const socket of sockets) socket.destroy();
      });
      from.pipe(into);
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const { port } = server.address() as AddressInfo;
  const way = { url: Object.assign(new URL(to), { port }).href, budget: Number.POSITIVE_INFINITY };
  return way;
}

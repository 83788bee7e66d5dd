import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { pipeline as pipe } from "node:stream/promises";
import { type Problem, pipeline, type RunResult, type Warehouse } from "@segmentstream/core";
import { duckdb } from "@segmentstream/warehouse/duckdb";
import pg from "pg";
import { onTestFinished } from "vitest";
import { folder } from "../files/support.js";

export { type Database, databaseAt, postgresTest, standbyOf } from "../../../warehouse/test/postgres/server.js";

export type Row = Record<string, unknown>;
export type Source = Parameters<Parameters<ReturnType<typeof pipeline>["source"]>[1]>[0];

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
      deadLetters: () => built.listDeadLetters({ stateDir }),
      replay: () => built.replayDeadLetters({ stateDir }),
    };
  };
}

/** A connection that stays open until the test ends. */
export async function session({ url }: { url: string }, options = {}): Promise<pg.Client> {
  const client = new pg.Client({ connectionString: url, ...options });
  await client.connect();
  onTestFinished(() => client.end());
  return client;
}

interface Way {
  readonly url: string;
  /** Once this many bytes have passed it hangs up on everyone, as a server that has died does. */
  budget: number;
  /** Holds back what it is shown until it resolves. */
  before?(bytes: Buffer): Promise<unknown> | undefined;
}

/** Another address for a test's server. */
export async function wayTo(url: string): Promise<Way> {
  const sockets = new Set<Socket>();
  async function* watched(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    for await (const chunk of chunks) {
      await way.before?.(chunk);
      way.budget -= chunk.length;
      if (way.budget < 0) for (const socket of sockets) socket.destroy();
      yield chunk;
    }
  }
  const server = createServer({ noDelay: true }, (near) => {
    const far = connect({ port: Number(new URL(url).port), host: "127.0.0.1", noDelay: true });
    sockets.add(near).add(far);
    Promise.allSettled([pipe(near, watched, far), pipe(far, watched, near)]);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const { port } = server.address() as AddressInfo;
  const way: Way = { url: Object.assign(new URL(url), { port }).href, budget: Number.POSITIVE_INFINITY };
  return way;
}

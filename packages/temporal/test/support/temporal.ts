import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { gunzipSync } from "node:zlib";
import { Client, Connection } from "@temporalio/client";
import { afterAll } from "vitest";
import { postgresTest } from "../../../warehouse/test/postgres/server.js";

const env = { ...process.env, TEMPORAL_VERSION_CHECK_DISABLED: "true" };
const isInstalled = spawnSync("temporal", ["--version"], { env }).status === 0;

/** The server has it beside `default`. */
export const OTHER_NAMESPACE = "other";

export interface Temporal {
  readonly address: string;
  /** Of each execution of a run: how many events it has, and all their payloads and failures as text. */
  histories(runId: string): Promise<{ events: number; text: string }[]>;
  /** For each step under way, which of Temporal's tries it is at. */
  tries(runId: string): Promise<number[]>;
}

/** It picks several free ports and binds them later, so another test may take one meanwhile. */
export async function startTemporal(attempts = 3): Promise<Temporal & { stop(): Promise<void> }> {
  const probe = createServer();
  await once(probe.listen(0, "127.0.0.1"), "listening");
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), "close");
  const flags = [
    "--headless",
    "--ip",
    "127.0.0.1",
    "--port",
    String(port),
    "--namespace",
    OTHER_NAMESPACE,
    "--dynamic-config-value",
    "frontend.enableServerVersionCheck=false",
  ];
  const child = spawn("temporal", ["server", "start-dev", ...flags], { env, stdio: ["ignore", "ignore", "pipe"] });
  let said = "";
  child.stderr.on("data", (text) => (said = (said + text).slice(-2000)));
  const address = `127.0.0.1:${port}`;
  const connection = Connection.lazy({ address });
  const isReady = () =>
    connection.workflowService.describeNamespace({ namespace: "default" }).then(Boolean, () => false);
  while (!(await isReady())) {
    if (child.exitCode !== null) {
      await connection.close();
      if (attempts > 1) return startTemporal(attempts - 1);
      throw new Error(`Temporal did not start: ${said}`);
    }
    await sleep(100);
  }
  const client = new Client({ connection });

  async function histories(runId: string) {
    const found = [];
    for (let execution: string | undefined; found.length === 0 || execution; ) {
      const { events } = await client.workflow.getHandle(`segmentstream/${runId}`, execution).fetchHistory();
      found.unshift({ events: events?.length ?? 0, text: textOf(events) });
      execution = events?.[0]?.workflowExecutionStartedEventAttributes?.continuedExecutionRunId || undefined;
    }
    return found;
  }
  async function tries(runId: string) {
    const { raw } = await client.workflow.getHandle(`segmentstream/${runId}`).describe();
    const steps = raw.pendingActivities?.filter(({ activityType }) => activityType?.name === "attemptStep");
    return steps?.map(({ attempt }) => Number(attempt)) ?? [];
  }
  async function stop() {
    await connection.close();
    child.kill("SIGKILL");
  }
  return { address, histories, tries, stop };
}

function textOf(value: unknown): string {
  if (value instanceof Uint8Array) return Buffer.from(value[0] === 0x1f ? gunzipSync(value) : value).toString();
  return typeof value === "object" && value !== null ? Object.values(value).map(textOf).join(" ") : String(value);
}

/** A `test` that gets an empty `database` and a real Temporal `server`, which its file shares. It skips where either is missing. */
export function temporalTest() {
  let starting: ReturnType<typeof startTemporal> | undefined;
  afterAll(async () => (await starting)?.stop());
  return postgresTest().extend<{ server: Temporal }>({
    async server({ skip }, use) {
      skip(!isInstalled, "Temporal is not installed: its command, temporal, must be on the PATH");
      starting ??= startTemporal();
      await use(await starting);
    },
  });
}

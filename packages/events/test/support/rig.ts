import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { PipelineError } from "@segmentstream/errors";
import type { Warehouse } from "@segmentstream/warehouse";
import { duckdb } from "@segmentstream/warehouse/duckdb";
import { onTestFinished } from "vitest";
import {
  type Collector,
  type CollectorOptions,
  type EventStream,
  eventSchema,
  eventStream,
  manageStreams,
  startCollector,
  t,
} from "../../src/index.js";

export const purchase = eventSchema("purchase")
  .version(1)
  .fields({ order_id: t.string(), amount: t.decimal(18, 2) });
export const website = eventStream("website").schemas(purchase);

export const purchaseOf = (id: string, payload: object = { order_id: id, amount: "1.50" }) => ({
  event_id: id,
  event_type: "purchase",
  schema_version: 1,
  payload,
});

/** A state folder and a warehouse, on which collectors can be started one after another. */
export class Rig {
  readonly stateDir = mkdtempSync(join(tmpdir(), "segmentstream-events-"));
  readonly warnings: PipelineError[] = [];
  streams: readonly EventStream[] = [website];
  collector!: Collector;
  url = "";
  key = "";

  constructor(public warehouse: Warehouse = duckdb(":memory:")) {
    onTestFinished(async () => {
      await this.collector?.close({ wait: "0s" }).catch(() => {});
      rmSync(this.stateDir, { recursive: true, force: true });
    });
  }

  get place() {
    return { streams: this.streams, warehouse: this.warehouse, stateDir: this.stateDir };
  }

  get manager() {
    return manageStreams(this.place);
  }

  path(...names: string[]): string {
    return join(this.stateDir, "events", "website", ...names);
  }

  async start(options: Partial<CollectorOptions> = {}): Promise<this> {
    await this.collector?.close();
    this.streams = options.streams ?? this.streams;
    this.key ||= await this.manager.rotateKey("website");
    this.collector = await startCollector({
      ...this.place,
      onWarning: (problem) => this.warnings.push(problem),
      ...options,
    });
    this.url = await this.collector.listen(0);
    return this;
  }

  async post(body: unknown, { key = this.key, stream = "website", headers = {} } = {}) {
    const response = await fetch(`${this.url}/v1/streams/${stream}`, {
      method: "POST",
      headers: { authorization: `Bearer ${key}`, ...headers },
      body: typeof body === "string" || body instanceof Uint8Array ? body : JSON.stringify(body),
    });
    return { status: response.status, ...((await response.json()) as ReturnType<typeof JSON.parse>) };
  }

  async query(sql: string): Promise<Record<string, unknown>[]> {
    const handle = await this.warehouse.open({
      access: "read",
      holder: "a test",
      waitMs: 10_000,
      stateDir: this.stateDir,
    });
    const rows = [];
    try {
      for await (const page of handle.query(sql)) rows.push(...page);
    } finally {
      await handle.close();
    }
    return rows;
  }

  /** Of the raw table, in order. */
  async ids(): Promise<unknown[]> {
    return (await this.query("select event_id from bronze.events_website order by sequence")).map(
      (row) => row.event_id,
    );
  }
}

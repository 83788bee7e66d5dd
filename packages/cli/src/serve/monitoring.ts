import type { AssetReport, Health, Serving } from "@segmentstream/core";
import type { Monitoring } from "@segmentstream/studio";
import type { CollectorService } from "./collector.js";

const seconds = (ms: number | null): number | null => (ms === null ? null : ms / 1000);

/** An asset has no sample where the value is null. */
const ASSET_METRICS: readonly [name: string, help: string, read: (report: AssetReport) => number | null][] = [
  [
    "last_success_timestamp_seconds",
    "When it last succeeded.",
    ({ lastSuccess }) => seconds(lastSuccess ? Date.parse(lastSuccess) : null),
  ],
  [
    "late_seconds",
    "How long it has been late. 0 while it is on time.",
    ({ hasDeadline, late }) =>
      late ? seconds(Math.max(Date.now() - Date.parse(late.since), 1)) : hasDeadline ? 0 : null,
  ],
  ["failed", "1 while its last attempt has failed.", ({ failed }) => Number(failed !== null)],
  [
    "last_duration_seconds",
    "The time of its steps in the last run that built it.",
    ({ lastDurationMs }) => seconds(lastDurationMs),
  ],
  ["last_rows", "Its rows in that run.", ({ lastRows }) => lastRows],
  ["rows_total", "Its rows in all runs.", ({ rows }) => rows],
  ["failures_total", "Its steps that have failed.", ({ failures }) => failures],
];

/** The `/health` and `/metrics` of all that `serve` runs. A request that comes while it is starting waits. */
export class ServerMonitoring implements Monitoring {
  /** Whether the last reload failed. */
  isOutdated = false;

  constructor(
    private readonly serving: Promise<Serving>,
    private readonly collector: () => CollectorService | undefined,
  ) {}

  async health(): Promise<Health> {
    const own = await (await this.serving).health();
    const events = this.collector()?.health().status ?? "ok";
    const problems = [
      ...own.problems,
      ...(events === "ok" ? [] : [`collector_${events}`]),
      ...(this.isOutdated ? ["reload_failed"] : []),
    ];
    const isDown = own.status === "unavailable" || events === "unavailable";
    return { status: isDown ? "unavailable" : problems.length > 0 ? "degraded" : "ok", problems };
  }

  async metrics(): Promise<string> {
    const serving = await this.serving;
    const [{ Counter, Gauge, Registry }, { deadLetters, slots }, { status }] = await Promise.all([
      import("prom-client").then((library) => library.default),
      serving.backlogs(),
      this.health(),
    ]);
    const registry = new Registry();
    const about = (name: string, help: string, ...labelNames: string[]) => ({
      name: `segmentstream_${name}`,
      help,
      labelNames,
      registers: [registry],
    });
    new Gauge(about("healthy", "0 while /health fails.")).set(Number(status !== "unavailable"));
    new Gauge(about("reload_failed", "1 if the last reload left the old code running.")).set(Number(this.isOutdated));
    const { assets, failedJobs, blocked, undeliveredAlerts } = serving.report();
    new Gauge(about("blocked", "1 while a run has long been kept out of the warehouse.")).set(Number(blocked !== null));
    new Gauge(about("failed_jobs", "The jobs whose last run failed with no step to blame.")).set(failedJobs.length);
    new Gauge(about("undelivered_alerts", "The alerts that a channel has not taken within a minute.")).set(
      undeliveredAlerts,
    );
    for (const [name, help, read] of ASSET_METRICS) {
      const metric = new (name.endsWith("_total") ? Counter : Gauge)(about(`asset_${name}`, help, "asset"));
      for (const report of assets) {
        const value = read(report);
        if (value !== null) metric.inc({ asset: report.asset }, value);
      }
    }
    const letters = new Gauge(about("asset_dead_letters", "The dead letters that it has now.", "asset"));
    for (const { asset, count } of deadLetters) letters.set({ asset }, count);
    const lag = new Gauge(
      about("slot_lag_bytes", "How far a replication slot is behind its server.", "server", "slot"),
    );
    for (const { lagBytes, ...labels } of slots) lag.set(labels, lagBytes);
    return (await registry.metrics()) + ((await this.collector()?.metrics()) ?? "");
  }
}

import type { EventReceiver } from "./event-receiver.js";
import type { Flusher } from "./flusher.js";

export interface Watched {
  readonly flusher: Flusher;
  /** Absent for a removed stream. */
  readonly receiver: EventReceiver | undefined;
}

export interface CollectorHealth {
  /** `degraded`: events are kept but not delivered. `unavailable`: a stream cannot take events. */
  readonly status: "ok" | "degraded" | "unavailable";
  /** `problem` is an error's code. Its message may name hosts and paths, so only `onWarning` gets that. */
  readonly streams: Readonly<Record<string, { readonly backlogBytes: number; readonly problem: string | null }>>;
}

export function healthOf(watched: readonly Watched[]): CollectorHealth {
  const obstacleOf = ({ receiver }: Watched) =>
    receiver?.failure?.code ?? (receiver?.isFull ? "backlog_full" : undefined);
  const streams = watched.map((stream) => {
    const { store, backlogBytes, failure, hasSetAside } = stream.flusher;
    return [
      store.key,
      { backlogBytes, problem: obstacleOf(stream) ?? failure?.code ?? (hasSetAside ? "event_set_aside" : null) },
    ];
  });
  const status = watched.some(obstacleOf)
    ? "unavailable"
    : watched.some(({ flusher }) => flusher.failure || flusher.hasSetAside)
      ? "degraded"
      : "ok";
  return { status, streams: Object.fromEntries(streams) };
}

/** In Prometheus's text format. Requests only add to plain numbers, which are read here. */
export async function metricsOf(watched: readonly Watched[]): Promise<{ type: string; text: string }> {
  const { Counter, Gauge, Registry } = (await import("prom-client")).default;
  const registry = new Registry();
  const about = (name: string, help: string, ...labels: string[]) => ({
    name: `segmentstream_events_${name}`,
    help,
    labelNames: ["stream", ...labels],
    registers: [registry],
  });
  const accepted = new Counter(about("accepted_total", "Events that were stored and acknowledged.", "status"));
  const refused = new Counter(about("refused_total", "Requests that were refused.", "reason"));
  const delivered = new Counter(about("delivered_total", "Events that this collector put in the warehouse."));
  const setAside = new Counter(about("set_aside_total", "Events that the warehouse refused."));
  const failures = new Counter(about("delivery_failures_total", "Deliveries that failed."));
  const backlog = new Gauge(about("backlog_bytes", "The size of the log that waits for delivery."));

  for (const { flusher, receiver } of watched) {
    const stream = flusher.store.key;
    flusher.recount();
    for (const [status, count] of Object.entries(receiver?.accepted ?? {})) accepted.inc({ stream, status }, count);
    for (const [reason, count] of receiver?.refused ?? []) refused.inc({ stream, reason }, count);
    delivered.inc({ stream }, flusher.counts.delivered);
    setAside.inc({ stream }, flusher.counts.setAside);
    failures.inc({ stream }, flusher.counts.failures);
    backlog.set({ stream }, flusher.backlogBytes);
  }
  return { type: registry.contentType, text: await registry.metrics() };
}

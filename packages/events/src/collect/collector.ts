import type { PipelineError } from "@segmentstream/errors";
import { type Duration, toMilliseconds } from "@segmentstream/runtime";
import { type KnownStream, registerStreams, type StreamsPlace } from "../place.js";
import { noteAddress } from "./address.js";
import { EventReceiver } from "./event-receiver.js";
import { Flusher } from "./flusher.js";
import { type Listening, listen } from "./listen.js";
import { type CollectorHealth, healthOf, metricsOf, type Watched } from "./monitoring.js";
import { type CollectorOptions, settingsOf } from "./options.js";
import { type CollectorHandler, routesOf } from "./routes.js";

export interface Collector {
  /** Serves `/v1/streams/KEY`, and unless it is given `next` also `/health` and `/metrics`. Mount it before any body parser. */
  readonly handler: CollectorHandler;
  /** Serves the handler on a server of its own, and gives its URL. Port 0 takes a free one. Default host: `127.0.0.1`. */
  listen(port: number, host?: string): Promise<string>;
  health(): CollectorHealth;
  /** In Prometheus's text format. */
  metrics(): Promise<string>;
  /** Goes on with other declarations, and refuses no request meanwhile. If they would not start a collector, it rejects and keeps the old. */
  reload(place: Pick<StreamsPlace, "streams" | "warehouse">): Promise<void>;
  /** Delivers every acknowledged event now. */
  flush(): Promise<void>;
  /** Stops taking events and delivers the rest, waiting so long for the warehouse. If that fails they stay in the log. */
  close(options?: { readonly wait?: Duration }): Promise<void>;
}

const TICK_MS = 100;
const TICKS_A_RECOUNT = 10;
const WAIT_MS = 30_000;

/**
 * Checks the streams against their stored history, and begins to deliver their logs. A stream that is no longer among
 * them is paused. It does not need the warehouse to be up.
 *
 * @example
 * const collector = await startCollector({ streams, ...shop.locate() });
 * await collector.listen(8080);
 */
export async function startCollector(options: CollectorOptions): Promise<Collector> {
  let settings = settingsOf(options);
  let watched: Watched[] = [];
  let flushers: Flusher[] = [];
  let routes: CollectorHandler;
  /** A stream that it has already keeps its log, its counts and its requests. */
  function watch(streams: readonly KnownStream[]): void {
    watched = streams.map((stream): Watched => {
      const { store, definition } = stream;
      const kept = watched.find(({ flusher }) => flusher.store.key === store.key);
      const flusher = kept?.flusher ?? new Flusher(stream, settings, deliverWhatIsDue);
      kept?.flusher.redefine(stream, settings);
      if (definition) {
        kept?.receiver?.redefine(definition);
        return { flusher, receiver: kept?.receiver ?? new EventReceiver(definition, flusher, settings) };
      }
      store.setPause("removed");
      void kept?.receiver?.close();
      return { flusher, receiver: undefined };
    });
    flushers = watched.map(({ flusher }) => flusher);
    routes = routesOf(watched, settings.isDegraded);
  }
  watch(await registerStreams(options));
  const handler: CollectorHandler = (request, response, next) => routes(request, response, next);
  const servers: (Listening & { forget(): void })[] = [];
  const stopping = new AbortController();
  /** Deliveries take turns, so that they do not wait for each other's leases. */
  let turn: Promise<unknown> = Promise.resolve();
  let isDelivering = false;
  let closing: Promise<void> | undefined;

  function inTurn(work: () => Promise<void>): Promise<void> {
    const done = turn.then(work);
    turn = done.catch(() => {});
    return done;
  }

  function deliverWhatIsDue(): void {
    if (isDelivering || closing || !flushers.some(({ isDue }) => isDue)) return;
    isDelivering = true;
    inTurn(async () => {
      for (const flusher of flushers) {
        if (!flusher.isDue || closing) continue;
        const before = flusher.failure?.code;
        await flusher.flush(WAIT_MS, stopping.signal).catch((error: PipelineError) => {
          if (error.code !== before && !closing) settings.warn(error);
        });
      }
    })
      .catch(() => {})
      .finally(() => (isDelivering = false));
  }

  async function deliverAll(waitMs: number, signal: AbortSignal): Promise<void> {
    const failures: unknown[] = [];
    for (const flusher of flushers)
      if (flusher.hasWork) await flusher.flush(waitMs, signal).catch((error) => failures.push(error));
    if (failures.length > 0) throw failures[0];
  }

  let ticks = 0;
  const ticker = setInterval(() => {
    ticks++;
    for (const { flusher, receiver } of watched) {
      receiver?.bodies.expire();
      if (ticks % TICKS_A_RECOUNT > 0) continue;
      if (flusher.backlogBytes > 0) flusher.recount();
      receiver?.recheck();
    }
    deliverWhatIsDue();
  }, TICK_MS).unref();
  deliverWhatIsDue();

  async function close(waitMs: number): Promise<void> {
    clearInterval(ticker);
    await Promise.all(servers.map((server) => server.close().finally(server.forget)));
    await Promise.all(watched.map(({ receiver }) => receiver?.close()));
    // One under way may be waiting for longer than the caller would.
    stopping.abort();
    await inTurn(() => deliverAll(waitMs, new AbortController().signal));
  }

  return {
    handler,
    async listen(port, host = "127.0.0.1") {
      const server = await listen(handler, port, host, settings.timeoutMs);
      servers.push({ ...server, forget: noteAddress(settings.stateDir, server.url) });
      return server.url;
    },
    health: () => healthOf(watched),
    metrics: async () => (await metricsOf(watched)).text,
    async reload({ streams, warehouse }) {
      const next = { ...options, streams, warehouse };
      const known = await registerStreams(next);
      settings = settingsOf(next);
      watch(known);
    },
    flush: () => inTurn(() => deliverAll(WAIT_MS, stopping.signal)),
    close({ wait = "10s" } = {}) {
      closing ??= close(toMilliseconds(wait));
      return closing;
    },
  };
}

import { setTimeout as sleep } from "node:timers/promises";
import type { Duration, Executor, Pipeline, PlaceOptions, RunResult } from "@segmentstream/core";
import type { StreamsPlace } from "@segmentstream/events";
import { Launcher } from "./api/launcher.js";
import { mutationRoutes } from "./api/mutation-routes.js";
import { queryRoutes } from "./api/query-routes.js";
import { createRouteContext } from "./api/route-context.js";
import { Guard, requireSafeOptions } from "./http/guard.js";
import { createHandler } from "./http/handler.js";
import { keptToken } from "./http/kept-token.js";
import { listen } from "./http/listen.js";
import type { Monitoring } from "./http/monitoring.js";
import { readPageFiles } from "./page-files.js";

/** An open page asks every second. This gives it time to learn how the last run ended. */
const LAST_LOOK_MS = 2000;

export interface StudioOptions extends PlaceOptions {
  /** 0 takes a free one. Default: 4780, or a free one if that is taken. */
  readonly port?: number;
  /** Default: `127.0.0.1`. Any address but loopback needs a `token`. */
  readonly host?: string;
  /** What a visitor must give: at least 16 characters. Default: one that is made and kept in the state folder. */
  readonly token?: string;
  /** The pipeline's event streams. */
  readonly streams?: StreamsPlace["streams"];
  /** How long a run that the page starts waits for a busy warehouse. Default: `"30s"`. */
  readonly wait?: Duration;
  /** The most steps at once of a run that the page starts. Default: as for `run`. */
  readonly concurrency?: number;
  /** Where the runs that the page starts are run. Default: in this process. */
  readonly executor?: Executor;
  /** Called when a run that the page started has ended, in whatever way. */
  readonly onRunEnd?: (result: RunResult) => void;
  /** Adds `/health`, which needs no token, and `/metrics`, which does. */
  readonly monitoring?: Monitoring;
  /** With false, it serves only those two. */
  readonly page?: boolean;
}

export interface Studio {
  /** The address to open. Unless you gave a `token`, it ends in the one that was made, so keep it private. */
  readonly url: string;
  /** Shows and runs another version of the pipeline, which must be valid. Runs that have begun keep the old one. */
  reload(pipeline: Pipeline, streams?: StudioOptions["streams"]): void;
  /**
   * Refuses new runs, and waits for those that the page started. When `cancel` aborts, it cancels them. The page says
   * that the server is stopping, and still shows and cancels runs.
   */
  drain(cancel?: AbortSignal): Promise<void>;
  /** Drains, and then takes no more requests. */
  close(cancel?: AbortSignal): Promise<void>;
}

/** Serves the page for a pipeline, which must be valid. */
export async function startStudio(pipeline: Pipeline, options: StudioOptions = {}): Promise<Studio> {
  const { port, host = "127.0.0.1", token: given, streams, page = true, monitoring, ...rest } = options;
  const { wait, concurrency, executor, onRunEnd, ...place } = rest;
  requireSafeOptions(host, given);
  await pipeline.resolve(place);
  const closing = new AbortController();
  const launcher = new Launcher(onRunEnd);
  function showing(shown: Pipeline, streams: StudioOptions["streams"]) {
    const context = createRouteContext(shown, place, closing.signal);
    const routes = {
      ...queryRoutes(context, launcher, streams),
      ...mutationRoutes(context, launcher, { wait, concurrency, executor }),
    };
    return { context, routes };
  }
  let current = showing(pipeline, streams);
  const token = given ?? keptToken(pipeline.locate(place).stateDir);
  const guard = new Guard(token, given !== undefined);
  const served = page ? { files: await readPageFiles(), routes: () => current.routes } : undefined;
  const server = await listen(createHandler(guard, served, monitoring), host, port);
  return {
    url: given === undefined ? `${server.url}/#token=${token}` : server.url,
    reload(next, streams) {
      const { revision } = current.context.manifest;
      current = showing(next, streams);
      // An open page asks for the pipeline again when this changes.
      current.context.manifest.revision = revision + 1;
    },
    drain: (cancel) => launcher.drain(cancel),
    async close(cancel) {
      await launcher.drain(cancel);
      const lastLookMs = current.context.watch.sawWorkAt + LAST_LOOK_MS - performance.now();
      if (lastLookMs > 0 && !cancel?.aborted) await sleep(lastLookMs);
      closing.abort();
      await server.close();
    },
  };
}

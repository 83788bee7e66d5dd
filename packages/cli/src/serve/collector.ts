import type { Duration } from "@segmentstream/core";
import { plural } from "@segmentstream/errors";
import type { Collector, StreamsPlace } from "@segmentstream/events";
import type { Command } from "commander";
import { requireCompanion, type WarehouseFlags } from "../options.js";
import type { Context } from "../outcome.js";
import { withTarget } from "../output/advice.js";
import { warningText } from "../output/report.js";
import { toBytes, toDuration, toPort } from "../parsers.js";
import type { Service } from "./service.js";

export interface CollectorFlags extends WarehouseFlags {
  readonly collectorPort?: number;
  readonly collectorHost?: string;
  readonly flushSize?: number;
  readonly flushAge?: Duration;
  readonly maxBacklog?: number;
  readonly requestTimeout?: Duration;
}

export function addCollectorOptions(command: Command): Command {
  return command
    .option("--collector-port <port>", "collect events on this port; 0 takes a free one", toPort)
    .option("--collector-host <address>", "the collector's address (default: 127.0.0.1)")
    .option("--flush-size <bytes>", "deliver a stream's events when they reach this size (default: 10MiB)", toBytes)
    .option("--flush-age <duration>", "or when the oldest is this old (default: 60s)", toDuration)
    .option("--max-backlog <bytes>", "answer 503 while a stream has this much undelivered (default: 1GiB)", toBytes)
    .option("--request-timeout <duration>", "how long a sender may take (default: 10s)", toDuration);
}

export const requireCollectorPort = (flags: CollectorFlags): void =>
  requireCompanion(flags, "collectorPort", ["collectorHost", "flushSize", "flushAge", "maxBacklog", "requestTimeout"]);

export type CollectorService = Service & Pick<Collector, "health" | "metrics" | "reload">;

export async function serveCollector(
  place: StreamsPlace,
  port: number,
  flags: CollectorFlags,
  { terminal }: Context,
  isDegraded: () => Promise<boolean>,
): Promise<CollectorService> {
  const warn = (error: unknown) => terminal.say(warningText(error));
  const { manageStreams, startCollector } = await import("@segmentstream/events");
  const collector = await startCollector({
    ...place,
    flushBytes: flags.flushSize,
    flushAge: flags.flushAge,
    maxBacklogBytes: flags.maxBacklog,
    requestTimeout: flags.requestTimeout,
    isDegraded,
    onWarning: warn,
    onFlush: ({ key, delivered }) =>
      terminal.say(`Delivered ${plural(delivered, "event")} of stream "${key}".`, {
        event: "events.delivered",
        stream: key,
        delivered,
      }),
  });
  const stop = () =>
    collector.close().catch((error: unknown) => {
      warn(error);
      terminal.say("What was not delivered stays in the log, for the next collector or events flush.");
    });

  const url = await collector.listen(port, flags.collectorHost).catch(async (error: unknown) => {
    await collector.close({ wait: "0s" }).catch(() => {});
    throw error;
  });
  terminal.say(`Collecting events at ${url}`);
  for (const { key, state, endpoint, keyIssuedAt } of manageStreams(place).list()) {
    terminal.say(`  ${key}: ${state === "removed" ? "removed from the code" : `POST ${endpoint}`}`);
    const advise = (what: string, command: string) =>
      terminal.say(withTarget(flags.target, `    ${what}: segmentstream events ${command} ${key}`));
    if (state === "paused") advise("It is paused", "resume");
    if (state !== "removed" && !keyIssuedAt) advise("It has no write key yet", "rotate-key");
  }
  return { ...collector, stop };
}

import { join } from "node:path";
import type { Pipeline } from "@segmentstream/core";
import { PAGE_TOKEN_FILE } from "@segmentstream/runtime/internal/state-files";
import type { Studio, StudioOptions } from "@segmentstream/studio";
import type { Command } from "commander";
import { placeOf, type WarehouseFlags } from "../options.js";
import type { Context } from "../outcome.js";
import { shownPath } from "../output/place.js";
import { toPort } from "../parsers.js";
import { executorOf, type TemporalFlags } from "../temporal.js";
import type { Service } from "./service.js";

export interface StudioFlags extends WarehouseFlags, TemporalFlags {
  readonly concurrency?: number;
  readonly port?: number;
  readonly host?: string;
  readonly token?: string;
  /** False with `--no-page`. */
  readonly page: boolean;
}

/** Once stopped it still answers, for the runs of the other services, until it is closed. */
export interface StudioService extends Service, Pick<Studio, "reload"> {
  close(): Promise<void>;
}

export const PAGE_FLAGS: string[] = ["port", "host", "token"];

export function addStudioOptions(command: Command): Command {
  return command
    .option("--port <port>", "the page's port; 0 takes a free one (default: 4780 if it is free)", toPort)
    .option("--host <address>", "the page's address; any but loopback needs --token (default: 127.0.0.1)")
    .option(
      "--token <token>",
      "what the page's visitors must give (default: SEGMENTSTREAM_STUDIO_TOKEN, else one is made)",
    )
    .option("--no-page", "serve only /health and /metrics on that port");
}

export async function serveStudio(
  pipeline: Pipeline,
  flags: StudioFlags,
  { terminal }: Context,
  shown: Pick<StudioOptions, "streams" | "monitoring">,
): Promise<StudioService> {
  const {
    page,
    port,
    host,
    concurrency,
    wait = "1h",
    token = process.env.SEGMENTSTREAM_STUDIO_TOKEN || undefined,
  } = flags;
  const { startStudio } = await import("@segmentstream/studio");
  const studio = await startStudio(pipeline, {
    ...{ ...placeOf(flags), ...shown, page, port, host, token, concurrency, wait },
    executor: await executorOf(flags),
    onRunEnd: ({ runId, status }) =>
      terminal.say(`Run ${runId}, started from the page, ${status === "cancelled" ? "was cancelled" : status}.`, {
        level: status === "failed" ? "error" : "info",
        event: "run.finished",
        runId,
        status,
      }),
  });
  const { origin } = new URL(studio.url);
  const tokenFile = shownPath(join(pipeline.locate(placeOf(flags)).stateDir, PAGE_TOKEN_FILE));
  const asks = `asks for the token${token === undefined ? ` in ${tokenFile}` : ""}`;
  if (!page) terminal.say(`Health is at ${origin}/health, and metrics at /metrics (it ${asks})`, { url: origin });
  // Logs in JSON are sent on and kept, so they get no link that has the token.
  else if (token === undefined && !terminal.logsJson) terminal.say(`The page is at ${studio.url}`);
  else terminal.say(`The page is at ${origin} (it ${asks})`, { url: origin });
  return { reload: studio.reload, stop: (cancel) => studio.drain(cancel), close: () => studio.close() };
}

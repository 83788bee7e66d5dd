import { once } from "node:events";
import type { Command } from "commander";
import { isInterruption, UsageError } from "../errors.js";
import { loadPipeline } from "../load/load-pipeline.js";
import { addWarehouseOptions } from "../options.js";
import type { Context, Outcome } from "../outcome.js";
import type { Act } from "../program.js";
import { addCollectorOptions, type CollectorFlags, serveCollector } from "../serve/collector.js";

export function defineServe(program: Command, act: Act): void {
  act(
    addWarehouseOptions(addCollectorOptions(program.command("serve").description("collect events until stopped"))),
    serve,
  );
}

async function serve(flags: CollectorFlags, context: Context): Promise<Outcome> {
  const { signal, terminal } = context;
  if (flags.collectorPort === undefined)
    throw new UsageError({
      code: "invalid_usage",
      message: "There is nothing to serve.",
      remedy: "Give --collector-port.",
    });
  const collector = await serveCollector(await loadPipeline(flags, context), flags.collectorPort, flags, context);
  if (!signal.aborted) await once(signal, "abort");
  terminal.say("Stopping. Press Ctrl-C again to exit at once.");
  await collector.stop();
  // A signal is how a server is meant to end.
  if (!isInterruption(signal.reason)) throw signal.reason;
  return { json: { stopped: true }, text: () => [] };
}

import { resolve } from "node:path";
import type { Duration, Pipeline, Serving } from "@segmentstream/core";
import { plural } from "@segmentstream/errors";
import { toMilliseconds } from "@segmentstream/runtime";
import { LONGEST_TIMER_MS, pinFiles } from "@segmentstream/runtime/internal";
import { type Command, Option } from "commander";
import { EXIT } from "../errors.js";
import { importPipeline, loadPipeline, pipelineFileOf } from "../load/load-pipeline.js";
import { findStreams, loadStreams } from "../load/load-streams.js";
import { addStateOptions, placeOf } from "../options.js";
import type { Context, Outcome } from "../outcome.js";
import { report, warningText } from "../output/report.js";
import { toCount, toDuration } from "../parsers.js";
import type { Act } from "../program.js";
import {
  addCollectorOptions,
  type CollectorFlags,
  type CollectorService,
  requireCollectorPort,
  serveCollector,
} from "../serve/collector.js";
import { ServerMonitoring } from "../serve/monitoring.js";
import { Reloader } from "../serve/reloader.js";
import { type EndedTick, nextText, type ScheduleFlags, serveSchedules, timingText } from "../serve/schedules.js";
import type { Service } from "../serve/service.js";
import { addDrainOption, DEFAULT_DRAIN, stoppedOutcome, stoppingText, untilStopped } from "../serve/stopping.js";
import { addStudioOptions, PAGE_FLAGS, type StudioFlags, type StudioService, serveStudio } from "../serve/studio.js";
import { addExecutorOptions } from "../temporal.js";

interface Flags extends ScheduleFlags, CollectorFlags, StudioFlags {
  readonly drain?: Duration;
  readonly watch?: boolean;
}

/** A file that awaits for ever at its top level must not keep out the reload that corrects it. */
const LOAD_MS = 60_000;

export function defineServe(program: Command, act: Act): void {
  const command = program
    .command("serve")
    .description("run the schedules, the web page and the collector until stopped")
    .addOption(
      new Option("--once", "run the ticks that are due, and exit").conflicts(["collectorPort", "watch", ...PAGE_FLAGS]),
    )
    .option("--watch", "reload the pipeline when its code changes, as on SIGHUP")
    .option("--concurrency <steps>", "the most steps of one run at once (default: 4)", toCount)
    .option("--wait <duration>", "how long a run waits for a busy warehouse (default: 1h)", toDuration);
  addDrainOption(command, "runs may go on before they are cancelled");
  act(
    addStateOptions(addCollectorOptions(addStudioOptions(addExecutorOptions(command)))),
    async (flags: Flags, context) => {
      requireCollectorPort(flags);
      return flags.once ? serveOnce(await loadPipeline(flags, context), flags, context) : serve(flags, context);
    },
  );
}

function drain(services: readonly Service[], { drain = DEFAULT_DRAIN }: Flags): Promise<unknown> {
  const cancel = AbortSignal.timeout(Math.min(Math.round(toMilliseconds(drain)), LONGEST_TIMER_MS));
  return Promise.all(services.map((service) => service.stop(cancel)));
}

async function serve(flags: Flags, context: Context): Promise<Outcome> {
  const { signal, terminal } = context;
  const { collectorPort } = flags;
  const file = pipelineFileOf(flags);
  const reloader = new Reloader(flags.watch === true);
  pinFiles();
  const pipeline = await loadPipeline(flags, context);
  context.outliveUncaught();
  const place = placeOf(flags);
  const services: Service[] = [];
  let page: StudioService | undefined;
  let collector: CollectorService | undefined;

  const streamsOf = (loaded: Pipeline) =>
    (collectorPort === undefined ? findStreams : loadStreams)(loaded, flags, context);
  const sqlFilesOf = (loaded: Pipeline) =>
    loaded.describe(place).assets.flatMap(({ file }) => (file ? resolve(file) : []));
  function announce(loaded: Pipeline, verb: string, event: string): void {
    const schedules = loaded.listSchedules(place);
    terminal.say(`${verb} pipeline "${loaded.name}" with ${plural(schedules.length, "schedule")}.`, { event });
    for (const schedule of schedules)
      terminal.say(`  ${schedule.name}: job "${schedule.job}", ${timingText(schedule)}; next: ${nextText(schedule)}`);
  }

  // Before the first tick, which a port that is taken would otherwise use up.
  async function prepare(): Promise<void> {
    announce(pipeline, "Serving", "serve.started");
    const streams = await streamsOf(pipeline);
    await reloader.watch(sqlFilesOf(pipeline), pipeline.locate(place).stateDir, (error) =>
      terminal.say(warningText(error)),
    );
    page = await serveStudio(pipeline, flags, context, { streams: streams?.streams, monitoring });
    services.push(page);
    if (collectorPort === undefined || !streams) return;
    const isDegraded = async () => (await (await starting).health()).status !== "ok";
    collector = await serveCollector(streams, collectorPort, flags, context, isDegraded);
    services.push(collector);
  }

  async function reload(serving: Serving): Promise<string[]> {
    try {
      const next = await importPipeline(file, AbortSignal.any([signal, AbortSignal.timeout(LOAD_MS)]));
      await serving.reload(next, {
        async prepare() {
          const streams = await streamsOf(next);
          if (streams) await collector?.reload(streams);
          page?.reload(next, streams?.streams);
        },
      });
      monitoring.isOutdated = false;
      announce(next, "Reloaded", "serve.reloaded");
      return sqlFilesOf(next);
    } catch (error) {
      if (signal.aborted) return [];
      monitoring.isOutdated = true;
      const text = `The pipeline was not reloaded, so the old code goes on running.\n${report(error, false)}`;
      terminal.say(text, { level: "error", event: "serve.reload_failed" });
      return [];
    }
  }

  const isWell = () => (collector?.health().status ?? "ok") === "ok";
  const starting = serveSchedules(pipeline, flags, context, { prepare, isWell });
  const monitoring = new ServerMonitoring(starting, () => collector);
  try {
    const serving = await starting;
    services.push(serving);
    reloader.start(() => reload(serving));
    await untilStopped(signal, serving.ended);
    terminal.say(stoppingText("runs"));
  } finally {
    await reloader.stop();
    await drain(services, flags);
    await page?.close();
  }
  return stoppedOutcome(signal);
}

async function serveOnce(pipeline: Pipeline, flags: Flags, context: Context): Promise<Outcome> {
  const ticks: EndedTick[] = [];
  let warnings = 0;
  const serving = await serveSchedules(pipeline, flags, context, {
    onEnded: (tick) => ticks.push(tick),
    onWarning: () => warnings++,
  });
  await untilStopped(context.signal, serving.ended).finally(() => drain([serving], flags));
  context.signal.throwIfAborted();
  const count = (...statuses: string[]) => ticks.filter(({ status }) => statuses.includes(status)).length;
  const [succeeded, failed] = [count("succeeded"), count("failed", "cancelled")];
  return {
    json: ticks,
    text: () => [
      succeeded + failed === 0
        ? "Nothing was due."
        : `Ran ${plural(succeeded + failed, "tick")}${failed > 0 ? `, of which ${failed} did not succeed` : ""}.`,
    ],
    exitCode: failed + warnings > 0 ? EXIT.failed : 0,
  };
}

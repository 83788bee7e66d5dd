import type { Duration, Pipeline } from "@segmentstream/core";
import { plural } from "@segmentstream/errors";
import { toMilliseconds } from "@segmentstream/runtime";
import { LONGEST_TIMER_MS } from "@segmentstream/runtime/internal";
import { type Command, Option } from "commander";
import { EXIT } from "../errors.js";
import { loadPipeline } from "../load/load-pipeline.js";
import { addStateOptions, placeOf } from "../options.js";
import type { Context, Outcome } from "../outcome.js";
import { toCount, toDuration } from "../parsers.js";
import type { Act } from "../program.js";
import { addCollectorOptions, type CollectorFlags, requireCollectorPort, serveCollector } from "../serve/collector.js";
import { type EndedTick, nextText, type ScheduleFlags, serveSchedules, timingText } from "../serve/schedules.js";
import type { Service } from "../serve/service.js";
import { addDrainOption, DEFAULT_DRAIN, stoppedOutcome, stoppingText, untilStopped } from "../serve/stopping.js";
import { addStudioOptions, PAGE_FLAGS, type StudioFlags, type StudioService, serveStudio } from "../serve/studio.js";
import { addExecutorOptions } from "../temporal.js";

interface Flags extends ScheduleFlags, CollectorFlags, StudioFlags {
  readonly drain?: Duration;
}

export function defineServe(program: Command, act: Act): void {
  const command = program
    .command("serve")
    .description("run the schedules, the web page and the collector until stopped")
    .addOption(new Option("--once", "run the ticks that are due, and exit").conflicts(["collectorPort", ...PAGE_FLAGS]))
    .option("--concurrency <steps>", "the most steps of one run at once (default: 4)", toCount)
    .option("--wait <duration>", "how long a run waits for a busy warehouse (default: 1h)", toDuration);
  addDrainOption(command, "runs may go on before they are cancelled");
  act(
    addStateOptions(addCollectorOptions(addStudioOptions(addExecutorOptions(command)))),
    async (flags: Flags, context) => {
      requireCollectorPort(flags);
      return (flags.once ? serveOnce : serve)(await loadPipeline(flags, context), flags, context);
    },
  );
}

function drain(services: readonly Service[], { drain = DEFAULT_DRAIN }: Flags): Promise<unknown> {
  const cancel = AbortSignal.timeout(Math.min(Math.round(toMilliseconds(drain)), LONGEST_TIMER_MS));
  return Promise.all(services.map((service) => service.stop(cancel)));
}

async function serve(pipeline: Pipeline, flags: Flags, context: Context): Promise<Outcome> {
  const { signal, terminal } = context;
  context.outliveUncaught();
  const schedules = pipeline.listSchedules(placeOf(flags));
  const services: Service[] = [];
  let page: StudioService | undefined;
  // Before the first tick, which a port that is taken would otherwise use up.
  async function prepare(): Promise<void> {
    terminal.say(`Serving pipeline "${pipeline.name}" with ${plural(schedules.length, "schedule")}.`);
    for (const schedule of schedules)
      terminal.say(`  ${schedule.name}: job "${schedule.job}", ${timingText(schedule)}; next: ${nextText(schedule)}`);
    if (flags.page) {
      page = await serveStudio(pipeline, flags, context);
      services.push(page);
    }
    if (flags.collectorPort !== undefined)
      services.push(await serveCollector(pipeline, flags.collectorPort, flags, context));
  }
  try {
    const serving = await serveSchedules(pipeline, flags, context, { prepare });
    services.push(serving);
    await untilStopped(signal, serving.ended);
    terminal.say(stoppingText("runs"));
  } finally {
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

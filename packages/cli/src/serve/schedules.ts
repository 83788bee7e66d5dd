import type { Pipeline, ScheduleManifest, ScheduleStatus, ServeOptions, Serving, Tick } from "@segmentstream/core";
import { plural } from "@segmentstream/errors";
import { placeOf, type WarehouseFlags } from "../options.js";
import type { Context } from "../outcome.js";
import { fieldsOf, type LogFields } from "../output/json-log.js";
import { logLine } from "../output/progress.js";
import { problemText } from "../output/report.js";
import { executorOf, type TemporalFlags } from "../temporal.js";

export interface ScheduleFlags extends WarehouseFlags, TemporalFlags {
  readonly once?: boolean;
  readonly concurrency?: number;
}

export interface EndedTick extends Tick {
  readonly schedule: string;
  readonly job: string;
}

export const timingText = ({ cron, every, timezone }: ScheduleManifest): string =>
  cron === null ? `every ${every}` : `"${cron}" in ${timezone}`;

export const nextText = ({ paused, nextTicks }: ScheduleStatus): string =>
  paused ? "paused" : (nextTicks[0] ?? "after its run");

function tickText({ schedule, job, at, status, runId, count = 1 }: EndedTick): string {
  if (status === "missed")
    return `Schedule "${schedule}" missed ${plural(count, "tick")} beyond its catchUp, the last at ${at}.`;
  return `Schedule "${schedule}", tick ${at}: job "${job}" ${status === "running" ? "has started" : status === "cancelled" ? "was cancelled" : status}${runId ? ` (run ${runId})` : ""}.`;
}

const tickFields = ({ schedule, job, at, status, runId, error }: EndedTick): LogFields => ({
  ...{ event: "tick", schedule, job, tick: at, status, runId: runId ?? undefined, code: error?.code },
  level: error ? "error" : status === "missed" ? "warn" : "info",
});

export interface Listeners extends Pick<ServeOptions, "prepare" | "isWell"> {
  /** Of each tick that has ended or was missed. */
  onEnded?(tick: EndedTick): void;
  onWarning?(): void;
}

export async function serveSchedules(
  pipeline: Pipeline,
  flags: ScheduleFlags,
  { terminal }: Context,
  { prepare, isWell, onEnded, onWarning }: Listeners = {},
): Promise<Serving> {
  const { once, concurrency, wait } = flags;
  return pipeline.serve({
    ...placeOf(flags),
    executor: await executorOf(flags),
    once,
    prepare,
    isWell,
    concurrency,
    wait,
    onEvent(event) {
      const logged = logLine(event);
      if (logged) terminal.say(logged, fieldsOf(event));
    },
    onWarning(problem) {
      terminal.say(problemText(problem, "warning"));
      onWarning?.();
    },
    onTick({ name, job }, tick) {
      const named = { schedule: name, job, ...tick };
      terminal.say(tickText(named) + (tick.error ? `\n${problemText(tick.error)}` : ""), tickFields(named));
      if (tick.status !== "running") onEnded?.(named);
    },
  });
}

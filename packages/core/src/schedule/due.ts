import { cronTicks } from "@segmentstream/partitions/internal";
import { toMilliseconds } from "@segmentstream/runtime";
import type { ScheduleManifest } from "../plan/manifest-types.js";
import type { Tick, TickLog } from "./tick-log.js";

// When a schedule is due, as pure functions of its log and the time.

/** A tick that is later than this was missed. */
const ON_TIME_MS = 5 * 60_000;
/** So that `serve --once` finds the tick that it was first started for. */
const FIRST_LOOK_BACK_MS = 60_000;

export interface Due {
  /** The log, which accounts for every tick before the one to run. */
  readonly log: TickLog;
  /** When the next tick to run is or was due. */
  readonly at: number;
}

const timingOf = ({ cron, every, timezone }: ScheduleManifest): string =>
  cron === null ? `every ${every}` : `${cron.trim()} in ${timezone}`;

export const isoOf = (time: number): string => new Date(time).toISOString();

/** `resumedAt` is when the schedule's last pause ended. */
export function due(schedule: ScheduleManifest, stored: TickLog | undefined, resumedAt: number, now: number): Due {
  const timing = timingOf(schedule);
  // An edit starts afresh, so that the new expression's past is not taken for missed ticks.
  const log = !stored
    ? { timing, through: now - FIRST_LOOK_BACK_MS, ticks: [] }
    : stored.timing === timing
      ? stored
      : { ...stored, timing, through: Math.max(now, stored.through) };
  if (schedule.cron === null) {
    const last = log.ticks.find(({ status }) => status !== "missed");
    const gapEnds = last ? Date.parse(last.endedAt ?? last.at) + toMilliseconds(schedule.every ?? "0s") : now;
    return { log, at: Math.max(now, gapEnds) };
  }

  const next = cronTicks(schedule.cron, schedule.timezone);
  const late: number[] = [];
  let at = next(Math.max(log.through, resumedAt));
  for (; at < now - ON_TIME_MS; at = next(at)) late.push(at);
  const dropped = late.splice(0, Math.max(0, late.length - schedule.catchUp));
  const through = dropped.at(-1);
  if (through === undefined) return { log, at: late[0] ?? at };
  const missed: Tick = { at: isoOf(through), status: "missed", runId: null, count: dropped.length };
  return { log: { timing, through, ticks: [missed, ...log.ticks] }, at: late[0] ?? at };
}

/** The ticks from `first` on. After the first of an `every`, they depend on how long its runs take. */
export function ticksFrom({ cron, timezone }: ScheduleManifest, first: number, count: number): string[] {
  const next = cron === null ? () => Infinity : cronTicks(cron, timezone);
  const ticks: string[] = [];
  for (let at = first; at < Infinity && ticks.length < count; at = next(at)) ticks.push(isoOf(at));
  return ticks;
}

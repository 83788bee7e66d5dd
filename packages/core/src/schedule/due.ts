import { cronTicks } from "@segmentstream/partitions/internal";
import { toMilliseconds } from "@segmentstream/runtime";
import { DAY_MS } from "@segmentstream/schema/internal";
import { CLOCK_SKEW_MS } from "@segmentstream/warehouse/internal";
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

/** Whether a time was logged by a clock that has since been set back. */
const isAhead = (time: number, now: number): boolean => time > now + CLOCK_SKEW_MS;

/**
 * Goes back to the last tick that is not ahead. One that a clock began up to a day early stays in the log and is not
 * repeated. One that it began earlier than that cannot have done its work, and is forgotten.
 */
function afterCorrection(log: TickLog, now: number): TickLog {
  if (!isAhead(log.through, now)) return log;
  const past = log.ticks.map(({ at }) => Date.parse(at)).filter((time) => !isAhead(time, now));
  const isKept = ({ at, status }: Tick) => Date.parse(at) <= now + (status === "missed" ? CLOCK_SKEW_MS : DAY_MS);
  const through = past.length > 0 ? Math.max(...past) : now - FIRST_LOOK_BACK_MS;
  return { ...log, through, ticks: log.ticks.filter(isKept) };
}

/** `resumedAt` is when the schedule's last pause ended. */
export function due(schedule: ScheduleManifest, stored: TickLog | undefined, resumedAt: number, now: number): Due {
  const timing = timingOf(schedule);
  let log = stored ? afterCorrection(stored, now) : { timing, through: now - FIRST_LOOK_BACK_MS, ticks: [] };
  // An edit starts afresh, so that the new expression's past is not taken for missed ticks.
  if (log.timing !== timing) log = { ...log, timing, through: Math.max(now, log.through) };
  if (schedule.cron === null) {
    const last = log.ticks.find(({ status }) => status !== "missed");
    const ended = last && Date.parse(last.endedAt ?? last.at);
    const gapEnds = !ended || isAhead(ended, now) ? now : ended + toMilliseconds(schedule.every ?? "0s");
    return { log, at: Math.max(now, gapEnds) };
  }

  const after = cronTicks(schedule.cron, schedule.timezone);
  const begun = new Set(log.ticks.flatMap(({ at, status }) => (status === "missed" ? [] : Date.parse(at))));
  function next(time: number): number {
    const tick = after(time);
    return begun.has(tick) ? next(tick) : tick;
  }
  const late: number[] = [];
  let at = next(Math.max(log.through, isAhead(resumedAt, now) ? 0 : resumedAt));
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

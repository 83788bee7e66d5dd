import type { Command } from "commander";
import { loadPipeline } from "../load/load-pipeline.js";
import { addStateOptions, placeOf, type StateFlags } from "../options.js";
import type { Context, Outcome } from "../outcome.js";
import { table } from "../output/table.js";
import type { Act } from "../program.js";
import { nextText, timingText } from "../serve/schedules.js";

export function defineSchedules(program: Command, act: Act): void {
  const schedules = addStateOptions(program.command("schedules").description("show, pause and resume schedules"));
  const onOne = (name: string, description: string) =>
    schedules.command(name).description(description).argument("<schedule>", "the schedule's name");
  act(
    schedules
      .command("list", { isDefault: true })
      .description("list them, with their last and next tick (the default)"),
    list,
  );
  act(onOne("pause", "keep a schedule from ticking"), steer("pauseSchedule"));
  act(onOne("resume", "let it tick again, from now on"), steer("resumeSchedule"));
}

async function list(flags: StateFlags, context: Context): Promise<Outcome> {
  const schedules = (await loadPipeline(flags, context)).listSchedules(placeOf(flags));
  const rows = schedules.map((schedule) => {
    const [last] = schedule.ticks;
    return [
      schedule.name,
      schedule.job,
      timingText(schedule),
      last ? `${last.at} ${last.status}` : "",
      nextText(schedule),
    ];
  });
  return {
    json: schedules,
    text: () =>
      rows.length === 0 ? ["There are no schedules."] : table(["schedule", "job", "when", "last", "next"], rows),
  };
}

const steer =
  (method: "pauseSchedule" | "resumeSchedule") =>
  async (flags: StateFlags, context: Context, name: string): Promise<Outcome> => {
    const pipeline = await loadPipeline(flags, context);
    await pipeline[method](name, placeOf(flags));
    const schedule = pipeline.listSchedules(placeOf(flags)).find((each) => each.name === name);
    return { json: schedule, text: () => [`Schedule "${name}" is ${schedule?.paused ? "paused" : "active"}.`] };
  };

import type { Plan, RunOptions, RunResult } from "@segmentstream/core";
import type { PlanOutline, RunRequest } from "../protocol.js";
import type { Launcher } from "./launcher.js";
import type { Routes, Setting } from "./routes.js";

type Steering = Pick<Routes, "plan" | "start" | "rerun" | "replay" | "cancel" | "pause">;

/** The routes that change something, and the plan that shows what a run would. */
export function steeringRoutes(
  { pipeline, place, signal }: Setting,
  launcher: Launcher,
  running: Pick<RunOptions, "wait" | "executor">,
): Steering {
  /** With names that no compiler has seen. The pipeline checks them. */
  function call(method: "plan" | "run", { job, params, ...request }: RunRequest, more: RunOptions) {
    const options = { ...place, ...request, params: { ...place.params, ...params }, ...more };
    return Reflect.apply(pipeline[method], pipeline, job === undefined ? [options] : [job, options]);
  }

  return {
    plan: async (request) => outlineOf(await call("plan", request, { wait: "2s", signal })),
    start: (request) => launcher.launch((watch): Promise<RunResult> => call("run", request, { ...running, ...watch })),
    // The run's own parameters, not the server's.
    rerun: ({ runId }) =>
      launcher.launch((watch) => pipeline.rerun(runId, { ...place, params: {}, ...running, ...watch })),
    replay: ({ source }) =>
      launcher.launch((watch) =>
        pipeline.replayDeadLetters({
          ...place,
          select: source === undefined ? undefined : [source],
          ...running,
          ...watch,
        }),
      ),
    async cancel({ runId }) {
      await pipeline.cancelRun(runId, { ...place, executor: running.executor });
      return {};
    },
    async pause({ schedule, paused }) {
      await pipeline[paused ? "pauseSchedule" : "resumeSchedule"](schedule, place);
      return {};
    },
  };
}

function outlineOf({ steps, leftOut }: Plan): PlanOutline {
  const counts = new Map<string, number>();
  for (const { asset } of steps) counts.set(asset, (counts.get(asset) ?? 0) + 1);
  return { assets: [...counts].map(([asset, steps]) => ({ asset, steps })), leftOut };
}

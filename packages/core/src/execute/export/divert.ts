import { PipelineError } from "@segmentstream/errors";
import type { RunOutput } from "../../define/output.js";
import type { Ownership } from "../../define/ownership.js";
import type { StepContext } from "../step/step-context.js";
import type { RoutedRows } from "./deliver.js";

/** A step's routes with the stand-ins of a run's `output`, and what those may replace. */
export function divert(
  routes: readonly RoutedRows[],
  real: Ownership,
  output: RunOutput,
  { project, step }: StepContext,
): { routes: RoutedRows[]; ownership: Ownership } {
  // An owner of its own, so that a stand-in can never replace what was really delivered.
  const own = { pipeline: project.name, asset: `${step.asset}(output)` };
  const names = routes.map((_, index) => (routes.length > 1 ? `${step.asset}/route-${index + 1}` : step.asset));
  return {
    routes: routes.map(({ destination, data }, index) => ({
      destination: output.standIn(destination, names[index] as string, names),
      data,
    })),
    ownership: {
      takeOver: false,
      record: async (options) => ({ ...(await real.record(options)), ...own }),
      titleTo: async ({ pipeline, asset }) => (pipeline === own.pipeline && asset === own.asset ? "own" : "foreign"),
      wroteUnrecorded: async () => false,
      describe: real.describe,
      refusal: ({ code, subject, message }) =>
        new PipelineError({ code, subject, message, remedy: "Move it away, or give --output another folder." }),
    },
  };
}

import { PipelineError } from "@segmentstream/errors";
import { bullet } from "../errors.js";
import type { RunResult } from "./record/run-types.js";

/** A run failed or was cancelled. Steps that succeeded stay published. */
export class RunError extends PipelineError {
  override readonly name: string = "RunError";

  constructor(readonly result: RunResult) {
    const errors = [result.error, ...result.steps.map((step) => step.error)].filter((error) => error !== undefined);
    const cancelled = result.status === "cancelled";
    const headline = `Run ${result.runId} ${cancelled ? "was cancelled" : "failed"}${errors.length > 0 ? ":" : "."}`;
    const more = errors.length > 10 ? [`- and ${errors.length - 10} more`] : [];
    super({
      code: cancelled ? "run_cancelled" : "run_failed",
      subject: { pipeline: result.pipeline, run: result.runId },
      message: [headline, ...errors.slice(0, 10).map(bullet), ...more].join("\n"),
      remedy: errors[0]?.remedy ?? "Run it again. Each table holds either its old rows or its new ones.",
      cause: errors[0],
    });
  }
}

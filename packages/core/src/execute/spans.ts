// OpenTelemetry has no conventions for data pipelines, so the names are those of its CI/CD spans.
import { inSpan, type SpanEnd, type SpanId } from "@segmentstream/runtime/internal";
import type { Step } from "../plan/steps/step.js";
import type { RunRequest } from "./executor.js";
import type { RunResult } from "./record/run-types.js";
import { RunError } from "./run-error.js";
import type { Outcome } from "./step/outcome.js";
import type { RunBasics } from "./step/run-basics.js";

const RESULTS = { succeeded: "success", failed: "failure", cancelled: "cancellation" };

const endOfRun = ({ runId, status, error, steps }: RunResult): SpanEnd => ({
  attributes: { "cicd.pipeline.run.id": runId, "cicd.pipeline.result": RESULTS[status] },
  errorType: status === "failed" ? (error ?? steps.find((step) => step.error)?.error)?.code : undefined,
});

export const inRunSpan = (request: RunRequest, run: (request: RunRequest) => Promise<RunResult>): Promise<RunResult> =>
  inSpan(
    () => ({
      name: `run ${request.job ?? request.pipeline}`,
      attributes: {
        "cicd.pipeline.name": request.pipeline,
        "segmentstream.job": request.job ?? undefined,
        "segmentstream.target": request.target ?? undefined,
      },
    }),
    (span) => run(span ? { ...request, span } : request),
    endOfRun,
    (error) => (error instanceof RunError ? endOfRun(error.result) : undefined),
  );

/** Each attempt has a span, made by the process that runs it. */
export const inStepSpan =
  ({ project, runId, span }: RunBasics, step: Step, attempt: number) =>
  (work: (span?: SpanId) => Promise<Outcome>, signal: AbortSignal): Promise<Outcome> =>
    inSpan(
      () => ({
        name: `step ${step.asset}`,
        parent: span,
        attributes: {
          "cicd.pipeline.name": project.name,
          "cicd.pipeline.run.id": runId,
          "cicd.pipeline.task.name": step.asset,
          "cicd.pipeline.task.run.id": step.id,
          "segmentstream.attempt": attempt,
        },
      }),
      work,
      ({ rows, deadLetters, error }) => {
        const failure = error?.code === "timeout" ? "timeout" : signal.aborted ? "cancellation" : "failure";
        return {
          attributes: {
            "cicd.pipeline.task.run.result": error ? failure : "success",
            "segmentstream.rows": rows,
            "segmentstream.dead_letters": deadLetters,
          },
          errorType: failure === "cancellation" ? undefined : error?.code,
        };
      },
    );

import type { Problem, RunEvent, RunSummary, Step, StepResult } from "@segmentstream/core";
import { waitingText } from "@segmentstream/errors/internal";

export type LogLine = Extract<RunEvent, { type: "log" }>;

export interface Attempt {
  readonly start: number;
  end?: number;
  status?: string;
  error?: Problem | undefined;
  retryInMs?: number | undefined;
}

export interface StepProgress {
  readonly id: string;
  readonly asset: string;
  readonly action: Step["action"];
  readonly attempts: Attempt[];
  readonly logs: LogLine[];
  result?: StepResult;
}

/** A run as its events have told it so far. */
export class RunProgress {
  readonly steps: Map<string, StepProgress> = new Map();
  readonly logs: LogLine[] = [];
  params: Readonly<Record<string, string | null>> = {};

  add(event: RunEvent): void {
    const step = "step" in event && event.step !== undefined ? this.steps.get(event.step) : undefined;
    switch (event.type) {
      case "run.started":
        this.params = event.params ?? {};
        for (const { id, asset, action } of event.steps)
          this.steps.set(id, { id, asset, action, attempts: [], logs: [] });
        break;
      case "run.waiting":
        this.logs.push({ ...event, type: "log", level: "info", message: waitingText(event.holder) });
        break;
      case "attempt.started":
        step?.attempts.push({ start: Date.parse(event.time) });
        break;
      case "attempt.finished": {
        const { status, error, retryInMs } = event;
        Object.assign(step?.attempts.at(-1) ?? {}, { end: Date.parse(event.time), status, error, retryInMs });
        break;
      }
      case "step.finished":
        if (step) step.result = event.result;
        break;
      case "log":
        this.logs.push(event);
        step?.logs.push(event);
    }
  }
}

/** What a step does that keeps a table's rows, and so has none to count. */
export const KEEPS_ROWS: Partial<Record<Step["action"], string>> = {
  accept: "Keeps what was built, under the present definition",
  migrate: "Gives the table its present columns, and keeps its rows",
};

export function stateOf({ result, attempts }: StepProgress, run: RunSummary): string {
  if (result?.status === "succeeded" && (result.skippedKeys?.length || result.partial?.length)) return "partial";
  if (result) return result.status;
  if (run.status !== "running") return attempts.length > 0 ? "crashed" : "not started";
  if (run.detached) return "unknown";
  return attempts.length === 0 ? "waiting" : attempts.at(-1)?.retryInMs === undefined ? "running" : "retrying";
}

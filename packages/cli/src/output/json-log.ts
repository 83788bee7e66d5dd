import type { RunEvent } from "@segmentstream/core";
import { redact } from "@segmentstream/errors";
import { waitingText } from "@segmentstream/errors/internal";

type Level = "info" | "warn" | "error";

/** What a line of the log says beside its text. */
export interface LogFields {
  readonly level?: Level;
  readonly [name: string]: string | number | undefined;
}

/** How `problemText` begins. */
const PROBLEM = /^(error|warning)\[(\w+)\]: /m;

export function jsonLogLine(message: string, fields: LogFields = {}): string {
  const [, kind, code] = PROBLEM.exec(message) ?? [];
  const level: Level = kind === "warning" ? "warn" : kind ? "error" : "info";
  const record = { time: new Date().toISOString(), level, message: message.trim(), code, ...fields };
  // Before it is escaped, which would hide a secret that has a quote.
  return `${JSON.stringify(record, (_, value) => (typeof value === "string" ? redact(value) : value))}\n`;
}

export function fieldsOf(event: RunEvent): LogFields {
  const { type, runId } = event;
  const about = { event: type, runId, ...("step" in event && { step: event.step, asset: event.asset }) };
  switch (event.type) {
    case "log":
      return { ...about, level: event.level, message: event.message };
    case "run.waiting":
      return { ...about, message: waitingText(event.holder) };
    case "attempt.finished":
      return { ...about, level: "warn", attempt: event.attempt, code: event.error?.code };
    case "step.finished": {
      const { status, rows, durationMs, error } = event.result;
      return { ...about, level: error ? "error" : "info", status, rows, durationMs, code: error?.code };
    }
    default:
      return about;
  }
}

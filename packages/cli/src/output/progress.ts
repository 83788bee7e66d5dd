import type { RunEvent, StepResult } from "@segmentstream/core";
import { plural } from "@segmentstream/errors";
import { durationText, waitingText } from "@segmentstream/errors/internal";
import { fieldsOf } from "./json-log.js";
import type { Terminal } from "./terminal.js";
import { indent, onTarget } from "./text.js";

const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const FRAME_MS = 100;

/** Follows a run on stderr. A terminal gets a status line of the running steps; a log gets a line as each starts. */
export class Progress {
  readonly #terminal: Terminal;
  readonly #startedAt = new Map<string, number>();
  #timer: NodeJS.Timeout | undefined;
  #total = 0;
  #done = 0;

  constructor(terminal: Terminal) {
    this.#terminal = terminal;
  }

  /** The ids of the steps that have started and not finished. */
  get running(): string[] {
    return [...this.#startedAt.keys()];
  }

  show(event: RunEvent): void {
    const terminal = this.#terminal;
    const say = (text: string) => terminal.say(text, fieldsOf(event));
    switch (event.type) {
      case "run.started":
        this.#total = event.steps.length;
        say(
          `Run ${event.runId} of pipeline "${event.pipeline}"${onTarget(event.target)}: ${plural(this.#total, "step")}`,
        );
        // Unreferenced, or a run that can never finish would spin for ever.
        if (terminal.isLive) this.#timer = setInterval(() => this.#draw(), FRAME_MS).unref();
        break;
      case "step.started":
        this.#startedAt.set(event.step, performance.now());
        if (!terminal.isLive) say(line("started", event.step));
        break;
      case "attempt.finished":
        if (event.retryInMs === undefined) break;
        say(
          line(
            "retrying",
            `${event.step} in ${durationText(event.retryInMs)}, after attempt ${event.attempt}: ${event.error?.message}`,
          ),
        );
        break;
      case "step.finished":
        this.#startedAt.delete(event.step);
        this.#done++;
        say(line(event.result.status, event.step + detailOf(event.result)));
        break;
    }
    const logged = logLine(event);
    if (logged) say(logged);
    this.#draw();
  }

  stop(): void {
    clearInterval(this.#timer);
    this.#timer = undefined;
    this.#terminal.setStatus("");
  }

  #draw(): void {
    if (!this.#timer) return;
    const now = performance.now();
    const frame = SPINNER[Math.floor(now / FRAME_MS) % SPINNER.length];
    const steps = [...this.#startedAt].map(([id, since]) => `${id} (${Math.floor((now - since) / 1000)} s)`);
    this.#terminal.setStatus(`${frame} ${this.#done}/${this.#total}  ${steps.join(", ")}`);
  }
}

// Later lines are indented, so that a message cannot pass for another step's line.
const line = (label: string, text: string): string => label.padEnd(10) + indent(text, " ".repeat(10)).slice(10);

/** What an event adds to a run's log, if anything. */
export function logLine(event: RunEvent): string | undefined {
  if (event.type === "run.waiting") return line("info", waitingText(event.holder));
  if (event.type !== "log") return undefined;
  const { level, step, message } = event;
  return line(level === "warn" ? "warning" : level, step ? `${step}: ${message}` : message);
}

function detailOf({ status, rows, durationMs, reason }: StepResult): string {
  if (status === "succeeded")
    return `: ${plural(rows, "row")} in ${durationText(durationMs)}${reason ? `; ${reason}` : ""}`;
  return reason ? `: ${reason}` : "";
}

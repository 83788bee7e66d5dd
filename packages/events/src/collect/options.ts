import { didYouMean, listNames, type PipelineError, preview } from "@segmentstream/errors";
import { type Duration, toMilliseconds } from "@segmentstream/runtime";
import { LONGEST_TIMER_MS } from "@segmentstream/runtime/internal";
import type { Warehouse } from "@segmentstream/warehouse";
import { UsageError } from "../contract/names.js";
import type { FlushResult } from "../manage.js";
import type { StreamsPlace } from "../place.js";

export interface CollectorOptions extends StreamsPlace {
  /** A stream's log is delivered once it has grown by this much. Default: 10 MiB. */
  readonly flushBytes?: number;
  /** Or once its oldest event is this old. Default: `"60s"`. */
  readonly flushAge?: Duration;
  /** A stream whose log is this large answers 503. Default: 1 GiB. */
  readonly maxBacklogBytes?: number;
  /** How long a client may take over its headers, and again over its body. Default: `"10s"`. */
  readonly requestTimeout?: Duration;
  /** Called when storing or delivering begins to fail, or sets something aside. Default: prints to stderr. */
  readonly onWarning?: (problem: PipelineError) => void;
  /** Called after each delivery of events. */
  readonly onFlush?: (result: FlushResult) => void;
  /** Whether something else in this process is unwell. `GET /health` then says `degraded` rather than `ok`. */
  readonly isDegraded?: () => Promise<boolean>;
}

export interface Settings extends Pick<StreamsPlace, "retention"> {
  readonly warehouse: Warehouse;
  readonly stateDir: string;
  readonly flushBytes: number;
  readonly flushAgeMs: number;
  readonly maxBacklogBytes: number;
  readonly timeoutMs: number;
  readonly warn: (problem: PipelineError) => void;
  readonly onFlush: (result: FlushResult) => void;
  readonly isDegraded: () => Promise<boolean>;
}

const MIB = 1024 * 1024;

const OPTIONS: Record<keyof CollectorOptions, true> = {
  streams: true,
  retention: true,
  warehouse: true,
  stateDir: true,
  flushBytes: true,
  flushAge: true,
  maxBacklogBytes: true,
  requestTimeout: true,
  onWarning: true,
  onFlush: true,
  isDegraded: true,
};

const invalidOption = (message: string, remedy: string) => new UsageError({ code: "invalid_option", message, remedy });

export function settingsOf(options: CollectorOptions): Settings {
  const {
    warehouse,
    stateDir,
    flushBytes = 10 * MIB,
    flushAge = "60s",
    maxBacklogBytes = 1024 * MIB,
    requestTimeout = "10s",
  } = options;
  const known = Object.keys(OPTIONS);
  const stranger = Object.keys(options).find((key) => !known.includes(key));
  if (stranger)
    throw invalidOption(
      `There is no option "${stranger}".${didYouMean(stranger, known)}`,
      `The options are ${listNames(known)}.`,
    );
  if (typeof warehouse?.open !== "function" || typeof stateDir !== "string")
    throw invalidOption("A collector needs a warehouse and a stateDir.", "A pipeline's locate() gives both.");
  for (const [name, bytes] of Object.entries({ flushBytes, maxBacklogBytes }))
    if (!Number.isSafeInteger(bytes) || bytes < 1)
      throw invalidOption(`${name} is ${preview(bytes)}.`, "Give a whole number, 1 or more.");
  const timeoutMs = Math.round(toMilliseconds(requestTimeout));
  if (timeoutMs < 1 || timeoutMs > LONGEST_TIMER_MS / 2)
    throw invalidOption(`requestTimeout is ${requestTimeout}.`, 'Give one from "1ms" to "12d".');
  return {
    warehouse,
    stateDir,
    retention: options.retention,
    // A log that is full must be due.
    flushBytes: Math.min(flushBytes, maxBacklogBytes / 2),
    flushAgeMs: toMilliseconds(flushAge),
    maxBacklogBytes,
    timeoutMs,
    warn: options.onWarning ?? (({ message, remedy }) => console.error(`${message} ${remedy}`)),
    onFlush: options.onFlush ?? (() => {}),
    isDegraded: options.isDegraded ?? (async () => false),
  };
}

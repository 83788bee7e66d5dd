import type { Problem } from "@segmentstream/errors";
import type { Duration } from "@segmentstream/runtime";

export const ALERT_EVENTS = ["failed", "warned", "late", "blocked", "drift", "recovered"] as const;
export type AlertEvent = (typeof ALERT_EVENTS)[number];

/** A change in the state of a pipeline. It is plain data, and holds no secret. */
export interface Alert {
  /** The same each time that it is delivered, which after a crash may be twice. */
  readonly id: string;
  /** `"heartbeat"` goes only to the channel of `heartbeat()`. */
  readonly event: AlertEvent | "heartbeat";
  /** For `"recovered"`, the event whose cause has ended. */
  readonly of?: AlertEvent;
  readonly pipeline: string;
  readonly target: string | null;
  /** For people: what has happened, since when, and `command`. */
  readonly text: string;
  /** When it began. ISO 8601, in UTC. */
  readonly since: string;
  /** Empty if no asset is to blame. */
  readonly assets: readonly string[];
  readonly runId: string | null;
  /** What to run next. */
  readonly command: string;
  /** For `"failed"`, the first error. */
  readonly error?: Problem;
}

export interface ChannelContext {
  /** The target's state folder, which has its secrets. */
  readonly stateDir: string;
  readonly signal: AbortSignal;
}

/** Takes alerts somewhere. One that `send` throws for is sent again later. */
export interface AlertSender {
  /** Tells it from other channels, for messages too. It holds no secret. */
  readonly name: string;
  /** What is wrong with its options, for `validate`. It does no I/O. */
  problems?(): readonly Problem[];
  /** Throws if it could not send, as for want of a secret. `serve` asks when it starts, so that no failure is the first to find out. */
  prepare?(context: ChannelContext): unknown;
  send(alert: Alert, context: ChannelContext): unknown;
}

/** A function, or a sender such as `webhook(url)` from `@segmentstream/connections`. */
export type Channel = AlertSender | AlertSender["send"];

export interface NotifyOptions {
  /** Default: all. `"recovered"` is sent for those of the others that are listed. */
  readonly on?: readonly AlertEvent[];
  /** Makes it a channel of this target alone. */
  readonly target?: string;
}

export interface HeartbeatOptions extends Pick<NotifyOptions, "target"> {
  /** Default: `"1m"`. */
  readonly every?: Duration;
}

/** What `notify` and `heartbeat` record. */
export type Notifier =
  | { readonly kind: "notify"; readonly channel: Channel; readonly options: NotifyOptions }
  | { readonly kind: "heartbeat"; readonly channel: Channel; readonly options: HeartbeatOptions };

export interface FreshWithinOptions<Column = string> {
  /** A timestamp or a date, whose greatest value counts in place of the last success. */
  readonly column?: Column;
}

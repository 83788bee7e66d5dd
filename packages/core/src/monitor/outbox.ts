// An alert stays in the outbox until every channel that wants it has taken it.
import { messageOf, type Problem } from "@segmentstream/errors";
import { inRunScope } from "@segmentstream/runtime/internal";
import { DAY_MS } from "@segmentstream/schema/internal";
import { untilAborted } from "@segmentstream/warehouse";
import type { Alert, ChannelContext } from "../define/alerts.js";
import type { ScheduleFailure } from "../define/builders/schedule.js";
import { digest } from "../plan/digest.js";
import type { MonitorFile } from "./monitor-file.js";

const SEND_MS = 60_000;
const KEPT_DAYS = 30;

export interface Pending {
  /** One of these two. A `failure` is for its schedule's `onFailure`. */
  readonly alert?: Alert;
  readonly failure?: ScheduleFailure;
  /** The conditions that it is about. Alerts that share one are delivered in order. */
  readonly keys: readonly string[];
  readonly queuedAt: number;
  readonly deliveredTo: readonly string[];
}

/** A channel, or a schedule's hook. */
export interface Recipient {
  /** Among those of its pipeline. */
  readonly id: string;
  /** Begins a sentence. */
  readonly name: string;
  readonly subject?: Problem["subject"];
  wants(pending: Pending): boolean;
  send(pending: Pending, context: ChannelContext): unknown;
  /** True if what it throws for is not given to it again. */
  readonly isTriedOnce?: boolean;
}

export interface Delivery {
  readonly file: MonitorFile;
  readonly stateDir: string;
  readonly recipients: readonly Recipient[];
  warn(problem: Problem): void;
}

const isOwed = (pending: Pending, recipient: Recipient): boolean =>
  recipient.wants(pending) && !pending.deliveredTo.includes(recipient.id);

/** Gives a recipient what it is owed. Resolves to false if some of that is left. */
export async function deliver(delivery: Delivery, recipient: Recipient, cancel?: AbortSignal): Promise<boolean> {
  const { file, stateDir, warn } = delivery;
  const [tried, held] = [new Set<string>(), new Set<string>()];
  const next = () => [...file.read().outbox].find(([id, pending]) => !tried.has(id) && isOwed(pending, recipient));
  async function sendAll(): Promise<boolean> {
    for (let found = next(); found && !cancel?.aborted; found = next()) {
      const [id, pending] = found;
      tried.add(id);
      const isHeld = pending.keys.some((key) => held.has(key));
      const failure = isHeld
        ? undefined
        : await attempt(recipient, (context) => recipient.send(pending, context), stateDir, cancel);
      if (failure && !cancel?.aborted) warn(failure.problem);
      if (cancel?.aborted && failure) return false;
      if (isHeld || (failure && !recipient.isTriedOnce)) {
        for (const key of pending.keys) held.add(key);
        // Otherwise it may be this alert that the channel cannot take.
        if (failure?.isDown) return false;
      } else
        await file.update(({ outbox }) => {
          const now = outbox.get(id);
          if (now) outbox.set(id, { ...now, deliveredTo: [...now.deliveredTo, recipient.id] });
          sweep(outbox, delivery.recipients);
        });
    }
    return held.size === 0;
  }
  return next() ? file.locked(digest(recipient.id), sendAll, () => false) : true;
}

/** Calls a recipient, and gives why it failed if it did. */
export async function attempt(
  { name, isTriedOnce, subject = {} }: Pick<Recipient, "name" | "isTriedOnce" | "subject">,
  send: (context: ChannelContext) => unknown,
  stateDir: string,
  cancel?: AbortSignal,
): Promise<{ problem: Problem; isDown: boolean } | undefined> {
  const signal = AbortSignal.any([AbortSignal.timeout(SEND_MS), ...(cancel ? [cancel] : [])]);
  try {
    await untilAborted(Promise.resolve(inRunScope({ stateDir }, () => send({ stateDir, signal }))), signal);
    return undefined;
  } catch (error) {
    const remedy = isTriedOnce
      ? "Correct the hook. It has a minute to finish."
      : `${Object(error).remedy ?? "Correct the channel, which has a minute to finish."} Its alerts are kept, and sent later.`;
    const problem = {
      code: isTriedOnce ? "hook_failed" : "channel_failed",
      subject,
      message: `${name} failed: ${messageOf(error)}`,
      remedy,
    };
    return { problem, isDown: signal.aborted || Object(error).transient === true };
  }
}

/** Drops what no one is owed, and what has waited too long to be news. */
export function sweep(outbox: Map<string, Pending>, recipients: readonly Recipient[]): void {
  for (const [id, pending] of outbox) {
    const isOld = Date.now() - pending.queuedAt > KEPT_DAYS * DAY_MS;
    if (isOld || !recipients.some((each) => isOwed(pending, each))) outbox.delete(id);
  }
}

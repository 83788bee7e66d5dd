import type { EventBody } from "./event-body.js";
import type { Receipt } from "./post.js";
import type { SendError } from "./send-error.js";

export interface EventsClientOptions {
  /** The stream's URL, such as `https://events.example.com/v1/streams/website`. */
  readonly endpoint: string;
  readonly writeKey: string;
  /** Default: 6. The waits between them double from half a second. */
  readonly attempts?: number;
  /** For each attempt. Default: 10,000. */
  readonly timeoutMs?: number;
  /** Tracked events are sent once there are this many. Default: 50. */
  readonly flushAt?: number;
  /** Or once the oldest has waited this long. Default: 1,000. */
  readonly flushAfterMs?: number;
  /** The most tracked events that may wait for the collector. Default: 100,000. */
  readonly maxBuffered?: number;
  /** Called with the collector's verdict on each tracked event. */
  readonly onReceipt?: (receipt: Receipt) => void;
  /**
   * Called when tracked events cannot be sent. `dropped` has those that will not be tried again, and is empty while
   * the collector is only away. Default: prints to the console.
   */
  readonly onError?: (error: SendError, dropped: readonly EventBody[]) => void;
}

export type Settings = Required<EventsClientOptions>;

export const LONGEST_TIMER_MS: number = 2 ** 31 - 1;

export function settingsOf(options: EventsClientOptions): Settings {
  const { endpoint, writeKey, attempts = 6, timeoutMs = 10_000, onReceipt = () => {}, onError = printError } = options;
  const { flushAt = 50, flushAfterMs = 1000, maxBuffered = 100_000 } = options;
  if (!endpoint || !writeKey) throw new TypeError("eventsClient needs an endpoint and a writeKey.");
  // Throws for a key that no header can hold.
  new Headers({ authorization: `Bearer ${writeKey}` });
  for (const [name, count] of Object.entries({ attempts, flushAt, maxBuffered }))
    if (!(count >= 1)) throw new RangeError(`${name} must be 1 or more.`);
  for (const [name, milliseconds] of Object.entries({ timeoutMs, flushAfterMs }))
    if (!(Number.isInteger(milliseconds) && milliseconds >= 1 && milliseconds <= LONGEST_TIMER_MS))
      throw new RangeError(`${name} must be a whole number from 1 to ${LONGEST_TIMER_MS}.`);
  return { endpoint, writeKey, attempts, timeoutMs, flushAt, flushAfterMs, maxBuffered, onReceipt, onError };
}

function printError({ message }: SendError, { length }: readonly EventBody[]): void {
  console.error(`${length > 0 ? `Events were dropped (${length})` : "Events are still unsent"}: ${message}`);
}

import { AnonymousId } from "./anonymous-id.js";
import { type EventBody, written } from "./event-body.js";
import { EventBuffer } from "./event-buffer.js";
import { type EventsClientOptions, settingsOf } from "./options.js";
import { backoffMs, LONGEST_WAIT_MS, post, type Receipt, withKey } from "./post.js";

export interface EventsClient<Event extends EventBody> {
  /** Resolves once the event is stored, trying again with the same `event_id` where that may help. Else throws a `SendError`. */
  send(event: Event, options?: { readonly signal?: AbortSignal }): Promise<Receipt>;
  /** Buffers the event, which goes in a batch soon, or when the page is hidden. False if the buffer is full. */
  track(event: Event): boolean;
  /** Resolves once every event tracked so far is stored. Throws a `SendError` if one is still unsent, or was dropped since the last flush. */
  flush(): Promise<void>;
  /** Hands the event to the browser, which sends it once even if the page is closing. False if it does not take it. */
  beacon(event: Event): boolean;
  /** A random id for this visitor, to put in a payload. A page keeps it in `localStorage` from the first call on. */
  anonymousId(): string;
  /** Forgets the anonymous id, as when the visitor signs out. */
  resetAnonymousId(): void;
}

/**
 * A sender to one stream.
 *
 * @example
 * const events = eventsClient<EventOf<typeof website>>({ endpoint, writeKey: key });
 * await events.send({ event_type: "purchase", schema_version: 1, payload: { amount: "12.50" } });
 */
export function eventsClient<Event extends EventBody = EventBody>(options: EventsClientOptions): EventsClient<Event> {
  const settings = settingsOf(options);
  const { endpoint, writeKey, attempts } = settings;
  const [buffer, anonymousId] = [new EventBuffer(settings), new AnonymousId()];
  let isChecked = false;

  /** Only at the first event, since a page may give a relative endpoint in code that a server also loads. */
  function checkEndpoint(): void {
    isChecked ||= isWebAddress(endpoint);
    if (!isChecked) throw new TypeError(`The endpoint ${endpoint} is not an http: or https: URL.`);
  }

  return {
    async send(event, { signal } = {}) {
      checkEndpoint();
      const { id, json } = written(event);
      for (let made = 1; ; made++) {
        const outcome = await post({ ...settings, body: json, eventId: id, signal });
        if (!("error" in outcome)) return outcome[0] as Receipt;
        if (made >= attempts || outcome.waitMs > LONGEST_WAIT_MS) throw outcome.error;
        await sleep(outcome.waitMs + backoffMs(made), signal);
      }
    },
    track(event) {
      checkEndpoint();
      const { id, json } = written(event);
      return buffer.add(id, json);
    },
    flush: () => buffer.flush(),
    beacon(event) {
      const { navigator } = globalThis as { navigator?: { sendBeacon?(url: string, body: string): boolean } };
      return navigator?.sendBeacon?.(withKey(endpoint, writeKey), written(event).json) ?? false;
    },
    anonymousId: () => anonymousId.get(),
    resetAnonymousId: () => anonymousId.reset(),
  };
}

function isWebAddress(endpoint: string): boolean {
  try {
    return /^https?:/.test(new Request(endpoint).url);
  } catch {
    return false;
  }
}

function sleep(milliseconds: number, signal: AbortSignal | undefined): Promise<void> {
  return new Promise((resolve) => {
    const wake = () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", wake);
      resolve();
    };
    const timer = setTimeout(wake, milliseconds);
    signal?.addEventListener("abort", wake);
  });
}

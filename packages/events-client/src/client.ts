import { SendError } from "./send-error.js";

/** The shape of any event. `EventOf<typeof stream>` from `@segmentstream/events` is a stream's own. */
export interface EventBody {
  /** Default: a random one. The views keep one row for each. */
  readonly event_id?: string;
  readonly event_type: string;
  readonly schema_version: number;
  readonly payload: object;
}

/** The collector's word that an event is on its disk. An invalid one is kept too. */
export interface Receipt {
  readonly event_id: string;
  readonly validation: {
    readonly status: "valid" | "invalid";
    readonly errors: readonly { readonly code: string; readonly path: string; readonly message: string }[];
  };
}

export interface EventsClientOptions {
  /** The stream's URL, such as `https://events.example.com/v1/streams/website`. */
  readonly endpoint: string;
  readonly writeKey: string;
  /** Default: 6. The waits between them double from half a second. */
  readonly attempts?: number;
  /** For each attempt. Default: 10,000. */
  readonly timeoutMs?: number;
}

export interface EventsClient<Event extends EventBody> {
  /** Resolves once the event is stored, trying again with the same `event_id` where that may help. Else throws a `SendError`. */
  send(event: Event, options?: { readonly signal?: AbortSignal }): Promise<Receipt>;
  /** Hands the event to the browser, which sends it once even if the page is closing. False if it does not take it. */
  beacon(event: Event): boolean;
}

const FIRST_WAIT_MS = 500;
const LONGEST_WAIT_MS = 60_000;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/**
 * A sender to one stream.
 *
 * @example
 * const events = eventsClient<EventOf<typeof website>>({ endpoint, writeKey: key });
 * await events.send({ event_type: "purchase", schema_version: 1, payload: { amount: "12.50" } });
 */
export function eventsClient<Event extends EventBody = EventBody>(options: EventsClientOptions): EventsClient<Event> {
  const { endpoint, writeKey, attempts = 6, timeoutMs = 10_000 } = options;
  if (!endpoint || !writeKey) throw new TypeError("eventsClient needs an endpoint and a writeKey.");
  if (!(attempts >= 1)) throw new RangeError("attempts must be 1 or more.");
  if (!(Number.isInteger(timeoutMs) && timeoutMs >= 1 && timeoutMs <= LONGEST_TIMER_MS))
    throw new RangeError(`timeoutMs must be a whole number from 1 to ${LONGEST_TIMER_MS}.`);
  const headers = new Headers({ authorization: `Bearer ${writeKey}`, "content-type": "application/json" });

  async function attempt(id: string, body: string, signal: AbortSignal | undefined): Promise<Receipt | Failure> {
    let [response, text]: [Response?, string?] = [];
    try {
      const timeout = AbortSignal.timeout(timeoutMs);
      response = await fetch(endpoint, {
        method: "POST",
        headers,
        body,
        signal: signal ? AbortSignal.any([signal, timeout]) : timeout,
      });
      text = await response.text();
    } catch (cause) {
      signal?.throwIfAborted();
      return {
        error: new SendError("unreachable", `${endpoint} did not answer.`, id, undefined, { cause }),
        waitMs: 0,
      };
    }
    const { status } = response;
    const reply = parsed(text);
    if (status === 202 && reply?.validation) return reply as Receipt;
    const { code = "unexpected_reply", message = `${endpoint} answered ${status}.` } = reply?.error ?? {};
    const mayHelp = status >= 500 || status === 408 || status === 429;
    const waitMs = mayHelp ? Number(response.headers.get("retry-after")) * 1000 || 0 : Infinity;
    return { error: new SendError(code, message, id, status), waitMs };
  }

  return {
    async send(event, { signal } = {}) {
      // Only now, since a page may give a relative one in code that a server also loads.
      if (!isWebAddress(endpoint)) throw new TypeError(`The endpoint ${endpoint} is not an http: or https: URL.`);
      const [id, body] = written(event);
      for (let made = 1; ; made++) {
        const outcome = await attempt(id, body, signal);
        if (!("error" in outcome)) return outcome;
        if (made >= attempts || outcome.waitMs > LONGEST_WAIT_MS) throw outcome.error;
        const backoffMs = Math.min(FIRST_WAIT_MS * 2 ** (made - 1), LONGEST_WAIT_MS);
        // At random within its second half, so that clients that failed together do not come back together.
        await sleep(outcome.waitMs + (backoffMs * (1 + Math.random())) / 2, signal);
      }
    },
    beacon(event) {
      const { navigator } = globalThis as { navigator?: { sendBeacon?(url: string, body: string): boolean } };
      return (
        navigator?.sendBeacon?.(
          `${endpoint}${endpoint.includes("?") ? "&" : "?"}key=${encodeURIComponent(writeKey)}`,
          written(event)[1],
        ) ?? false
      );
    },
  };
}

interface Failure {
  readonly error: SendError;
  /** The least wait before another attempt. Infinite if none would help. */
  readonly waitMs: number;
}

function isWebAddress(endpoint: string): boolean {
  try {
    return /^https?:/.test(new Request(endpoint).url);
  } catch {
    return false;
  }
}

function written(event: EventBody): [id: string, body: string] {
  // randomUUID is missing from pages that are not served over HTTPS.
  const random = () =>
    Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");
  const { event_id, event_type, schema_version, ...rest } = event;
  const id = event_id ?? random();
  // The order that the collector reads fastest.
  const body = JSON.stringify({ event_id: id, event_type, schema_version, ...rest }, keepMisfits);
  return [id, body];
}

/** JSON would silently make NaN and an invalid Date null. As text, they are flagged by the collector. */
function keepMisfits(this: Record<string, unknown>, key: string, value: unknown): unknown {
  if (value === null && this[key] instanceof Date) return String(this[key]);
  return typeof value === "bigint" || (typeof value === "number" && !Number.isFinite(value)) ? String(value) : value;
}

function parsed(text: string): (Partial<Receipt> & { error?: { code?: string; message?: string } }) | undefined {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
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

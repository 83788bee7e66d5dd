import { SendError } from "./send-error.js";

/** The collector's word that an event is on its disk. An invalid one is kept too. */
export interface Receipt {
  readonly event_id: string;
  readonly validation: {
    readonly status: "valid" | "invalid";
    readonly errors: readonly { readonly code: string; readonly path: string; readonly message: string }[];
  };
}

export interface Failure {
  readonly error: SendError;
  /** The least wait before another attempt. Infinite if none would help. */
  readonly waitMs: number;
}

export interface Post {
  readonly endpoint: string;
  readonly writeKey: string;
  readonly timeoutMs: number;
  readonly body: string;
  /** Of the first event, for an error. */
  readonly eventId: string;
  readonly signal?: AbortSignal;
  /** Lets the request outlive its page. */
  readonly keepalive?: boolean;
}

export const LONGEST_WAIT_MS = 60_000;
const FIRST_WAIT_MS = 500;

/** At random within its second half, so that clients that failed together do not come back together. */
export const backoffMs = (failures: number): number =>
  (Math.min(FIRST_WAIT_MS * 2 ** (failures - 1), LONGEST_WAIT_MS) * (1 + Math.random())) / 2;

/** For a request with no headers, which needs no preflight. A page that is closing may have no time for one. */
export const withKey = (endpoint: string, writeKey: string): string =>
  `${endpoint}${endpoint.includes("?") ? "&" : "?"}key=${encodeURIComponent(writeKey)}`;

/** Makes one attempt to send an event or a batch, and gives a receipt for each event. */
export async function post(request: Post): Promise<readonly Receipt[] | Failure> {
  const { endpoint, writeKey, timeoutMs, body, eventId, signal, keepalive } = request;
  let [response, text]: [Response?, string?] = [];
  try {
    const timeout = AbortSignal.timeout(timeoutMs);
    response = await fetch(keepalive ? withKey(endpoint, writeKey) : endpoint, {
      method: "POST",
      headers: keepalive ? {} : { authorization: `Bearer ${writeKey}`, "content-type": "application/json" },
      body,
      keepalive,
      signal: signal ? AbortSignal.any([signal, timeout]) : timeout,
    });
    text = await response.text();
  } catch (cause) {
    signal?.throwIfAborted();
    const error = new SendError("unreachable", `${endpoint} did not answer.`, eventId, undefined, { cause });
    return { error, waitMs: 0 };
  }
  const { status } = response;
  const reply = parsed(text);
  if (status === 202 && reply?.validation) return [reply as Receipt];
  if (status === 202 && Array.isArray(reply?.results)) return reply.results;
  const { code = "unexpected_reply", message = `${endpoint} answered ${status}.` } = reply?.error ?? {};
  const mayHelp = status >= 500 || status === 408 || status === 429;
  const waitMs = mayHelp ? Number(response.headers.get("retry-after")) * 1000 || 0 : Infinity;
  return { error: new SendError(code, message, eventId, status), waitMs };
}

interface Reply extends Partial<Receipt> {
  readonly results?: Receipt[];
  readonly error?: { readonly code?: string; readonly message?: string };
}

function parsed(text: string): Reply | undefined {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

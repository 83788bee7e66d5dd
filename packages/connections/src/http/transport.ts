import { messageOf } from "@segmentstream/errors";
import type * as Undici from "undici";
import type { OutgoingRequest } from "../define/definition.js";

export interface Answer {
  readonly status: number;
  readonly headers: Record<string, string>;
  readonly bytes: Buffer;
}

/** No usable answer came. Its message may still hold a secret. */
export class Fault {
  constructor(
    readonly kind: "network" | "timeout" | "tls" | "size",
    readonly message: string,
    /** Whether the request is known not to have left. */
    readonly unsent = false,
  ) {}
}

export interface Limits {
  readonly timeoutMs: number;
  readonly maxBytes: number;
  readonly signal?: AbortSignal | undefined;
}

const TLS = /^(ERR_TLS_|ERR_SSL_|ERR_OSSL_|EPROTO$|HOSTNAME_MISMATCH|UNABLE_TO_|INVALID_(CA|PURPOSE))|CERT|CRL_/;
const UNSENT = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UND_ERR_CONNECT_TIMEOUT)$/;

let loading: Promise<{ fetch: typeof Undici.fetch; direct: Undici.Dispatcher; proxied: Undici.Dispatcher }> | undefined;

async function load(): NonNullable<typeof loading> {
  const { fetch, Agent, EnvHttpProxyAgent } = await import("undici");
  // A request's own timeout is the only one.
  const options = { headersTimeout: 0, bodyTimeout: 0 };
  return { fetch, direct: new Agent(options), proxied: new EnvHttpProxyAgent(options) };
}

/** Sends one request, following no redirect. It throws a `Fault`, or the signal's reason. */
export async function exchange(
  { method, url, headers, body }: OutgoingRequest,
  { timeoutMs, maxBytes, signal }: Limits,
): Promise<Answer> {
  loading ??= load();
  const { fetch, direct, proxied } = await loading;
  signal?.throwIfAborted();
  const controller = new AbortController();
  const abort = () => controller.abort(signal?.reason);
  signal?.addEventListener("abort", abort, { once: true });
  const timer = setTimeout(
    () => controller.abort(new Fault("timeout", `no whole answer came within ${timeoutMs / 1000} s`)),
    timeoutMs,
  );
  try {
    // Plain HTTP is loopback, and a proxy would see its credentials.
    const dispatcher = url.protocol === "https:" ? proxied : direct;
    const response = await fetch(url, {
      method,
      headers,
      body,
      dispatcher,
      redirect: "manual",
      signal: controller.signal,
    });
    const chunks: Uint8Array[] = [];
    let size = 0;
    for await (const chunk of response.body ?? []) {
      size += chunk.length;
      if (size > maxBytes) throw new Fault("size", `the answer is larger than ${maxBytes} bytes`);
      chunks.push(chunk);
    }
    return { status: response.status, headers: Object.fromEntries(response.headers), bytes: Buffer.concat(chunks) };
  } catch (error) {
    throw controller.signal.aborted ? controller.signal.reason : error instanceof Fault ? error : faultOf(error);
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", abort);
  }
}

function faultOf(error: unknown): Fault {
  let root = error as NodeJS.ErrnoException & { errors?: unknown[] };
  for (let depth = 0; depth < 8 && (root.cause ?? root.errors?.[0]); depth++)
    root = (root.cause ?? root.errors?.[0]) as typeof root;
  const code = typeof root.code === "string" ? root.code : "";
  const [line = ""] = messageOf(root).split("\n");
  const message = line.includes(code) ? line : `${line} (${code})`;
  return TLS.test(code) ? new Fault("tls", message, true) : new Fault("network", message, UNSENT.test(code));
}

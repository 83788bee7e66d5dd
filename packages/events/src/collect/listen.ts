import { once } from "node:events";
import { createServer } from "node:http";
import { type AddressInfo, isIPv6 } from "node:net";
import { messageOf, PipelineError } from "@segmentstream/errors";
import type { CollectorHandler } from "./routes.js";
import { cutOffStalledClients } from "./stalled-clients.js";

/** Longer than the 60 s for which load balancers commonly reuse a connection. */
const KEEP_ALIVE_MS = 65_000;
const GRACE_MS = 2000;

export interface Listening {
  readonly url: string;
  /** Takes no more connections, and gives the requests under way a moment to finish. */
  close(): Promise<void>;
}

export async function listen(
  handler: CollectorHandler,
  port: number,
  host: string,
  timeoutMs: number,
): Promise<Listening> {
  const server = createServer(
    {
      headersTimeout: timeoutMs,
      requestTimeout: timeoutMs * 2,
      connectionsCheckingInterval: Math.min(timeoutMs, 1000),
      keepAliveTimeout: KEEP_ALIVE_MS,
    },
    (request, response) => {
      if (!server.listening) response.shouldKeepAlive = false;
      handler(request, response);
    },
  );
  // Node's other timeouts begin with a request's first byte. `server.timeout` would make a timer for every request.
  server.on("connection", (socket) => socket.setTimeout(timeoutMs * 3));
  try {
    await once(server.listen(port, host), "listening");
  } catch (cause) {
    throw new PipelineError({
      code: "listen_failed",
      message: `The collector cannot listen on port ${port} of ${host}: ${messageOf(cause)}`,
      remedy: "Stop what is using the port, or choose another.",
      cause,
    });
  }
  cutOffStalledClients(server, timeoutMs);
  return {
    url: `http://${isIPv6(host) ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`,
    async close() {
      const sweep = setInterval(() => server.closeIdleConnections(), 20);
      const force = setTimeout(() => server.closeAllConnections(), GRACE_MS);
      await once(server.close(), "close");
      clearInterval(sweep);
      clearTimeout(force);
    },
  };
}

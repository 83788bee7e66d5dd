import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import { type AddressInfo, isIPv6 } from "node:net";
import { messageOf, PipelineError } from "@segmentstream/errors";

const DEFAULT_PORT = 4780;

export async function listen(
  handler: RequestListener,
  host: string,
  port: number | undefined,
): Promise<{ url: string; close(): Promise<void> }> {
  const server = createServer(handler);
  try {
    await once(server.listen(port ?? DEFAULT_PORT, host), "listening");
  } catch (cause) {
    if (port === undefined && (cause as NodeJS.ErrnoException).code === "EADDRINUSE") return listen(handler, host, 0);
    throw new PipelineError({
      code: "listen_failed",
      message: `The page cannot listen on port ${port ?? DEFAULT_PORT} of ${host}: ${messageOf(cause)}`,
      remedy: "Stop what is using the port, or choose another port or address.",
      cause,
    });
  }
  return {
    url: `http://${isIPv6(host) ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`,
    async close() {
      const closed = once(server.close(), "close");
      server.closeAllConnections();
      await closed;
    },
  };
}

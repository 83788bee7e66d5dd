import type { IncomingMessage, ServerResponse } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { healthOf, metricsOf, type Watched } from "./monitoring.js";
import { refuse, replyHeaders } from "./refusals.js";

const STREAMS = "/v1/streams/";
const OTHERS_MS = 500;

/** A request listener for `node:http`, and a middleware: with `next`, it passes on all but the streams. */
export type CollectorHandler = (request: IncomingMessage, response: ServerResponse, next?: () => void) => void;

export function routesOf(watched: readonly Watched[], isDegraded: () => Promise<boolean>): CollectorHandler {
  const receivers = new Map(watched.map(({ flusher, receiver }) => [STREAMS + flusher.store.key, receiver]));

  return (request, response, next) => {
    const { url = "", method } = request;
    const mark = url.indexOf("?");
    const path = mark < 0 ? url : url.slice(0, mark);
    const receiver = receivers.get(path);
    if (receiver && method === "POST")
      return receiver.receive(request, response, keyOf(request, mark < 0 ? undefined : url.slice(mark)));

    if (path.startsWith(STREAMS)) {
      // Also for an unknown stream, so that the page can read why it is refused.
      if (method === "OPTIONS") return allowPage(request, response);
      if (receiver) return refuse(request, response, { code: "method_not_allowed", message: "Send events with POST." });
      return refuse(request, response, { code: "unknown_stream", message: "There is no such stream." });
    }
    const isLook = method === "GET" || method === "HEAD";
    if (next) next();
    else if (isLook && path === "/health") {
      // A load balancer must not wait for the answer about another part, which may be waiting for the warehouse.
      void Promise.race([isDegraded().catch(() => true), sleep(OTHERS_MS, true)]).then((isOtherUnwell) => {
        const health = healthOf(watched);
        const status = health.status === "ok" && isOtherUnwell ? "degraded" : health.status;
        response.writeHead(status === "unavailable" ? 503 : 200, { "content-type": "application/json" });
        response.end(JSON.stringify({ ...health, status }));
      });
    } else if (isLook && path === "/metrics") {
      metricsOf(watched).then(
        ({ type, text }) => response.writeHead(200, { "content-type": type }).end(text),
        (error) => response.destroy(error),
      );
    } else refuse(request, response, { code: "not_found", message: `Send events to POST ${STREAMS}KEY.` });
  };
}

/** A beacon can set no header, so its key is in the query. */
function keyOf({ headers: { authorization } }: IncomingMessage, query: string | undefined): string | undefined {
  const bearer = authorization && /^bearer +(\S+)$/i.exec(authorization)?.[1];
  return bearer || (query && new URLSearchParams(query).get("key")) || undefined;
}

function allowPage(request: IncomingMessage, response: ServerResponse): void {
  response.writeHead(200, {
    ...replyHeaders(request, ""),
    "access-control-allow-methods": "POST",
    // Tracing libraries add headers of their own to every request.
    "access-control-allow-headers": request.headers["access-control-request-headers"] ?? "authorization, content-type",
    "access-control-max-age": "86400",
  });
  response.end();
}

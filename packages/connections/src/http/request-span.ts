import { currentRunScope, inSpan } from "@segmentstream/runtime/internal";
import type { OutgoingRequest } from "../define/definition.js";
import { type Answer, Fault } from "./transport.js";

/**
 * Gives one try at a request a span, below its step's. The span has no header, query or body, which may hold anything.
 * `path` is asked only if something listens, and must hold no secret.
 */
export const inRequestSpan = (
  connection: string,
  { method, url }: OutgoingRequest,
  path: () => string | undefined,
  send: () => Promise<Answer>,
): Promise<Answer> =>
  inSpan(
    () => ({
      name: `${method} ${connection}`,
      isClient: true,
      parent: currentRunScope()?.span,
      attributes: {
        "segmentstream.connection": connection,
        "http.request.method": method,
        "server.address": url.hostname,
        "server.port": Number(url.port) || (url.protocol === "https:" ? 443 : 80),
        "url.path": path(),
      },
    }),
    send,
    ({ status }) => ({
      attributes: { "http.response.status_code": status },
      errorType: status >= 400 ? String(status) : undefined,
    }),
    (error) => (error instanceof Fault ? { errorType: error.kind } : undefined),
  );

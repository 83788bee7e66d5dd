import type { IncomingMessage, OutgoingHttpHeaders, ServerResponse } from "node:http";

const STATUSES = {
  invalid_json: 400,
  too_deep: 400,
  invalid_batch: 400,
  unauthorized: 401,
  stream_paused: 403,
  unknown_stream: 404,
  not_found: 404,
  method_not_allowed: 405,
  timeout: 408,
  too_large: 413,
  too_many_events: 413,
  unsupported_encoding: 415,
  body_consumed: 500,
  backlog_full: 503,
  cannot_store: 503,
  shutting_down: 503,
};

export interface Refusal {
  readonly code: keyof typeof STATUSES;
  readonly message: string;
}

const LINGER_MS = 1000;
const LINGER_BYTES = 2 * 1024 * 1024;

/** Any page may send, since the key is all that counts. A beacon carries cookies, and so accepts no wildcard. */
export function replyHeaders({ headers: { origin } }: IncomingMessage, body: string): OutgoingHttpHeaders {
  const headers = { "content-type": "application/json", "content-length": Buffer.byteLength(body) };
  if (origin === undefined) return headers;
  return {
    ...headers,
    "access-control-allow-origin": origin,
    "access-control-allow-credentials": "true",
    "access-control-expose-headers": "retry-after",
    vary: "origin",
  };
}

export function refuse(request: IncomingMessage, response: ServerResponse, error: Refusal): void {
  const [status, body] = [STATUSES[error.code], JSON.stringify({ error })];
  const isRead = request.readableEnded;
  response.writeHead(status, {
    ...replyHeaders(request, body),
    ...(status === 401 && { "www-authenticate": "Bearer" }),
    ...(status === 405 && { allow: "POST, OPTIONS" }),
    ...(status === 503 && { "retry-after": "1" }),
    ...(!isRead && { connection: "close" }),
  });
  if (isRead) return void response.end(body);

  // To close on a client that is still sending resets the connection, often before it has read the reply.
  response.write(body);
  const timer = setTimeout(() => response.end(), LINGER_MS);
  response.on("close", () => clearTimeout(timer));
  let discarded = 0;
  request.on("end", () => response.end());
  request.on("data", (part: Buffer) => {
    discarded += part.length;
    if (discarded > LINGER_BYTES) request.pause();
  });
}

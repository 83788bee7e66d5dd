import { PipelineError } from "@segmentstream/errors";
import { isRecord } from "@segmentstream/schema/internal";
import type { Connection } from "../define/builder-types.js";
import type { HttpClient } from "../http/client-types.js";
import { failureOf } from "./batch-failure.js";
import { BatchWrites } from "./batch-writes.js";
import { placeInHeaders, placeLabel } from "./place.js";
import { placeholdersIn, sendingBy } from "./send-request.js";
import { toApiProblems } from "./to-api-problems.js";
import type { ApiDestination, ApiRequest, ApiRowResult, ApiSend, ToApiOptions } from "./to-api-types.js";

const DEFAULT_BATCH = 100;

/**
 * Sends an export's rows through a connection in batches, with its retries and its rate limit.
 *
 * @example
 * const crm = apiKey("crm").api("https://api.example.com/");
 * e.from("orders").primaryKey("id").changes().write(toApi(crm, { path: "orders", remove: { method: "DELETE" } }));
 */
export function toApi<Client extends HttpClient, Row = Record<string, unknown>>(
  connection: Connection<string, Client>,
  options: ToApiOptions<Row, Client>,
): ApiDestination<Row> {
  const { path, send, remove, id, params, batch = DEFAULT_BATCH } = options ?? {};
  const request = send ? undefined : (options as ApiRequest<Row> | undefined);
  // With the same body by default, so that what it hashes or leaves out is not given away by a removal.
  const removal = typeof remove === "object" ? ({ ...request, ...remove } as ApiRequest<Row>) : undefined;
  const removals = remove === undefined ? undefined : remove === "ignore" ? "ignore" : "send";
  const { key, hasIdempotencyHeader } = Object(connection) as { key: string; hasIdempotencyHeader?: boolean };
  const isPut = request?.method === "PUT" && (removals !== "send" || /^(PUT|DELETE)$/.test(removal?.method ?? ""));

  return {
    id: id ?? idOf(connection, request),
    params: [...new Set([path, removal?.path].flatMap(placeholdersIn).concat(Array.isArray(params) ? params : []))],
    // Without one, `validate` must still find something that is no connection.
    connection: connection ?? (null as never),
    batch,
    idempotent: options?.idempotent ?? (hasIdempotencyHeader === true || isPut),
    removals,
    describe: () => ({ kind: "api", connection: key, path: path ?? null, removals: removals ?? null }),
    problems: () => [...toApiProblems(options)],
    async send(rows, { connections, ...context }) {
      const own = context.change === "removed" ? (removal ?? remove) : (send ?? request);
      const sending = (isRecord(own) ? sendingBy(own as never, options.idempotent) : own) as ApiSend<Row, Client>;
      const writes = new BatchWrites(context.idempotencyKey);
      try {
        const given = await writes.during(() => sending(rows, { ...context, client: connections[key] as Client }));
        if (given == null && writes.signOfRefusal) throw unreadResults(writes.signOfRefusal);
        if (given == null) return undefined;
        // Anything else may say that a row was refused, so it must never pass for a success.
        const results = [given].flat() as ApiRowResult[];
        const isRefusedWhole = results.length > 0 && results.every((each) => each?.wholeBatch === true);
        return isRefusedWhole ? { refused: String(results[0]?.message) } : results;
      } catch (error) {
        return failureOf(error, writes, rows.length, context.change === "removed");
      }
    },
  };
}

const unreadResults = (sign: string): PipelineError =>
  new PipelineError({
    code: "invalid_response",
    message: `The answer to a batch ${sign}, so some of its rows may have been refused.`,
    remedy: "Give { accepted, message } for each row, from a results function or from send.",
  });

function idOf(
  connection: Connection<string, unknown>,
  request: Pick<ApiRequest<never>, "path" | "headers"> | undefined,
): string {
  // `validate` reports a connection that is invalid.
  if (connection?.problems?.().length !== 0) return `invalid ${request?.path}`;
  const { apis } = connection.describe();
  const origin = URL.parse((apis.find(({ name }) => name === null) ?? apis[0])?.url ?? "")?.origin;
  const place: string[] = [...(Object(connection).place?.() ?? []), ...placeInHeaders(request?.headers)];
  return [`${connection.key} at ${origin}`, request?.path, placeLabel(place)].filter(Boolean).join(" ");
}

import { expect } from "vitest";
import type { CommonMethods, Connection, HttpError } from "../../src/index.js";
import { all, manage, type Received, type Reply, serve, storeOf } from "../support.js";

export const TOKEN = "test-token-0123456789";

/** Answers as a provider's documentation says. It knows nothing of the preset. */
export type Provider = (request: Received) => Reply;

export const rows = (count: number): { id: string }[] =>
  Array.from({ length: count }, (_, index) => ({ id: `r${index + 1}` }));

export const queryOf = ({ url }: Received): Record<string, string> => Object.fromEntries(url.searchParams);

/** The records that follow the one with this id, and whether more remain. */
export function after<Row extends { id: string }>(records: Row[], id: string | undefined, limit: number) {
  const start = records.findIndex((record) => record.id === id) + 1;
  return { page: records.slice(start, start + limit), hasMore: start + limit < records.length };
}

/** A page, and an opaque token for the next if there is one. */
export function byToken<Row>(records: Row[], token: string | undefined, limit: number) {
  const start = token ? Number(atob(token).slice("at>>".length)) : 0;
  const next = start + limit < records.length ? btoa(`at>>${start + limit}`) : undefined;
  return { page: records.slice(start, start + limit), next };
}

export const withBearer =
  (provider: Provider, refusal: Reply = { status: 401 }): Provider =>
  (request) =>
    request.headers.authorization === `Bearer ${TOKEN}` ? provider(request) : refusal;

/** Gives `reply` in place of the answer to one request: by default the second, which is in the midst of paging. */
export function interrupted(provider: Provider, reply: Reply, at = 2): Provider {
  let count = 0;
  return (request) => (++count === at ? reply : provider(request));
}

/** Points a preset at a loopback server, under its own base path. It waits out no more than a second or so. */
export async function against<Client>(
  preset: Connection<string, Client> & CommonMethods,
  provider: Provider,
  secrets: Record<string, string> = { token: TOKEN, access_token: TOKEN },
) {
  const { origin, received } = await serve(provider);
  const { apis, tokenUrl } = preset.describe() as { apis: { name: string | null; url: string }[]; tokenUrl?: string };
  const local = (url: string) => origin + new URL(url).pathname;
  let connection = preset.retry({ backoff: "2ms", maxWait: "1500ms" });
  for (const { name, url } of apis) connection = name ? connection.api(name, local(url)) : connection.api(local(url));
  if (tokenUrl) connection = (connection as unknown as { tokenUrl(url: string): never }).tokenUrl(local(tokenUrl));
  // A cool-down belongs to a key and an address, and a later test may get the same port.
  connection = connection.api(`unused${++servers}`, `${origin}/unused/`);
  const store = storeOf(Object.fromEntries(Object.entries(secrets).map(([name, v]) => [`${preset.key}/${name}`, v])));
  const warnings: string[] = [];
  const options = { store, log: Object.assign(() => {}, { warn: (message: string) => void warnings.push(message) }) };
  return { client: connection.open(options), manage: manage(connection, options), received, origin, warnings };
}

let servers = 0;

export async function failureOf(work: Promise<unknown> | AsyncIterable<unknown[]>): Promise<HttpError> {
  const outcome = await (work instanceof Promise ? work : all(work)).then(
    () => undefined,
    (error: unknown) => error,
  );
  expect(outcome).toBeInstanceOf(Error);
  return outcome as HttpError;
}

/** How long the client left the server alone after its nth request. */
export const pauseAfter = (received: readonly Received[], nth: number): number =>
  (received[nth] as Received).at - (received[nth - 1] as Received).at;

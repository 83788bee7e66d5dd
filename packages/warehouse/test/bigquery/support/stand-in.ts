// A stand-in for BigQuery's REST API on loopback. It proves the protocol and, through ZetaSQL, what the SQL means.
import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { OAuth2Client } from "google-auth-library";
import { afterAll, beforeAll, beforeEach, vi } from "vitest";
import type { BigQueryOptions } from "../../../src/bigquery.js";
import { Engine } from "./engine.js";
import { JobRunner, type Mishap } from "./jobs.js";
import { type Backend, type Request, route } from "./routes.js";
import { Refusal, Storage } from "./storage.js";
import { startZetaSql, withoutZetaSql, type ZetaSql } from "./zetasql.js";

export const PROJECT = "stand-in";

export interface Fault extends Mishap {
  /** The request is refused, and does nothing. */
  readonly refuses?: readonly [status: number, reason: string];
  /** The request does its work, but the connection closes before the reply. */
  readonly losesReply?: boolean;
  /** Default: 1. */
  readonly times?: number;
}

export interface StandIn extends Backend {
  /** For `bigquery()`: dummy credentials and the loopback address. */
  readonly options: BigQueryOptions;
  readonly requests: (Request & { readonly authorization: string | undefined })[];
  /** Spoils the next request that matches. A pattern is tried on its `job`. */
  inject(matches: RegExp | ((request: Request) => boolean), fault: Fault): void;
  /** Empties it. */
  reset(): void;
  stop(): Promise<void>;
}

async function startStandIn(zeta: ZetaSql): Promise<StandIn> {
  const faults: { matches(request: Request): boolean; fault: Fault; left: number }[] = [];
  const fresh = () => {
    const storage = new Storage();
    const engine = new Engine(zeta, storage, PROJECT);
    faults.length = 0;
    return { storage, engine, runner: new JobRunner(engine, storage), pageSize: 500, requests: [] };
  };

  const server = createServer(async (incoming, response) => {
    const reply = (status: number, body: object) =>
      response.writeHead(status, { "content-type": "application/json; charset=UTF-8" }).end(JSON.stringify(body));
    try {
      const request = await requestOf(incoming);
      const { authorization } = incoming.headers;
      standIn.requests.push({ ...request, authorization });
      if (!authorization?.startsWith("Bearer dummy")) throw new Refusal("authError", "Invalid credentials.", 401);
      const armed = faults.find(({ matches, left }) => left > 0 && matches(request));
      if (armed) armed.left--;
      const { refuses, losesReply, message } = armed?.fault ?? {};
      if (refuses) throw new Refusal(refuses[1], message ?? `Injected ${refuses[1]}.`, refuses[0]);
      const body = await route(standIn, request, armed?.fault);
      if (losesReply) response.destroy();
      else reply(200, body);
    } catch (error) {
      const { status = 400, reason = "standInFailed", message } = error as Refusal;
      reply(status, { error: { code: status, message, errors: [{ reason, message }] } });
    }
  }).listen(0, "127.0.0.1");
  await once(server, "listening");

  const authClient = new OAuth2Client();
  authClient.setCredentials({ access_token: "dummy" });
  const endpoint = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const standIn: StandIn = {
    ...fresh(),
    options: { project: PROJECT, location: "EU", endpoint, authClient },
    inject(matches, fault) {
      const test = matches instanceof RegExp ? ({ job }: Request) => matches.test(job) : matches;
      faults.push({ matches: test, fault, left: fault.times ?? 1 });
    },
    reset: () => void Object.assign(standIn, fresh()),
    async stop() {
      server.closeAllConnections();
      await new Promise((closed) => server.close(closed));
    },
  };
  return standIn;
}

async function requestOf(incoming: IncomingMessage): Promise<Request> {
  const url = new URL(incoming.url as string, "http://127.0.0.1");
  const content = await text(incoming);
  const boundary = /boundary=(.+)/.exec(incoming.headers["content-type"] ?? "")?.[1];
  const parts = content.split(`--${boundary}`).map((part) => part.slice(part.indexOf("\r\n\r\n") + 4, -2));
  const body = JSON.parse((boundary ? parts[1] : content) || "{}");
  const { dryRun, load, query } = body.configuration ?? {};
  return {
    method: incoming.method as string,
    path: url.pathname.replace(/^(\/upload)?\/bigquery\/v2\/projects\//, ""),
    query: url.searchParams,
    body,
    data: boundary ? (parts[2] as string) : "",
    job: dryRun ? "" : load ? "load" : (query?.query ?? ""),
  };
}

/** Gives each test of the enclosing suite an empty stand-in, or skips it. */
export function useStandIn(): () => StandIn {
  let [zeta, standIn]: [ZetaSql?, StandIn?] = [];
  beforeAll(async () => {
    if (withoutZetaSql) return;
    // The client would follow either away from loopback.
    vi.stubEnv("BIGQUERY_EMULATOR_HOST", undefined);
    vi.stubEnv("NO_PROXY", "127.0.0.1");
    zeta = await startZetaSql();
    standIn = await startStandIn(zeta);
  });
  beforeEach(({ skip }) => {
    skip(withoutZetaSql !== undefined, withoutZetaSql);
    standIn?.reset();
  });
  afterAll(async () => {
    await standIn?.stop();
    await zeta?.stop();
    vi.unstubAllEnvs();
  });
  return () => standIn as StandIn;
}

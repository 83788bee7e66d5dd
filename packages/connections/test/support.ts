import { execFile } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";
import { onTestFinished } from "vitest";
import type { ConnectOptions, SecretStore } from "../src/index.js";
import type { Manageable } from "../src/internal.js";

export interface Received {
  readonly method: string;
  readonly url: URL;
  /** The request's target, as it was sent. */
  readonly target: string;
  readonly headers: IncomingHttpHeaders;
  readonly body: string;
  readonly at: number;
}

/** `json` is written for you, and `text` is sent as it is. Nothing leaves the answer to the handler. */
export type Reply =
  { status?: number; headers?: Record<string, string | string[]>; json?: unknown; text?: string | Buffer } | undefined;

/** A loopback server for one test. `received` has every request. */
export async function serve(
  handle: (request: Received, count: number, response: ServerResponse) => Reply | Promise<Reply>,
) {
  const received: Received[] = [];
  const server = createServer(async (request, response) => {
    const { method = "", url: target = "", headers } = request;
    const seen = {
      method,
      target,
      url: new URL(origin + target),
      headers,
      at: performance.now(),
      body: await text(request),
    };
    // A handler that throws fails the test at once, instead of leaving its client waiting.
    const reply = await Promise.resolve()
      .then(() => handle(seen, received.push(seen), response))
      .catch((error) => {
        response.destroy();
        throw error;
      });
    if (!reply) return;
    response.writeHead(reply.status ?? 200, {
      ...(reply.text === undefined && { "content-type": "application/json" }),
      ...reply.headers,
    });
    response.end(reply.text ?? JSON.stringify(reply.json ?? {}));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const close = () => server.close().closeAllConnections();
  onTestFinished(close);
  return { origin, received, close };
}

/** A store in memory, whose `values` are by `key/name`. */
export function storeOf(values: Record<string, string> = {}): SecretStore & { values: Record<string, string> } {
  let turn: Promise<unknown> = Promise.resolve();
  return {
    values,
    get: async (name) => values[name],
    set: async (name, value) => void Object.assign(values, { [name]: value }),
    withLock(_, work) {
      const result = turn.then(work);
      turn = result.catch(() => {});
      return result;
    },
  };
}

export async function all<Item>(pages: AsyncIterable<Item[]>): Promise<Item[]> {
  const records: Item[] = [];
  for await (const page of pages) records.push(...page);
  return records;
}

export function scratchFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), "segmentstream-connections-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** Runs code on the built package in another process, with only this environment, and gives the JSON that it prints. */
export async function runScript(code: string, env: Record<string, string>): Promise<unknown> {
  const script = `import { apiKey, connect, oauth2 } from "${new URL("../dist/index.js", import.meta.url)}";\n${code}`;
  const { stdout } = await promisify(execFile)(process.execPath, ["--input-type=module", "--eval", script], { env });
  return JSON.parse(stdout);
}

export const manage = (connection: object, options?: ConnectOptions) => (connection as Manageable).manage(options);

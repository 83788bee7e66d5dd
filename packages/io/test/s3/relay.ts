import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, request } from "node:http";
import type { AddressInfo } from "node:net";
import { pipeline } from "node:stream";
import { onTestFinished } from "vitest";
import type { Bucket } from "./minio.js";

export interface Seen {
  /** Such as `GET a.csv`, or `PUT a.csv?partNumber=1&uploadId=…`. */
  readonly line: string;
  readonly headers: IncomingHttpHeaders;
}

/** `cut` ends the connection within the answer. `die` does too, and ends every later one until `revive`. */
type Fault = "cut" | "die" | { readonly status: number; readonly body: string };

/** Stands between the product and a bucket's server for one test, to watch the requests and to break some. */
export async function relayTo(
  bucket: Bucket,
  decide: (seen: Seen) => Fault | undefined | Promise<unknown> = () => undefined,
) {
  const seen: Seen[] = [];
  let isDead = false;
  const server = createServer(async (incoming, outgoing) => {
    const { method, url = "", headers } = incoming;
    const call = { line: `${method} ${decodeURIComponent(url).replace(/^\/[^/?]*\/?/, "")}`, headers };
    seen.push(call);
    if (isDead) return void outgoing.destroy();
    const fault = (await decide(call)) as Fault | undefined;
    if (typeof fault === "object") return void outgoing.writeHead(fault.status).end(fault.body);
    if (fault === "die") isDead = true;
    if (fault && method !== "GET") return void outgoing.destroy();
    const { hostname, port } = new URL(bucket.access.endpoint);
    const onward = request({ hostname, port, path: url, method, headers }, (answer) => {
      outgoing.writeHead(answer.statusCode as number, answer.headers);
      if (!fault) return void pipeline(answer, outgoing, () => {});
      answer.once("data", (chunk: Buffer) =>
        outgoing.write(chunk.subarray(0, chunk.length >> 1), () => outgoing.destroy()),
      );
    });
    onward.on("error", () => outgoing.destroy());
    pipeline(incoming, onward, () => {});
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return {
    access: { ...bucket.access, endpoint: `http://127.0.0.1:${(server.address() as AddressInfo).port}` },
    seen,
    /** The lines that match, of the requests since the last call. */
    take: (pattern: RegExp) =>
      seen
        .splice(0)
        .map(({ line }) => line)
        .filter((line) => pattern.test(line))
        .sort(),
    revive(next: typeof decide = () => undefined) {
      [isDead, decide] = [false, next];
    },
  };
}

export const refusal = (status: number, code: string, message = "No."): Fault => ({
  status,
  body: `<Error><Code>${code}</Code><Message>${message}</Message></Error>`,
});

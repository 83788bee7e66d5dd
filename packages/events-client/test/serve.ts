import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { onTestFinished } from "vitest";

export const BUILT_CLIENT = new URL("../dist/index.js", import.meta.url);

export async function serve(listener: RequestListener): Promise<string> {
  const server = createServer(listener);
  onTestFinished(() => void server.close().closeAllConnections());
  await once(server.listen(0, "127.0.0.1"), "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** A site of empty pages, which has the client at `/client.js`. */
export const serveSite = (): Promise<string> =>
  serve((request, response) => {
    const isScript = request.url === "/client.js";
    response
      .writeHead(200, { "content-type": isScript ? "text/javascript" : "text/html" })
      .end(isScript ? readFileSync(BUILT_CLIENT) : "<title>Shop</title>");
  });

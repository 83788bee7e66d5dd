import type { IncomingMessage, RequestListener } from "node:http";
import { preview } from "@segmentstream/errors";
import { parseInput, type Routes } from "../api/routes.js";
import type { PageFile } from "../page-files.js";
import { problemOf, Refusal, statusOf } from "../problems.js";
import type { Guard } from "./guard.js";
import { type Answer, json, type Monitoring, monitoringAnswer } from "./monitoring.js";

const MAX_BODY_BYTES = 2 ** 20;

const HEADERS = {
  "content-security-policy": [
    "default-src 'none'",
    ...["script", "style", "img", "connect"].map((kind) => `${kind}-src 'self'`),
    ...["base-uri", "form-action", "frame-ancestors"].map((directive) => `${directive} 'none'`),
    "require-trusted-types-for 'script'",
  ].join("; "),
  "cross-origin-resource-policy": "same-origin",
  "x-content-type-options": "nosniff",
  "referrer-policy": "same-origin",
  "cache-control": "no-store",
};

/** The page's files, and the routes of the pipeline that is served now. */
export interface Page {
  readonly files: ReadonlyMap<string, PageFile>;
  routes(): Routes;
}

export function createHandler(
  guard: Guard,
  page: Page | undefined,
  monitoring: Monitoring | undefined,
): RequestListener {
  async function answer(request: IncomingMessage): Promise<Answer> {
    const [path = ""] = String(request.url).split("?");
    const isLook = request.method === "GET" || request.method === "HEAD";
    const monitored = isLook && monitoring && (await monitoringAnswer(monitoring, guard, request, path));
    if (monitored) return monitored;
    guard.requireOwnHost(request);
    if (!page) throw new Refusal(404, "not_found", "This server has no page.", "Ask for /health or /metrics.");
    const [file, routes] = [page.files.get(path), page.routes()];
    if (file && isLook) return file;
    const name = path.replace(/^\/api\//, "") as keyof Routes;
    if (request.method !== "POST" || !Object.hasOwn(routes, name))
      throw new Refusal(404, "not_found", `There is no ${request.method} ${preview(path)}.`, "The page is at /.");
    guard.requireOwnPage(request);
    return json(await routes[name](parseInput(name, await readJson(request)) as never));
  }

  return async (request, response) => {
    const { type, body, status } = await answer(request).catch((error: unknown) => ({
      ...json({ error: problemOf(error) }),
      status: statusOf(error),
    }));
    response.writeHead(status ?? 200, { ...HEADERS, "content-type": type, "content-length": body.length });
    response.end(body);
  };
}

async function readJson(request: IncomingMessage): Promise<unknown> {
  const refusal = (status: number, message: string) =>
    new Refusal(status, "invalid_request", message, "Send one JSON object of at most 1 MiB, with its length.");
  // No form can send this type, and another site's script must ask first, which is never granted.
  if (!/^application\/json\s*(;|$)/i.test(request.headers["content-type"] ?? ""))
    throw refusal(415, "The request is not application/json.");
  if (!(Number(request.headers["content-length"]) <= MAX_BODY_BYTES))
    throw refusal(413, "The request is too long, or does not give its length.");
  const body = Buffer.concat(await request.toArray()).toString();
  try {
    return JSON.parse(body);
  } catch {
    throw refusal(400, "The request is not JSON.");
  }
}
